"""Reading the scores of metrics whose target is a value."""

from collections.abc import Iterable
from copy import copy

import numpy as np

from app.methods.arrays import Floats, Singles
from app.methods.decisions import DecisionRule
from app.methods.inference.beliefs import ValueBelief
from app.methods.inference.readings import Expansion, Reading, centre, stacked
from app.methods.task import Task

_ABSURD = 1e6
"""In deviations of the target. The fourth power of anything larger overflows."""
_USUAL = 9
_DRAWS, _MOST_DRAWS_A_ROW = 200_000, 8
_GOLDEN = (5**0.5 - 1) / 2


class ValueReading(Reading[ValueBelief]):
    def __init__(self, task: Task, files: Iterable[Floats], count: int, rows: int) -> None:
        self._task = task
        self._files: Singles = stacked(
            (each.clip(-_ABSURD, _ABSURD) for each in files), count, rows
        )

    def distances(
        self, anchor: int | None, belief: ValueBelief, rows: float
    ) -> tuple[Floats, Floats]:
        """Bound each file's distance on so many scored rows from one of them, or from the signal.

        One far-out row may be among those or not, so the lower bound leaves it out.
        """
        other = belief.signal.astype(np.float32) if anchor is None else self._files[anchor]
        errors = np.abs(self._files - other) ** self.error_power
        mean = errors.mean(axis=1, dtype=np.float64)
        least = np.minimum(errors, _USUAL * mean[:, None].astype(np.float32)).mean(axis=1)
        (low, high), root = self._costs(belief), 1 / self.error_power
        return (low * least) ** root, (high * (mean + errors.max(axis=1) / rows)) ** root

    def _costs(self, belief: ValueBelief) -> tuple[float, float]:
        """The least and the most that a unit of error adds to the measure."""
        return 1, 1

    @classmethod
    def file(
        cls, task: Task, belief: ValueBelief, rule: DecisionRule, nudge: Floats | float
    ) -> Floats:
        values = belief.outputs(nudge)[:, 0]
        if task.metric.quantile is None:
            return values
        return values + belief.deviations * belief.errors.at(task.metric.quantile)


class SquaredErrorReading(ValueReading):
    power = error_power = 2

    def expand(self, belief: ValueBelief) -> Expansion:
        slopes, variances = (
            2 * (belief.signal.astype(np.float32) - self._files),
            belief.deviations**2,
        )
        luck = np.square(slopes / np.float32(2))
        luck += variances.astype(np.float32)
        expected, column = centre(luck), np.ones((len(luck), 1))
        common = np.sqrt(np.square(variances).mean() * (belief.errors.kurtosis - 1))
        labels = slopes * belief.deviations.astype(np.float32)
        return Expansion(expected, slopes, labels, luck, column, common * column, 0 * column)


class RelativeErrorReading(SquaredErrorReading):
    """For 1 - R²: a file's squared error over that of the scored rows' own mean."""

    power = 0

    def _costs(self, belief: ValueBelief) -> tuple[float, float]:
        """The scored rows' own variance is not known, least of all where they drift."""
        variance = float(belief.signal.var()) + belief.unexplained
        return 1 / (9 * variance), 2 / variance

    def expand(self, belief: ValueBelief) -> Expansion:
        mean, both = np.full(belief.signal.shape, belief.signal.mean(), np.float32), copy(self)
        both._files = np.vstack([self._files, mean])
        errors = SquaredErrorReading.expand(both, belief)
        variance = errors.expected[-1]
        ratios = errors.expected[:-1] / variance
        return errors.combined(np.full(len(ratios), 1 / variance), -ratios / variance, ratios)


class QuantileErrorReading(ValueReading):
    """For the pinball loss. Each row stands for a few evenly spread draws of its noise."""

    step = 0.2
    power = error_power = 1

    def _costs(self, belief: ValueBelief) -> tuple[float, float]:
        quantile = self._task.metric.quantile or 0.5
        return min(quantile, 1 - quantile), max(quantile, 1 - quantile)

    def expand(self, belief: ValueBelief) -> Expansion:
        (count, rows), quantile = self._files.shape, self._task.metric.quantile or 0.5
        draws = int(np.clip(_DRAWS // rows, 2, _MOST_DRAWS_A_ROW))
        levels = (np.arange(draws)[:, None] + np.arange(rows) * _GOLDEN % 1) / draws
        noise = (belief.deviations * belief.errors.at(levels)).astype(np.float32)
        losses = (belief.signal.astype(np.float32) - self._files)[:, None] + noise
        signs = np.float32(quantile) - (losses < 0)
        losses *= signs
        luck = losses.mean(axis=1)
        losses -= luck[:, None]
        labels = losses.reshape(count, draws * rows) / np.float32(np.sqrt(draws))
        drift = signs.reshape(labels.shape) @ noise.ravel() / (2 * noise.size * belief.unexplained)
        nothing = np.zeros((count, 1))
        return Expansion(
            centre(luck),
            signs.mean(axis=1),
            labels,
            luck,
            nothing + drift[:, None],
            nothing,
            nothing,
        )
