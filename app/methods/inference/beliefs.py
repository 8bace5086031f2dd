"""What a fit expects of one target, row by row.

A signal has a row for each output and a column for each test row. A value or a pair of classes has
one output, and more classes have one each.
"""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import expit, logit, ndtr, ndtri, softmax

from app.methods.arrays import Floats, Singles

LOGISTIC_DEVIATION = 1.6
"""That of the normal whose threshold gives nearly the logistic's probabilities."""

_TINY = 1e-9
_NORMAL_ERRORS: Floats = ndtri((np.arange(512) + 0.5) / 512)


class Belief(ABC):
    signal: Floats

    @property
    @abstractmethod
    def unit(self) -> float:
        """The deviation of the noise about the signal."""

    @abstractmethod
    def outputs(self, nudge: Floats | float = 0) -> Floats:
        """A model's outputs (see `Task`), with the signal moved by `nudge` units."""

    @abstractmethod
    def felt(self, changes: Singles) -> Singles:
        """Weigh changes (outputs by rows by changes) by how much the targets would show them."""


class ClassBelief(Belief):
    @abstractmethod
    def spread(self, levers: Singles) -> tuple[Singles, Singles, Singles]:
        """Take what each class but the first adds to a row's score (files by classes by rows).

        Give what it adds in expectation, that mean's slopes by the signal, and the loadings of its
        noise on independent variables of variance 1.
        """

    def drift(self, levers: Singles) -> Floats:
        """Each score's slope by the variance of the noise, where that is not fixed."""
        return np.zeros(len(levers))


class BinaryBelief(ClassBelief):
    mean: Floats
    slope: Floats
    """Of the mean, by the signal."""

    @cached_property
    def variance(self) -> Floats:
        return self.mean * (1 - self.mean)

    @abstractmethod
    def scores(self, nudge: Floats | float = 0) -> Floats:
        """Numbers that put the rows in order, with no ties from rounding."""

    def felt(self, changes: Singles) -> Singles:
        return changes * (self.slope / np.sqrt(self.variance)).astype(np.float32)[:, None]

    def spread(self, levers: Singles) -> tuple[Singles, Singles, Singles]:
        mean, slopes, noise = (
            levers[:, 0] * each.astype(np.float32)
            for each in (self.mean, self.slope, np.sqrt(self.variance))
        )
        return mean, slopes, noise


class ProbitBelief(BinaryBelief):
    """The label is 1 where the signal plus normal noise is positive."""

    def __init__(self, signal: Floats, unexplained: float) -> None:
        self.signal, self._unit = signal, math.sqrt(unexplained)
        self._standard = signal[0] / self._unit
        self.mean = np.clip(ndtr(self._standard), _TINY, 1 - _TINY)
        self.slope = np.exp(-(self._standard**2) / 2) / (np.sqrt(2 * np.pi) * self._unit)

    @property
    def unit(self) -> float:
        return self._unit

    def scores(self, nudge: Floats | float = 0) -> Floats:
        return np.asarray((self.signal + nudge * self._unit)[0])

    def outputs(self, nudge: Floats | float = 0) -> Floats:
        # Real labels are never as certain as a normal's tails make them.
        logistic = expit(LOGISTIC_DEVIATION * self._standard)
        odds = logit(0.9 * self.mean + 0.1 * logistic)[None] + LOGISTIC_DEVIATION * nudge
        return np.column_stack([expit(-odds[0]), expit(odds[0])])

    def drift(self, levers: Singles) -> Floats:
        return means(levers[:, 0], -self.slope * self._standard / (2 * self._unit))


class LogitBelief(BinaryBelief):
    unit = LOGISTIC_DEVIATION

    def __init__(self, signal: Floats) -> None:
        self.signal, self.mean = signal, np.clip(expit(signal[0]), _TINY, 1 - _TINY)
        self.slope = self.variance

    def scores(self, nudge: Floats | float = 0) -> Floats:
        return self.outputs(nudge)[:, 1]

    def outputs(self, nudge: Floats | float = 0) -> Floats:
        odds = (self.signal + self.unit * nudge)[0]
        return np.column_stack([expit(-odds), expit(odds)])


class SoftmaxBelief(ClassBelief):
    unit = LOGISTIC_DEVIATION

    def __init__(self, signal: Floats) -> None:
        self.signal, self._chances = signal, softmax(signal, axis=0).astype(np.float32)

    def outputs(self, nudge: Floats | float = 0) -> Floats:
        return np.asarray(softmax(self.signal + self.unit * nudge, axis=0).T)

    def felt(self, changes: Singles) -> Singles:
        centred = changes - np.einsum("kn,knc->nc", self._chances, changes)
        return np.asarray(centred * np.sqrt(self._chances)[:, :, None])

    def spread(self, levers: Singles) -> tuple[Singles, Singles, Singles]:
        mean = np.einsum("kn,fkn->fn", self._chances[1:], levers)
        excess = np.concatenate([-mean[:, None], levers - mean[:, None]], axis=1)
        shape = len(levers), self._chances.size
        slopes, noise = excess * self._chances, excess * np.sqrt(self._chances)
        return mean, slopes.reshape(shape), noise.reshape(shape)


@dataclass(frozen=True)
class Errors:
    """The shape of a value's noise."""

    quantiles: Floats
    """Evenly spaced, for a mean square of 1."""
    kurtosis: float

    def at(self, levels: Floats | float) -> Floats:
        places = (np.arange(len(self.quantiles)) + 0.5) / len(self.quantiles)
        return np.asarray(np.interp(levels, places, self.quantiles))


NORMAL_ERRORS = Errors(_NORMAL_ERRORS, 3)


@dataclass(frozen=True)
class ValueBelief(Belief):
    """The standardised target is the signal plus noise."""

    signal: Floats
    unexplained: float
    """The noise's variance, with what is not yet known of the signal."""
    shape: Floats
    """How noisy each row is beside the others. Its mean square is about 1."""
    errors: Errors = NORMAL_ERRORS

    @property
    def unit(self) -> float:
        return math.sqrt(self.unexplained)

    @property
    def deviations(self) -> Floats:
        return self.unit * self.shape / np.sqrt(np.square(self.shape).mean())

    def outputs(self, nudge: Floats | float = 0) -> Floats:
        return (self.signal + self.unit * nudge).T

    def felt(self, changes: Singles) -> Singles:
        return changes / np.float32(self.unit)


def means(stack: Singles, weights: Floats) -> Floats:
    """Each file's mean over the rows of its values times these."""
    sums: Floats = (stack @ weights.astype(np.float32)).astype(np.float64)
    return sums / len(weights)
