"""Yuanchen He's third place in the Melbourne grants competition: two views, and a vote."""

from dataclasses import dataclass
from datetime import UTC, date, datetime
from typing import Literal

import numpy as np
from pydantic import Field

from app.methods.arrays import Floats, Integers, Progress, named
from app.methods.effort import steps
from app.methods.ensembling.stack import fit_stack
from app.methods.estimators.forest import ForestParameters, grow_forest, usual_trees
from app.methods.features.survey import Survey
from app.methods.features.views import category_view, indicator_view
from app.methods.recipes.forests import (
    Binned,
    ForestTuner,
    ForestVote,
    first_near_best,
    most_important,
)
from app.methods.recipes.recipe import DataSummary, Learner, NothingToLearnError
from app.methods.validation.cross import Fit
from app.methods.validation.rows import Rows

_START_SHARES = (0, 0.3, 0.55)
_FEWEST_ROWS = 200
_SPLIT_SHARES = (0.15, 0.3, 0.05)
"""The first is the usual one."""
_CLEAR_GAIN = 0.03
"""Of the squared error. Small forests differ by less through luck alone."""
_MOST_FEATURES_OF_A_VIEW = 400
_FEWEST_FEATURES = 8
_MOST_ROWS_FOR_AUTO = 50_000


@dataclass(frozen=True)
class Choice:
    features: set[str]
    split_share: float
    tuning: list[dict[str, object]]


