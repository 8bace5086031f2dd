"""A forest on the features of an event log, after Liam Schoneveld's in "Human or Robot?"."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import polars as pl
from pydantic import Field

from app.methods.arrays import Floats, Integers, Progress, named
from app.methods.effort import steps
from app.methods.ensembling.stack import fit_stack
from app.methods.estimators.forest import ForestParameters, grow_forest, usual_trees
from app.methods.features.events.columns import EVENT_COUNT
from app.methods.features.views import indicator_view
from app.methods.recipes.forests import Bench, Binned, ForestVote, Trial, most_important
from app.methods.recipes.options import TakesEvents
from app.methods.recipes.recipe import DataSummary, Learner
from app.methods.validation.cross import Fit
from app.methods.validation.rows import Rows

_INNER_FOLDS = 3
_OVERSAMPLINGS = (0, 3, 8)
_FEWEST_TRIAL_TREES = 30
_KEPT_SHARE = 0.25
_RARE_SHARE = 0.3


@dataclass(frozen=True)
class EventForestPredictor:
    forest: ForestVote
    base_rate: Floats

    def predict(self, features: pl.DataFrame) -> Floats:
        has_events = features[EVENT_COUNT].is_not_null().to_numpy()
        return np.where(has_events[:, None], self.forest.predict(features), self.base_rate)


class EventForest(Learner, TakesEvents):
    """A random forest with the rare class oversampled. What is not given is tuned in each fold."""

    repeats_on_small_tables = fits_weights = True

    recipe: Literal["event_forest"]
    trees: int | None = Field(default=None, ge=1, le=10_000, description="By default, up to 1,000.")
    features_per_split: int | None = Field(default=None, ge=1, le=25_000)
    oversampling: int | None = Field(
        default=None, ge=0, le=100, description="Further copies of each row of the rarest class."
    )
    select_features: bool | None = Field(
        default=None, description="Keep only the most important quarter. By default, if it helps."
    )

    def objection(self, summary: DataSummary) -> str | None:
        if not summary.has_events:
            return "it needs `events`, with the log's `entity`, `time` and `attributes`."
        if self.oversampling and summary.task.is_regression:
            return "`oversampling` is for classes, and the target is a number."
        return None

    def learn(self, rows: Rows, progress: Progress) -> Fit:
        return self._learn(rows, self.trees or 2 * usual_trees(len(rows)), progress)

    def learn_in_fold(self, rows: Rows, progress: Progress) -> Fit:
        return self._learn(rows, self.trees or usual_trees(len(rows)) * 3 // 5, progress)

    def _learn(self, everyone: Rows, trees: int, progress: Progress) -> Fit:
        rows = everyone.take(np.flatnonzero(everyone.features[EVENT_COUNT].is_not_null()))
        found, task = self.survey(rows), rows.task
        binned, matrix = Binned.learn(indicator_view(rows.features, found), rows)
        splits = rows.inner_splits(_INNER_FOLDS, self.seed)
        bench = Bench(
            rows, [(each, matrix[each.train], matrix[each.held_out]) for each in splits], self.seed
        )
        tuning, growing = steps(progress, [1, 1])
        is_tuned = None in (self.features_per_split, self.oversampling, self.select_features)
        search = ForestTuner(bench, max(trees // 10 * is_tuned, _FEWEST_TRIAL_TREES))
        columns, parameters = self._tune(search, np.arange(matrix.shape[1]), tuning)

        forest = grow_forest(
            matrix.T[columns].T,
            rows.targets,
            task,
            replace(parameters, trees=trees),
            self.seed,
            growing,
            rows.weights,
        )
        calibration = None
        if not task.is_regression:
            # Deep trees overstate the rare class by far less than the factor, so it is measured.
            calibration = fit_stack(
                search.trial(columns, parameters).predictions[None], bench.targets, task
            )
        names = binned.encoders.names
        return Fit(
            EventForestPredictor(
                ForestVote(binned, columns, [forest], calibration), task.baseline(everyone.targets)
            ),
            named([names[at] for at in columns], forest.importances),
            {
                "chosen": _settings(columns, parameters) | {"trees": trees},
                "tuning": search.table,
                "skipped": found.dropped,
            },
        )

    def _tune(
        self, search: ForestTuner, columns: Integers, progress: Progress
    ) -> tuple[Integers, ForestParameters]:
        """One setting at a time, from the middle of each range."""
        rows, root = search.bench.rows, round(np.sqrt(len(columns)))
        is_even = rows.task.is_regression or rows.task.baseline(rows.targets).min() > _RARE_SHARE
        factors = (
            [self.oversampling]
            if self.oversampling is not None
            else [0]
            if is_even
            else _OVERSAMPLINGS
        )
        widths = (
            [self.features_per_split]
            if self.features_per_split
            else [max(root // 2, 1), root, 2 * root]
        )
        parameters = ForestParameters(search.trees, widths[len(widths) // 2])
        parameters = search.best(
            columns, [replace(parameters, oversampling=each) for each in factors]
        )
        progress(0.4)
        parameters = search.best(
            columns, [replace(parameters, features_per_split=each) for each in widths]
        )
        progress(0.8)
        if self.select_features is False:
            return columns, parameters
        return search.selection(columns, parameters, always=bool(self.select_features)), parameters


def _settings(columns: Integers, parameters: ForestParameters) -> dict[str, object]:
    return {
        "features": len(columns),
        "features_per_split": min(parameters.features_per_split, len(columns)),
        "oversampling": parameters.oversampling,
    }


class ForestTuner:
    """The trials so far. None is made twice."""

    def __init__(self, bench: Bench, trees: int) -> None:
        self.bench, self.trees = bench, trees
        self.table: list[dict[str, object]] = []
        self._trials: dict[tuple[int, ForestParameters], Trial] = {}

    def trial(
        self,
        columns: Integers,
        parameters: ForestParameters,
        *,
        of_each_part: list[Integers] | None = None,
    ) -> Trial:
        if (key := (len(columns), parameters)) not in self._trials:
            self._trials[key] = self.bench.trial(of_each_part or columns, parameters)
            self.table.append(_settings(columns, parameters) | {"score": self._trials[key].score})
        return self._trials[key]

    def _merit(self, trial: Trial) -> float:
        """Judge after calibration, or oversampling would be blamed for a bias that goes later."""
        task, targets, predictions = (
            self.bench.rows.task,
            self.bench.targets,
            trial.predictions[None],
        )
        return -task.squared_error(
            targets, fit_stack(predictions, targets, task).combine(predictions)
        )

    def best(self, columns: Integers, candidates: list[ForestParameters]) -> ForestParameters:
        if len(candidates) == 1:
            return candidates[0]
        return max(candidates, key=lambda parameters: self._merit(self.trial(columns, parameters)))

    def selection(
        self, columns: Integers, parameters: ForestParameters, *, always: bool
    ) -> Integers:
        """Each inner fold selects by its own importances, or the trial would flatter selection."""
        whole, count = self.trial(columns, parameters), max(round(_KEPT_SHARE * len(columns)), 1)
        kept = most_important(columns, whole.importances.mean(axis=0), count)
        own = [most_important(columns, each, count) for each in whole.importances]
        helps = self._merit(self.trial(kept, parameters, of_each_part=own)) > self._merit(whole)
        return kept if always or helps else columns
