"""A file's score as a measurement of the hidden targets.

To first order, each metric is a mean over the public rows of something linear in the row's target.
All files share those rows, so their noise is correlated, and that is worked out here too.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

from app.methods.arrays import Floats, Singles
from app.methods.inference.labels import Belief
from app.methods.scoring.auc import centred_ranks
from app.methods.scoring.log_loss import CLIP

_RANK_BINS = 2048
_ABSURD = 1e6
"""In deviations of the target. The fourth power of anything larger overflows."""


@dataclass(frozen=True)
class Expansion:
    """Files by test rows. A public row adds `luck + lever * (target - its mean)` to the mean."""

    expected: Floats
    lever: Singles
    luck: Singles
    drift: Floats
    """Each score's slope by the unexplained variance."""
    floor: Floats
    """The variance that the first order leaves out, times the public rows squared."""
    common: float = 0
    """The variance of a row's part that is the same for every file."""


class Reading(ABC):
    """Some files, prepared for expanding their scores about any belief."""

    @abstractmethod
    def __init__(self, files: Iterable[Floats], count: int, rows: int) -> None: ...

    @abstractmethod
    def expand(self, belief: Belief) -> Expansion: ...

    @abstractmethod
    def under(self, belief: Belief, weights: Floats, mean: Floats) -> Floats:
        """The scores if the rows had these weights, whose mean is 1, and these mean targets."""

    @staticmethod
    @abstractmethod
    def file(belief: Belief, nudge: Floats | float = 0) -> Floats:
        """The best file under the belief, moved by `nudge` deviations of the noise."""


def _stacked(files: Iterable[Floats], count: int, rows: int) -> Singles:
    stack = np.empty((count, rows), dtype=np.float32)
    for index, file in enumerate(files):
        stack[index] = file
    return stack


def _means(stack: Singles, weights: Floats) -> Floats:
    sums: Floats = (stack @ weights.astype(np.float32)).astype(np.float64)
    return sums / len(weights)


class AucReading(Reading):
    """`AUC - 1/2` is the covariance of rank and label, over the label's variance."""

    def __init__(self, files: Iterable[Floats], count: int, rows: int) -> None:
        self._ranks = _stacked(map(centred_ranks, files), count, rows)
        self._bins = ((self._ranks + 0.5) * (_RANK_BINS - 1)).astype(np.int16)

    def _share_below(self, index: int, weights: Floats) -> Singles:
        """Rows of nearly equal rank count as tied, which is several times quicker."""
        levels = self._bins[index].astype(np.intp)
        mass = np.bincount(levels, weights)
        upto = np.cumsum(mass)
        shares: Singles = ((upto - mass / 2) / upto[-1]).astype(np.float32).take(levels)
        return shares

    def expand(self, belief: Belief) -> Expansion:
        share = float(belief.mean.mean())
        spread = share * (1 - share)
        excess = _means(self._ranks, belief.mean - share) / spread
        lever = self._ranks - (excess * (1 - 2 * share)).astype(np.float32)[:, None]
        lever /= spread
        luck, mean = np.empty_like(lever), belief.mean.astype(np.float32)
        for index in range(len(luck)):
            # DeLong's value for the row as a negative, and then as its label is expected to be.
            above = float(0.5 - excess[index]) - self._share_below(index, belief.mean)
            luck[index] = above / (1 - share) + mean * lever[index]
        floor = np.full(len(luck), 1 / (12 * spread))
        return Expansion(0.5 + excess, lever, luck, _means(lever, belief.bend), floor)

    def under(self, belief: Belief, weights: Floats, mean: Floats) -> Floats:
        positives, negatives = weights * mean, weights * (1 - mean)
        below = (self._share_below(index, negatives) for index in range(len(self._ranks)))
        scores: Floats = np.array([shares @ positives for shares in below]) / positives.sum()
        return scores

    @staticmethod
    def file(belief: Belief, nudge: Floats | float = 0) -> Floats:
        return belief.signal + nudge * math.sqrt(belief.unexplained)


class LogLossReading(Reading):
    def __init__(self, files: Iterable[Floats], count: int, rows: int) -> None:
        self._lever = _stacked(
            (-logit(np.clip(file, CLIP, 1 - CLIP)) for file in files), count, rows
        )
        self._if_negative = np.logaddexp(np.float32(0), -self._lever)

    def expand(self, belief: Belief) -> Expansion:
        luck = self._lever * belief.mean.astype(np.float32)
        luck += self._if_negative
        expected = luck.mean(axis=1, dtype=np.float64)
        luck -= expected.astype(np.float32)[:, None]
        drift = _means(self._lever, belief.bend)
        return Expansion(expected, self._lever, luck, drift, np.zeros(len(luck)))

    def under(self, belief: Belief, weights: Floats, mean: Floats) -> Floats:
        return _means(self._if_negative, weights) + _means(self._lever, weights * mean)

    @staticmethod
    def file(belief: Belief, nudge: Floats | float = 0) -> Floats:
        # Real labels are never as certain as a normal's tails make them.
        logistic = expit(1.6 * belief.signal / math.sqrt(belief.unexplained))
        chances: Floats = expit(logit(0.9 * belief.mean + 0.1 * logistic) + 1.6 * nudge)
        return chances


class SquaredErrorReading(Reading):
    """For the mean squared error, with files and targets on the standardised scale."""

    def __init__(self, files: Iterable[Floats], count: int, rows: int) -> None:
        self._files = _stacked((np.clip(file, -_ABSURD, _ABSURD) for file in files), count, rows)

    def expand(self, belief: Belief) -> Expansion:
        lever = 2 * (belief.mean.astype(np.float32) - self._files)
        luck = np.square(lever / np.float32(2))
        bias = luck.mean(axis=1, dtype=np.float64)
        luck -= bias.astype(np.float32)[:, None]
        noise, ones = belief.variance[0], np.ones(len(luck))
        return Expansion(bias + noise, lever, luck, ones, 0 * ones, 2 * noise**2)

    def under(self, belief: Belief, weights: Floats, mean: Floats) -> Floats:
        return (
            _means(np.square(self._files - mean.astype(np.float32)), weights) + belief.unexplained
        )

    @staticmethod
    def file(belief: Belief, nudge: Floats | float = 0) -> Floats:
        return belief.signal + nudge * math.sqrt(belief.unexplained)
