"""What is expected of some files' scores, and which of the files to choose as finals."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from app.methods.arrays import Floats
from app.methods.scoring.metric import Metric

_DEVIATIONS_FOR_90_PERCENT = 1.645
_DRAWS = 4000
_WIDEST = 1.5
_OWN_WORTH = 0.01


@dataclass(frozen=True)
class ScoreDistribution:
    """The scores' joint distribution: a normal, on a scale that `shown` turns into the board's."""

    metric: Metric
    centre: Floats
    covariance: Floats
    shown: Callable[[Floats], Floats]
    is_long_tailed: bool = False
    """A mean of errors is log-normal instead: never negative, and raised far by a few rows."""

    def _at(self, errors: Floats) -> Floats:
        values = self.centre + errors
        if self.is_long_tailed:
            centre = np.maximum(self.centre, np.sqrt(self.covariance.diagonal()) / _WIDEST + 1e-300)
            values = centre * np.exp(errors / centre)
        return np.clip(self.shown(values), self.metric.lowest, self.metric.highest)

    @cached_property
    def mean(self) -> Floats:
        return self._at(0 * self.centre)

    @cached_property
    def ends(self) -> Floats:
        """The lower and the upper ends of the 90% intervals."""
        reach = _DEVIATIONS_FOR_90_PERCENT * np.sqrt(self.covariance.diagonal())
        return np.sort([self._at(-reach), self._at(reach)], axis=0)

    def of(self, file: int) -> dict[str, float]:
        low, high = self.ends[:, file].tolist()
        return {"mean": float(self.mean[file]), "low": low, "high": high}

    def best_set(self, count: int) -> list[int]:
        """Choose the files whose best is expected to be best, the best of them first.

        A near copy of the first adds nothing, so a worse file that errs differently may be second.
        """
        values, vectors = np.linalg.eigh(self.covariance)
        normal = np.random.default_rng(0).standard_normal((_DRAWS // 2, len(values)))
        errors = normal @ (vectors * np.sqrt(np.maximum(values, 0))).T
        merits, means = (
            self.metric.sign * each for each in (self._at(np.r_[errors, -errors]), self.mean)
        )

        def best_beside(others: list[int]) -> int:
            held = merits[:, others].max(axis=1, initial=-np.inf, keepdims=True)
            # A hedge that hardly ever pays is not worth a much worse file.
            worth = (
                np.maximum(merits, held).mean(axis=0) + _OWN_WORTH * means
                if others
                else means.copy()
            )
            worth[others] = -np.inf
            return int(worth.argmax())

        chosen: list[int] = []
        for _ in range(min(count, len(means))):
            chosen.append(best_beside(chosen))
        for at in range(len(chosen)):
            chosen[at] = best_beside(chosen[:at] + chosen[at + 1 :])
        return sorted(chosen, key=lambda at: -means[at])


@dataclass(frozen=True)
class Forecasts:
    public: ScoreDistribution
    private: ScoreDistribution

    def of_some(self, files: list[int]) -> Forecasts:
        public, private = (
            replace(
                each, centre=each.centre[files], covariance=each.covariance[np.ix_(files, files)]
            )
            for each in (self.public, self.private)
        )
        return Forecasts(public, private)
