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
from app.methods.recipes.forests import (
    Binned,
    ForestTuner,
    ForestVote,
    forest_settings,
    most_important,
)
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
        parts = [(each, matrix[each.train], matrix[each.held_out]) for each in splits]
        tuner = ForestTuner(rows, parts, self.seed, calibrated=True)
        tuning, growing = steps(progress, [1, 1])
        is_tuned = None in (self.features_per_split, self.oversampling, self.select_features)
        small = max(trees // 10 * is_tuned, _FEWEST_TRIAL_TREES)
        columns, parameters = self._tune(tuner, np.arange(matrix.shape[1]), small, tuning)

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
                tuner.trial(columns, parameters).predictions[None], tuner.targets, task
            )
        names = binned.encoders.names
        return Fit(
            EventForestPredictor(
                ForestVote(binned, columns, [forest], calibration), task.baseline(everyone.targets)
            ),
            named([names[at] for at in columns], forest.importances),
            {
                "chosen": forest_settings(columns, parameters) | {"trees": trees},
                "tuning": tuner.table,
                "skipped": found.dropped,
            },
        )

    def _tune(
        self, tuner: ForestTuner, columns: Integers, trees: int, progress: Progress
    ) -> tuple[Integers, ForestParameters]:
        """One setting at a time, from the middle of each range."""
        rows, root = tuner.rows, round(np.sqrt(len(columns)))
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
        width = widths[len(widths) // 2]
        tried = [ForestParameters(trees, width, each) for each in factors]
        parameters = tried[tuner.best(columns, tried)]
        progress(0.4)
        tried = [replace(parameters, features_per_split=each) for each in widths]
        parameters = tried[tuner.best(columns, tried)]
        progress(0.8)
        if self.select_features is False:
            return columns, parameters
        return _selection(tuner, columns, parameters, always=bool(self.select_features)), parameters


def _selection(
    tuner: ForestTuner, columns: Integers, parameters: ForestParameters, *, always: bool
) -> Integers:
    """Each inner fold selects by its own importances, or the trial would flatter selection."""
    whole, count = tuner.trial(columns, parameters), max(round(_KEPT_SHARE * len(columns)), 1)
    kept = most_important(columns, whole.importances.mean(axis=0), count)
    own = [most_important(columns, each, count) for each in whole.importances]
    helps = tuner.error(tuner.trial(kept, parameters, of_each_part=own)) < tuner.error(whole)
    return kept if always or helps else columns
