"""Quick models of different kinds, from which a blend can start and between which probes can tell.

They are fixed candidates of `auto`'s portfolio. The work is bounded, so a large table is sampled.
"""

from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl

from app.methods.arrays import Floats, Progress
from app.methods.effort import in_parallel, steps, unreported
from app.methods.ensembling.tether import Tether
from app.methods.features.survey import is_prose, survey
from app.methods.inference.data import Member
from app.methods.inference.dataset import Dataset
from app.methods.inference.linear.model import BASELINE as LINEAR
from app.methods.inference.targets import Target, Targets
from app.methods.scoring.squared_errors import Rmse
from app.methods.search.candidates import Candidate, ExtraTrees
from app.methods.search.portfolio import Portfolio
from app.methods.search.seasons import may_trend
from app.methods.search.table import EncodedRows
from app.methods.search.trials import run_trial
from app.methods.task import Task
from app.methods.validation.cross import is_predicted
from app.methods.validation.rows import Rows

_MOST_CELLS, _FEWEST_ROWS, _MOST_ROWS = 1_200_000, 5000, 30_000
_FOLDS, _FOLDS_WHEN_LARGE, _FOLDS_IN_TIME = 5, 3, 2
_LARGE_CELLS = 500_000
_ROWS_AT_ONCE = 50_000
_MOST_ROUNDS, _MOST_TREES = 300, 900
_MOST_BOOSTED_CLASSES = 20


def fit_baselines(targets: Targets, dataset: Dataset, progress: Progress) -> list[Member]:
    names = list(dataset.kinds)
    train, test = dataset.train.frame(names), dataset.test.frame(names)
    # Polars would take some names for patterns. A space hides those, and keeps the rest's meaning.
    train.columns = test.columns = [f" {name}" for name in names]
    if not names:  # A frame with no columns has no rows.
        train, test = (
            pl.DataFrame({"": np.zeros(each)}) for each in (len(dataset.targets), dataset.test_rows)
        )
    times, time_column, horizon = None, None, 0.0
    if dataset.timeline and dataset.test_is_later:
        times, time_column = dataset.timeline.train, f" {dataset.timeline.column}"
        horizon = float(dataset.timeline.test.max() - times.max())
    count, width = len(dataset.targets), max(len(names), 1) * len(targets.each)
    most = int(np.clip(_MOST_CELLS // width, _FEWEST_ROWS, _MOST_ROWS))
    used = np.sort(np.random.default_rng(0).permutation(count)[:most])
    fits = []
    for target, step in zip(targets.each, steps(progress, [1] * len(targets.each)), strict=True):
        task = Task(Rmse(), 0) if target.transform else target.task
        values = target.transform.of_targets(target.train) if target.transform else target.train
        rows = Rows(train, values, task, times, dataset.groups, horizon=horizon).take(used)
        is_large = (len(used) + test.height // 4) * width > _LARGE_CELLS
        fits.append(_fit_target(rows, test, is_large, may_trend(rows, time_column), step))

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


def tethered(targets: Targets, members: list[Member]) -> list[Member]:
    """Keep the linear baselines' values for freak test rows near boosting's."""
    names = [each.baseline for each in members]
    if not all(each.task.is_regression for each in targets.each):
        return members
    held, tied = [], np.isin(np.array(names), ["additive", LINEAR])
    for at, target in enumerate(targets.each):
        validated = np.array(
            [target.standardised((each.out_of_fold or [])[at]) for each in members]
        )
        tether = Tether.learn(
            validated[:, is_predicted(validated.sum(axis=0))], names.index("boosting"), tied
        )
        test = np.array([target.standardised(each.test[at]) for each in members])
        held.append(list(map(target.restored, tether.hold(test))))
    return [
        replace(member, test=list(own)) if is_tied else member
        for member, is_tied, own in zip(members, tied, zip(*held, strict=True), strict=True)
    ]


def _candidates(table: EncodedRows, is_large: bool, trends: bool) -> dict[str, Candidate]:
    portfolio = Portfolio(table, 0, may_trend=trends)
    task, in_time = table.rows.task, table.rows.times is not None
    found: dict[str, Candidate] = {
        "additive": portfolio.additive(),
        "extra trees": ExtraTrees(trees=10 if is_large else 30),
    }
    boosting = partial(
        portfolio.boosting,
        4 if len(table.rows) < 2000 or is_large else 5,
        learning_rate=0.15 if is_large else 0.1,
        rounds=min(_MOST_ROUNDS, _MOST_TREES // task.width),
        bins=32 if is_large else 256,
        categories="means",
    )
    if task.classes <= _MOST_BOOSTED_CLASSES:
        found["boosting"] = boosting()
        if in_time:
            found["boosting without time"] = boosting(timeless=True)
        if in_time and trends and task.is_regression:
            found["trend and boosting"] = boosting(
                start="line", logarithm=found["additive"].logarithm
            )
    return found


def _fit_target(
    rows: Rows, test: pl.DataFrame, is_large: bool, trends: bool, progress: Progress
) -> dict[str, tuple[Floats, Floats]]:
    """Give each learner's outputs for the training rows and for the test rows."""
    prose = [each.name for each in rows.features if each.dtype == pl.String and is_prose(each)]
    table = EncodedRows.of(rows, lambda features: survey(features, [], prose), [])
    count = _FOLDS_IN_TIME if rows.times is not None else _FOLDS_WHEN_LARGE if is_large else _FOLDS
    splits = rows.inner_splits(min(count, len(rows)), 0)
    candidates = _candidates(table, is_large, trends)
    parts = [table.encoder.encode(each) for each in test.iter_slices(_ROWS_AT_ONCE)]

    def one(candidate: Candidate) -> tuple[Floats, Floats]:
        trial = run_trial(candidate, table, splits, unreported, looks_ahead=False)
        assert isinstance(trial.settings, Candidate)
        assert isinstance(trial.fitted, list)
        models = trial.fitted or [trial.settings.fit_to_all(table, unreported)]
        outputs = [np.mean([each.predict(part) for each in models], axis=0) for part in parts]
        return trial.out_of_fold, np.vstack(outputs)

    results = in_parallel(one, list(candidates.values())[::-1], progress)[::-1]
    return dict(zip(candidates, results, strict=True))
