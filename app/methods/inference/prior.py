"""A sparse prior, learnt from the data: a mixture of zero-mean normals on a fixed grid of sizes."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from app.methods.arrays import Floats

# For standardised features, where signal and noise have a variance of 1 together.
_VARIANCES = np.r_[5e-4, 2 / 1.6 ** np.arange(12)] ** 2
_PSEUDO_COUNT = 0.25
_NULL_PSEUDO_SHARE = 1 / 30
_EM_STEPS = 3
_BISECTIONS = 40


@dataclass(frozen=True)
class Marginals:
    """Each coefficient's posterior: a mixture of normals, coefficients by components."""

    shares: Floats
    means: Floats
    variances: Floats

    @property
    def mean(self) -> Floats:
        mean: Floats = (self.shares * self.means).sum(axis=1)
        return mean

    @property
    def variance(self) -> Floats:
        spread = (self.means - self.mean[:, None]) ** 2 + self.variances
        variance: Floats = (self.shares * spread).sum(axis=1)
        return variance

    def draw(self, random: np.random.Generator) -> Floats:
        rows = np.arange(len(self.shares))
        picks = (self.shares.cumsum(axis=1)[:, :-1] < random.random((len(rows), 1))).sum(axis=1)
        drawn: Floats = random.normal(self.means[rows, picks], np.sqrt(self.variances[rows, picks]))
        return drawn

    def below(self, values: Floats) -> Floats:
        standard = (values[:, None] - self.means) / np.sqrt(self.variances)
        chances: Floats = (self.shares * ndtr(standard)).sum(axis=1)
        return chances

    def beyond(self, size: float) -> Floats:
        """The probability that each coefficient is larger than this, either way."""
        edge = np.full(len(self.shares), size)
        return np.clip(1 - self.below(edge) + self.below(-edge), 0, 1)

    def quantile(self, level: float) -> Floats:
        reach = 10 * np.sqrt(self.variance)
        low, high = self.mean - reach, self.mean + reach
        for _ in range(_BISECTIONS):
            middle = (low + high) / 2
            short = self.below(middle) < level
            low, high = np.where(short, middle, low), np.where(short, high, middle)
        return np.asarray(low, dtype=np.float64)


class SparsePrior:
    def __init__(self, features: int, signal_variance: float) -> None:
        # At first, each size is expected to give an equal part of the signal.
        counts = np.minimum(signal_variance / _VARIANCES, features) / len(_VARIANCES)
        counts[0] = features - counts[1:].sum()
        self._weights = counts / features
        # They keep large sizes possible, so that probes go on looking for a missed feature.
        self._pseudo_counts = _PSEUDO_COUNT * np.minimum(counts, 1)
        # Effects far below the noise look like none. Lean towards none, and so towards caution.
        self._pseudo_counts[0] = max(_NULL_PSEUDO_SHARE * features, 1)

    @property
    def variance(self) -> float:
        return float(self._weights @ _VARIANCES)

    def update(self, mean: Floats, variance: Floats) -> Marginals:
        """Learn the weights from a normal likelihood per coefficient, and apply them."""
        total = variance[:, None] + _VARIANCES
        log_likelihood = -0.5 * (mean[:, None] ** 2 / total + np.log(total))
        likelihood = np.exp(log_likelihood - log_likelihood.max(axis=1, keepdims=True))
        for _ in range(_EM_STEPS):
            counts = self._weights * (likelihood.T @ (1 / (likelihood @ self._weights)))
            counts += self._pseudo_counts
            self._weights = counts / counts.sum()
        shares, kept = likelihood * self._weights, _VARIANCES / total
        shares /= shares.sum(axis=1, keepdims=True)
        return Marginals(shares, kept * mean[:, None], kept * variance[:, None])