class TabularForest(Learner):
    """Random forests on the best features of two views of a table with many categories."""

    fits_weights = True

    recipe: Literal["tabular_forest"]
    trees: int | None = Field(
        default=None, ge=1, le=10_000, description="In all the forests. By default, up to 500."
    )
    start_dates: list[date] | None = Field(
        default=None,
        min_length=1,
        max_length=10,
        description="A forest learns from the rows since each. By default three, given times.",
    )
    vote: Literal["soft", "hard"] = "soft"

    def objection(self, summary: DataSummary) -> str | None:
        if self.start_dates and not summary.timed_by_dates:
            return "`start_dates` need a `time_column` that holds dates."
        if self.vote == "hard" and summary.task.is_regression:
            return "a `hard` vote is between classes, and the target is a number."
        return None

    def suits(self, summary: DataSummary) -> bool:
        return (
            not (summary.is_mostly_text or summary.has_events)
            and summary.rows <= _MOST_ROWS_FOR_AUTO
        )

    def learn(self, rows: Rows, progress: Progress) -> Fit:
        found, trees = self.survey(rows), usual_trees(len(rows))
        choosing, growing = steps(progress, [1, 1])
        choice = self._choose(rows, found, trees // 12, choosing)

        view = [*indicator_view(rows.features, found), *category_view(rows, found)]
        binned, matrix = Binned.learn(view, rows)
        names = binned.encoders.names
        columns = np.flatnonzero([name in choice.features for name in names])
        if not len(columns):
            columns = np.arange(len(names))
        matrix, periods = matrix.T[columns].T, self._periods(rows)
        parameters = _parameters(
            max((self.trees or trees) // len(periods), 1), choice.split_share, columns
        )
        forests, sums, votes = [], np.zeros((len(rows), rows.task.width)), np.zeros((len(rows), 1))
        for at, step in enumerate(steps(growing, list(map(len, periods)))):
            some, targets = matrix[periods[at]], rows.targets[periods[at]]
            weights = rows.weights_of(periods[at])
            forests.append(
                grow_forest(some, targets, rows.task, parameters, self.seed + at, step, weights)
            )
            sums[periods[at]] += forests[-1].out_of_bag(some)
            votes[periods[at]] += 1

        judged = votes[:, 0] > 0
        calibration = None
        if not (rows.task.is_regression or rows.task.judges_order):
            calibration = fit_stack(
                (sums[judged] / votes[judged])[None],
                rows.targets[judged],
                rows.task,
                rows.weights_of(np.flatnonzero(judged)),
            )
        chosen = {
            "features": len(columns),
            "features_per_split": parameters.features_per_split,
            "rows_of_each_forest": list(map(len, periods)),
        }
        return Fit(
            ForestVote(binned, columns, forests, calibration, self.vote == "hard"),
            named(
                [names[at] for at in columns], np.mean([each.importances for each in forests], 0)
            ),
            {"chosen": chosen, "tuning": choice.tuning} | found.report(),
        )

    def _choose(self, rows: Rows, found: Survey, trees: int, progress: Progress) -> Choice:
        """Each view's best features, and the share that a split looks at, by a hold-out."""
        split = rows.hold_out(self.seed)
        inner = rows.take(split.train)
        views = {
            "indicators": indicator_view(inner.features, found),
            "categories": category_view(inner, found),
        }
        try:
            binned, matrix = Binned.learn([part for view in views.values() for part in view], inner)
        except NothingToLearnError:
            return Choice(set(), _SPLIT_SHARES[0], [])
        part = split, matrix, binned.encode(rows.features[split.held_out])
        tuner = ForestTuner(rows, [part], self.seed, calibrated=False)
        names, best = binned.encoders.names, set[int]()
        *eliminating, _ = steps(progress, [2, 1, 1])
        for (label, view), step in zip(views.items(), eliminating, strict=True):
            own = {name for part in view for name in part.names}
            columns = np.flatnonzero([name in own for name in names])
            if len(columns) and (found.categories or not best):
                best |= set(_eliminate(tuner, columns, trees, label, step).tolist())

        columns = np.array(sorted(best))
        tried = [_parameters(trees, share, columns) for share in _SPLIT_SHARES]
        share = _SPLIT_SHARES[tuner.best(columns, tried, _CLEAR_GAIN, view="combined")]
        return Choice({names[at] for at in columns}, share, tuner.table)

    def _periods(self, rows: Rows) -> list[Integers]:
        """The rows of each forest. A start that leaves too little to learn from gets none."""
        everything = np.arange(len(rows))
        if rows.times is None:
            return [everything]
        starts: Floats = np.quantile(rows.times, _START_SHARES, method="lower")
        fewest = _FEWEST_ROWS
        if self.start_dates:
            days = (datetime(*day.timetuple()[:3], tzinfo=UTC) for day in self.start_dates)
            starts, fewest = np.array([day.timestamp() * 1e6 for day in days]), 2
        periods = [everything[rows.times >= start] for start in np.unique(starts)]
        usable = [each for each in periods if len(each) >= fewest and np.ptp(rows.targets[each])]
        return usable or [everything]


def _parameters(trees: int, share: float, columns: Integers) -> ForestParameters:
    return ForestParameters(
        trees, max(round(share * len(columns)), round(np.sqrt(share * len(columns))), 1)
    )


def _eliminate(
    tuner: ForestTuner, columns: Integers, trees: int, view: str, progress: Progress
) -> Integers:
    """Keep the more important half again and again. Return the largest of the best sets."""
    sets, errors, first = [], [], len(columns)
    while True:
        parameters = _parameters(trees, max(_SPLIT_SHARES[0], 2 / np.sqrt(len(columns))), columns)
        trial = tuner.trial(columns, parameters, view=view)
        progress(1 - len(columns) / (2 * first))
        if len(columns) <= _MOST_FEATURES_OF_A_VIEW:
            sets.append(columns)
            errors.append(tuner.error(trial))
        if len(columns) < 2 * _FEWEST_FEATURES:
            # One small forest's verdict is noisy, so its neighbours have a say.
            smoothed = np.convolve(np.pad(errors, 1, "edge"), [1, 2, 1], "valid")
            return sets[first_near_best(smoothed, _CLEAR_GAIN)]
        columns = most_important(columns, trial.importances[0], len(columns) // 2)
