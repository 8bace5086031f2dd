"""Quick models of different kinds, from which a blend can start and between which probes can tell.

Nothing is searched. The work is bounded, so a large table is sampled.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from app.methods.arrays import Floats, Integers, Progress, Singles
from app.methods.effort import in_parallel, steps
from app.methods.estimators.additive import by_strength, fit_additive, follows_time, has_two_values
from app.methods.estimators.boosted_trees import BoostingParameters, boost_trees
from app.methods.features.survey import is_prose, survey
from app.methods.features.views import boosting_view
from app.methods.inference.data import Member
from app.methods.inference.dataset import Dataset
from app.methods.inference.targets import Target, Targets
from app.methods.scoring.squared_errors import Rmse
from app.methods.task import Task
from app.methods.validation.folds import Split
from app.methods.validation.rows import Rows

Predict = Callable[[Singles], Floats]

_MOST_CELLS, _FEWEST_ROWS, _MOST_ROWS = 1_200_000, 5000, 30_000
_FOLDS, _FOLDS_WHEN_LARGE, _FOLDS_IN_TIME = 5, 3, 2
_LARGE_CELLS = 500_000
_ROWS_AT_ONCE = 50_000
_MOST_ROUNDS, _MOST_TREES = 300, 900
_MOST_BOOSTED_CLASSES = 20
_MOST_NUMBERS, _MOST_INDICATORS = 150, 50
_FOREST_TREES = 150


def fit_baselines(targets: Targets, dataset: Dataset, progress: Progress) -> list[Member]:
    names = list(dataset.kinds)
    train, test = dataset.train.frame(names), dataset.test.frame(names)
    # Polars would take some names for patterns. A space hides those, and keeps the rest's meaning.
    train.columns = test.columns = [f" {name}" for name in names]
    if not names:  # A frame with no columns has no rows.
        train, test = (
            pl.DataFrame({"": np.zeros(each)}) for each in (len(dataset.targets), dataset.test_rows)
        )
    times = dataset.timeline.train if dataset.timeline and dataset.test_is_later else None
    count, width = len(dataset.targets), max(len(names), 1) * len(targets.each)
    most = int(np.clip(_MOST_CELLS // width, _FEWEST_ROWS, _MOST_ROWS))
    used = np.sort(np.random.default_rng(0).permutation(count)[:most])
    fits = []
    for target, step in zip(targets.each, steps(progress, [1] * len(targets.each)), strict=True):
        task = Task(Rmse(), 0) if target.transform else target.task
        values = target.transform.of_targets(target.train) if target.transform else target.train
        rows = Rows(train, values, task, times, dataset.groups).take(used)
        is_large = (len(used) + test.height // 4) * width > _LARGE_CELLS
        fits.append(_fit_target(rows, test, is_large, step))

    def restored(target: Target, outputs: Floats) -> Floats:
        return target.transform.invert(outputs) if target.transform else outputs

    members = []
    for name in fits[0]:
        if all(name in fit for fit in fits):
            test_outputs, out_of_fold = [], []
            for target, fit in zip(targets.each, fits, strict=True):
                validated = np.full((count, target.task.width), np.nan)
                validated[used], predicted = fit[name]
                test_outputs.append(restored(target, predicted))
                out_of_fold.append(restored(target, validated))
            members.append(Member(name, test_outputs, out_of_fold, baseline=name))
    return members


def _fit_target(
    rows: Rows, test: pl.DataFrame, is_large: bool, progress: Progress
) -> dict[str, tuple[Floats, Floats]]:
    """Give each learner's outputs for the training rows and for the test rows."""
    in_time = rows.times is not None
    count = _FOLDS_IN_TIME if in_time else _FOLDS_WHEN_LARGE if is_large else _FOLDS
    splits = rows.inner_splits(min(count, len(rows)), seed=0)
    whole = Split(np.arange(len(rows)), np.arange(0))
    # The folds' mean is the steadier model, but it lacks the latest rows and is slow to predict.
    predicting = [whole] if in_time or is_large else splits
    learners = _Learners.prepare(rows, _FOREST_TREES // max(len(predicting), 4))

    def one(split: Split) -> dict[str, tuple[Floats, Floats | None]]:
        predict = learners.fit(rows.take(split.train))
        held_out = predict(rows.features[split.held_out]) if len(split.held_out) else {}
        tested = predict(test) if any(split is each for each in predicting) else {}
        return {
            name: (held_out.get(name, np.empty(0)), tested.get(name)) for name in learners.names
        }

    jobs = splits + [whole] * (predicting is not splits)
    results, found = in_parallel(one, jobs, progress), {}
    for name in learners.names:
        validated = np.full((len(rows), rows.task.width), np.nan)
        for split, result in zip(splits, results, strict=False):
            validated[split.held_out] = result[name][0].reshape(-1, rows.task.width)
        tested = [outputs for result in results if (outputs := result[name][1]) is not None]
        found[name] = validated, np.mean(tested, axis=0)
    return found


@dataclass(frozen=True)
class _Learners:
    names: list[str]
    prose: list[str]
    boost: BoostingParameters
    trees: int

    @classmethod
    def prepare(cls, rows: Rows, trees: int) -> _Learners:
        """Settle what all the folds share. Only the number of rounds is fitted."""
        task, names = rows.task, ["additive", "extra trees"]
        names += ["boosting"] * (task.classes <= _MOST_BOOSTED_CLASSES)
        names += ["trend and boosting"] * (task.is_regression and rows.times is not None)
        names += ["boosting without time"] * (rows.times is not None and "boosting" in names)
        prose = [each.name for each in rows.features if each.dtype == pl.String and is_prose(each)]
        rounds = min(_MOST_ROUNDS, _MOST_TREES // task.width)
        share = 0.6 if rows.features.width <= 12 else 0.3
        boost = BoostingParameters(0.1, 6 if len(rows) < 2000 else 16, rounds, share)
        split = replace(rows, times=None).hold_out(seed=1)
        inner, held_out = rows.take(split.train), rows.take(split.held_out)
        encoders, matrix = boosting_view(inner, survey(inner.features, [], prose), 0)
        if "boosting" in names and _can_learn(inner, matrix):
            kept = _for_trees(matrix, inner)
            watched = encoders.encode(held_out.features)[:, kept], held_out
            rounds = boost_trees(matrix[:, kept], inner, boost, 0, watched).best_rounds
            boost = replace(boost, rounds=rounds)
        return cls(names, prose, boost, trees)

    def fit(self, rows: Rows) -> Callable[[pl.DataFrame], dict[str, Floats]]:
        encoders, matrix = boosting_view(rows, survey(rows.features, [], self.prose), 0)
        usual = rows.task.baseline(rows.targets)
        models: dict[str, Predict] = dict.fromkeys(
            self.names, lambda each: np.tile(usual, (len(each), 1))
        )
        if _can_learn(rows, matrix):
            models["additive"] = fit_additive(matrix, rows).predict
            narrow = matrix[:, kept := _for_trees(matrix, rows)]
            models["extra trees"] = _of_columns(_extra_trees(narrow, rows, self.trees), kept)
            if "boosting" in models:
                trees = boost_trees(narrow, rows, self.boost, 0)
                models["boosting"] = _of_columns(trees.predict, kept)
            if "boosting without time" in models:
                # Trees take every later row for the last that they saw. These go by the season.
                steady = kept[~follows_time(narrow, rows)]
                if len(steady):
                    trees = boost_trees(matrix[:, steady], rows, self.boost, 0)
                    models["boosting without time"] = _of_columns(trees.predict, steady)
            if "trend and boosting" in models:
                models["trend and boosting"] = _trend_and_boosting(matrix, kept, rows, self.boost)

        def predict(features: pl.DataFrame) -> dict[str, Floats]:
            matrices = map(encoders.encode, features.iter_slices(_ROWS_AT_ONCE))
            parts = [[model(each) for model in models.values()] for each in matrices]
            return dict(zip(models, np.concatenate(parts, axis=1), strict=True))

        return predict


def _can_learn(rows: Rows, matrix: Singles) -> bool:
    return bool(matrix.shape[1] and len(rows) >= 10 and np.ptp(rows.targets))


def _for_trees(matrix: Singles, rows: Rows) -> Integers:
    """A tree's time goes by its columns, and most indicators have next to nothing to tell."""
    ranked = by_strength(matrix, rows)
    is_indicator = has_two_values(matrix)[ranked]
    return np.sort(
        np.r_[ranked[~is_indicator][:_MOST_NUMBERS], ranked[is_indicator][:_MOST_INDICATORS]]
    )


def _of_columns(predict: Predict, kept: Integers) -> Predict:
    return lambda matrix: predict(matrix[:, kept])


def _extra_trees(matrix: Singles, rows: Rows, trees: int) -> Predict:
    from sklearn.ensemble import ExtraTreesRegressor

    task, usual = rows.task, rows.task.baseline(rows.targets)
    ideal = task.ideal(rows.targets)[:, -1 if task.classes <= 2 else slice(None)]
    features = int(np.clip(0.4 * matrix.shape[1], 1, 30))
    leaf = max(2 if task.is_regression else 3, len(rows) // 3000)
    forest = ExtraTreesRegressor(
        trees, max_features=features, min_samples_leaf=leaf, random_state=0
    )
    centre, scale = ideal.mean(), ideal.std()
    forest.fit(matrix, (ideal - centre) / scale)

    def predict(new: Singles) -> Floats:
        means = centre + scale * forest.predict(new)
        outputs: Floats = task.widened(means) if task.classes <= 2 else means
        # No class is ruled out because a few leaves lack it.
        return outputs if task.is_regression else 0.98 * outputs.clip(0, 1) + 0.02 * usual

    return predict


def _trend_and_boosting(
    matrix: Singles, kept: Integers, rows: Rows, boost: BoostingParameters
) -> Predict:
    """Trees cannot carry a trend forward, so they learn what a straight line leaves."""
    line = fit_additive(matrix, rows, curved=False)
    left = replace(rows, targets=rows.targets - line.predict(matrix)[:, 0])
    if not np.ptp(left.targets):
        return line.predict
    trees = boost_trees(matrix[:, kept], left, boost, 0)
    return lambda new: line.predict(new) + trees.predict(new[:, kept])
