"""Target transforms: the scale on which a learner fits, and the way back from it."""

from dataclasses import dataclass
from typing import ClassVar, Protocol, Self

import numpy as np
from scipy.special import ndtr, ndtri

from app.methods.arrays import Floats
from app.methods.decisions import expected_class

_LARGEST_LOGARITHM = 200
_MOST_KNOTS = 1000
_SKEWED = 1
_HEAVY_TAILED = 6


class TargetTransform(Protocol):
    """A map from targets to values that rises with them."""

    name: ClassVar[str]

    def of_targets(self, targets: Floats) -> Floats: ...

    def of_outputs(self, outputs: Floats) -> Floats:
        """Map a model's outputs to one column on the transformed scale."""

    def invert(self, values: Floats) -> Floats:
        """Map one column on the transformed scale to outputs. NaN stays NaN."""


@dataclass(frozen=True)
class Logarithm:
    """The logarithm of the target plus an offset. It never comes back below zero."""

    name: ClassVar[str] = "logarithm"

    offset: float

    def of_targets(self, targets: Floats) -> Floats:
        return np.log(np.maximum(targets + self.offset, np.finfo(np.float64).tiny))

    def of_outputs(self, outputs: Floats) -> Floats:
        return self.of_targets(outputs)

    def invert(self, values: Floats) -> Floats:
        inverted: Floats = np.maximum(
            np.exp(np.minimum(values, _LARGEST_LOGARITHM)) - self.offset, 0
        )
        return inverted


@dataclass(frozen=True)
class ClassPositions:
    """Ordered classes as the numbers 0, 1, 2 and so on."""

    name: ClassVar[str] = "class positions"

    classes: int

    def of_targets(self, targets: Floats) -> Floats:
        return targets

    def of_outputs(self, outputs: Floats) -> Floats:
        return expected_class(outputs)[:, None]

    def invert(self, values: Floats) -> Floats:
        """Share each row between the two nearest classes, so that the value is the expected one.

        >>> ClassPositions(3).invert(np.array([[1.25]]))
        array([[0.  , 0.75, 0.25]])
        """
        distances = np.abs(np.clip(values, 0, self.classes - 1) - np.arange(self.classes))
        shares: Floats = np.maximum(1 - distances, 0)
        return shares


@dataclass(frozen=True)
class NormalScores:
    """Targets moved to a normal distribution, where a mean is a median and no tail dominates."""

    name: ClassVar[str] = "normal scores"

    values: Floats
    scores: Floats

    @classmethod
    def if_far_from_normal(cls, targets: Floats) -> Self | None:
        if not np.ptp(targets):
            return None
        scaled = (targets - targets.mean()) / np.ptp(targets)
        scaled /= scaled.std()
        if abs(np.mean(scaled**3)) < _SKEWED and np.mean(scaled**4) < _HEAVY_TAILED:
            return None
        ordered = np.sort(targets)
        values = np.unique(np.r_[ordered[:: len(ordered) // _MOST_KNOTS + 1], ordered[-1]])
        # A value that many rows share takes up a whole stretch of scores.
        ends = [
            np.searchsorted(ordered, values) + 0.5,
            np.searchsorted(ordered, values, "right") - 0.5,
        ]
        return cls(np.repeat(values, 2), ndtri(np.column_stack(ends).ravel() / len(ordered)))

    def of_targets(self, targets: Floats) -> Floats:
        middles = ndtri((ndtr(self.scores[::2]) + ndtr(self.scores[1::2])) / 2)
        return np.asarray(np.interp(targets, self.values[::2], middles))

    def of_outputs(self, outputs: Floats) -> Floats:
        return self.of_targets(outputs)

    def invert(self, values: Floats) -> Floats:
        return np.asarray(np.interp(values, self.scores, self.values))
