"""How a row's target follows from its signal: by a noisy threshold, or by adding noise."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
from scipy.special import erfcx, expit, logit, ndtr, ndtri

from app.methods.arrays import Floats

FIRST_SIGNAL_VARIANCE = 0.6

_TINY = 1e-9
_LEAST_NOISE = 0.04
_FAR = 3
_DAMPING = 0.7


@dataclass(frozen=True)
class Belief:
    """What is expected of each test row's target."""

    signal: Floats
    unexplained: float
    """The variance about the signal: the noise, and what is not yet known of the coefficients."""
    mean: Floats
    variance: Floats
    slope: Floats
    """Of the mean, by the signal."""
    bend: Floats
    """The slope of the mean by `unexplained`."""
    drift: float
    """The deviation of the error in `unexplained`."""
    share: Floats
    """Half the slope of the explained variance by each row's signal, times the rows."""


class LabelModel(ABC):
    """Signal and noise have a variance of about 1 together.

    The model also keeps the normal factor that stands for each training row in the posterior.
    """

    intercept = 0.0
    noise = 1 - FIRST_SIGNAL_VARIANCE

    def felt(self, signal: Floats) -> Floats:
        """The signal as far as it bears on the targets, less its mean."""
        felt: Floats = signal - signal.mean()
        return felt

    @abstractmethod
    def belief(self, signal: Floats, signal_variance: float) -> Belief:
        """`signal_variance` is the signal's posterior variance, averaged over the rows."""

    @abstractmethod
    def factors(self) -> tuple[Floats, Floats]:
        """Each training row's precision, and the value that it seems to have seen."""

    @abstractmethod
    def learn(self, mean: Floats, variance: Floats, signal_variance: float, power: float) -> None:
        """Update from the posterior of the training rows' signals, each counted `power` times."""

    @abstractmethod
    def tilt(self, belief: Belief, push: Floats) -> tuple[Floats, Floats]:
        """Weigh each target by `exp(push * (target - its mean))`: the log weights and new means."""

    def set_total(self, variance: float) -> None:  # noqa: B027
        """Learn from the scores what variance the signal and the noise have together."""


class ProbitLabels(LabelModel):
    """Binary labels: 1 where the signal plus the noise is positive (probit).

    Fixing the total variance, rather than the noise's, makes the scores nearly linear in the
    coefficients, so that expanding them to first order loses little.
    """

    def __init__(self, labels: Floats) -> None:
        self._signs, self.intercept = 2 * labels - 1, float(ndtri(labels.mean()))
        ones = np.ones(len(labels))
        self._precision, self._shift = self._matched(self.intercept * ones, (1 - self.noise) * ones)

    def felt(self, signal: Floats) -> Floats:
        """A label cannot be more than certain, so a long tail must not set the scale."""
        return super().felt(np.clip(signal - self.intercept, -_FAR, _FAR))

    def belief(self, signal: Floats, signal_variance: float) -> Belief:
        unexplained = self.noise + signal_variance
        scale = np.sqrt(unexplained)
        standard = signal / scale
        mean = np.clip(ndtr(standard), _TINY, 1 - _TINY)
        slope = np.exp(-(standard**2) / 2) / (np.sqrt(2 * np.pi) * scale)
        bend = -slope * standard / (2 * scale)
        return Belief(
            signal,
            unexplained,
            mean,
            mean * (1 - mean),
            slope,
            bend,
            0,
            self.felt(signal) * (np.abs(signal - self.intercept) < _FAR),
        )

    def factors(self) -> tuple[Floats, Floats]:
        return self._precision, self._shift / self._precision

    def learn(self, mean: Floats, variance: Floats, signal_variance: float, power: float) -> None:
        self.noise = max(
            self.noise / (self.noise + signal_variance), _LEAST_NOISE * signal_variance
        )
        without = np.maximum(1 / variance - power * self._precision, 1e-4)
        precision, shift = self._matched(
            (mean / variance - power * self._shift) / without, 1 / without
        )
        self._precision += _DAMPING * (precision - self._precision)
        self._shift += _DAMPING * (shift - self._shift)

    def tilt(self, belief: Belief, push: Floats) -> tuple[Floats, Floats]:
        odds = logit(belief.mean)
        weights = np.logaddexp(0, odds + push) - np.logaddexp(0, odds) - push * belief.mean
        return weights, expit(odds + push)

    def _matched(self, mean: Floats, variance: Floats) -> tuple[Floats, Floats]:
        """The factor that moves a normal's mean and variance as the row's label does."""
        scale = np.sqrt(self.noise + variance)
        standard = self._signs * mean / scale
        hazard = np.sqrt(2 / np.pi) / erfcx(-np.minimum(standard, 30) / np.sqrt(2))
        pull, stiffness = self._signs * hazard / scale, hazard * (standard + hazard) / scale**2
        precision = np.maximum(stiffness / (1 - stiffness * variance), _TINY)
        return precision, precision * mean + pull * (1 + precision * variance)


class AdditiveTargets(LabelModel):
    """Standardised targets: the signal plus the noise."""

    def __init__(self, targets: Floats) -> None:
        self._targets = targets
        self._total: float | None = None

    def belief(self, signal: Floats, signal_variance: float) -> Belief:
        ones, unexplained = np.ones(len(signal)), self.noise + signal_variance
        if self._total is not None:
            unexplained = max(self._total - signal.var(), unexplained / 10)
        drift = 2 * (unexplained + signal_variance) * np.sqrt(2 / len(self._targets))
        return Belief(
            signal,
            unexplained,
            signal,
            unexplained * ones,
            ones,
            0 * ones,
            drift,
            self.felt(signal),
        )

    def factors(self) -> tuple[Floats, Floats]:
        return np.full(len(self._targets), 1 / self.noise), self._targets

    def learn(self, mean: Floats, variance: Floats, signal_variance: float, power: float) -> None:
        # MacKay's update converges faster than EM's; one imagined row keeps it off zero.
        spare = max(len(mean) - power * variance.sum() / self.noise, 0)
        self.noise = float((np.square(self._targets - mean).sum() + LabelModel.noise) / (spare + 1))

    def tilt(self, belief: Belief, push: Floats) -> tuple[Floats, Floats]:
        return belief.variance * push**2 / 2, belief.mean + belief.variance * push

    def set_total(self, variance: float) -> None:
        self._total = variance
