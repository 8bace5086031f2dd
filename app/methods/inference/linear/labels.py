"""How a row's target follows from its signal: by a noisy threshold, or by adding noise."""

from abc import ABC, abstractmethod

import numpy as np
from scipy.special import erfcx, ndtri

from app.methods.arrays import Floats
from app.methods.inference.beliefs import Belief, ProbitBelief, ValueBelief

FIRST_SIGNAL_VARIANCE = 0.6

_TINY = 1e-9
_LEAST_NOISE = 0.04
_FAR = 3
_DAMPING = 0.7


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

    def share(self, signal: Floats) -> Floats:
        """Half the slope of the explained variance by each row's signal, times the rows."""
        return self.felt(signal)

    def drift(self, belief: Belief, signal_variance: float) -> float:
        """The deviation of the error in the belief's unexplained variance."""
        return 0.0

    @abstractmethod
    def belief(self, signal: Floats, signal_variance: float) -> Belief:
        """`signal_variance` is the signal's posterior variance, averaged over the rows."""

    @abstractmethod
    def factors(self) -> tuple[Floats, Floats]:
        """Each training row's precision, and the value that it seems to have seen."""

    @abstractmethod
    def learn(self, mean: Floats, variance: Floats, signal_variance: float, power: float) -> None:
        """Update from the posterior of the training rows' signals, each counted `power` times."""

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

    def share(self, signal: Floats) -> Floats:
        return np.asarray(self.felt(signal) * (np.abs(signal - self.intercept) < _FAR))

    def belief(self, signal: Floats, signal_variance: float) -> Belief:
        return ProbitBelief(signal[None], self.noise + signal_variance)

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
        return ValueBelief(signal[None], unexplained, ones)

    def drift(self, belief: Belief, signal_variance: float) -> float:
        return float(2 * (belief.unit**2 + signal_variance) * np.sqrt(2 / len(self._targets)))

    def factors(self) -> tuple[Floats, Floats]:
        return np.full(len(self._targets), 1 / self.noise), self._targets

    def learn(self, mean: Floats, variance: Floats, signal_variance: float, power: float) -> None:
        # MacKay's update converges faster than EM's; one imagined row keeps it off zero.
        spare = max(len(mean) - power * variance.sum() / self.noise, 0)
        self.noise = float((np.square(self._targets - mean).sum() + LabelModel.noise) / (spare + 1))

    def set_total(self, variance: float) -> None:
        self._total = variance
