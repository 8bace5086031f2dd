"""Expectation propagation for a linear model with a sparse prior.

The prior of each coefficient, and the label of each training row, is stood in for by a normal
factor. A sweep refits every factor to what all the others imply.
"""

import numpy as np

from app.methods.arrays import Floats, Singles
from app.methods.inference.gaussian import Gaussian, Observations, posterior
from app.methods.inference.linear.labels import FIRST_SIGNAL_VARIANCE, LabelModel
from app.methods.inference.linear.prior import SparsePrior

_DAMPING = 0.5
_LEAST_PRIOR_SHARE = 0.02
_DOUBT_ROWS = 128
_UNUSUAL = 5


class Propagation:
    """The matrices' last column is the intercept's. Each training row counts `power` times."""

    def __init__(
        self,
        train: Floats,
        test: Singles,
        labels: LabelModel,
        power: float = 1,
        prior: SparsePrior | None = None,
    ) -> None:
        features = train.shape[1] - 1
        self._train, self._test, self.labels, self._power = train, test, labels, power
        self._sample = test[:: max(len(test) // _DOUBT_ROWS, 1)].astype(np.float64)
        self._prior = prior or SparsePrior(features, FIRST_SIGNAL_VARIANCE)
        self._precision = np.r_[np.full(features, 1 / self._prior.variance), 1]
        self._shift = np.r_[np.zeros(features), labels.intercept]
        self._from_train = self._train_observations()
        self._signal: tuple[Gaussian | None, Floats] = None, np.zeros(0)
        self.observe(Observations(train[:0], np.zeros(0)))

    def observe(self, observations: Observations) -> None:
        """Replace what is known apart from the training rows."""
        self._others = observations
        self.gaussian = self.given(observations)

    def given(self, observations: Observations) -> Gaussian:
        return posterior([self._from_train, observations], self._precision, self._shift)

    def lenient(self, observations: Observations) -> Gaussian:
        """Refit under a prior that readily allows each coefficient the size it seems to have."""
        sizes = self.marginals.mean**2 + self.marginals.variance
        precision, shift = self._precision.copy(), self._shift.copy()
        precision[:-1], shift[:-1] = 1 / (2 * sizes), 0
        return posterior([self._from_train, observations], precision, shift)

    def sweep(self) -> None:
        gaussian = self.gaussian
        self.labels.learn(
            self._train @ gaussian.mean,
            gaussian.row_variances(self._train),
            float(self.labels.felt(self.signal()).var()) + self.signal_variance(),
            self._power,
        )
        self._from_train = self._train_observations()

        mean, variance = gaussian.mean[:-1], gaussian.variances[:-1]
        # What the data alone say of each coefficient, as a precision and a pull.
        sharpness = np.maximum(1 / variance - self._precision[:-1], 1e-3)
        pull = mean / variance - self._shift[:-1]
        self.marginals = self._prior.update(pull / sharpness, 1 / sharpness)
        # A coefficient torn between zero and a large value would need a negative precision.
        target = np.maximum(1 / self.marginals.variance, (1 + _LEAST_PRIOR_SHARE) * sharpness)
        new_variance = (1 - _DAMPING) / (self._precision[:-1] + sharpness) + _DAMPING / target
        new_mean = (1 - _DAMPING) * mean + _DAMPING * self.marginals.mean
        self._precision[:-1] = 1 / new_variance - sharpness
        self._shift[:-1] = new_mean / new_variance - pull
        self.gaussian = self.given(self._others)

    def signal(self) -> Floats:
        if self._signal[0] is not self.gaussian:
            signal = self._test @ self.gaussian.mean.astype(np.float32)
            self._signal = self.gaussian, signal.astype(np.float64)
        return self._signal[1]

    def signal_variance(self) -> float:
        """A usual row's. One with rare values can have thousands of times more."""
        variances = self.gaussian.row_variances(self._sample)
        return float(np.minimum(variances, _UNUSUAL * np.median(variances)).mean())

    def left_out_signal(self) -> Floats:
        """Each training row's signal, as it would be fitted without that row."""
        (precision, values), mean = self.labels.factors(), self._train @ self.gaussian.mean
        leverage = np.minimum(
            self._power * precision * self.gaussian.row_variances(self._train), 0.99
        )
        return np.asarray((mean - leverage * values) / (1 - leverage))

    def _train_observations(self) -> Observations:
        precision, values = self.labels.factors()
        root = np.sqrt(self._power * precision)
        return Observations(self._train * root[:, None], values * root)
