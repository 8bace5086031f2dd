"""Sparse priors, learnt from the data: mixtures of normals on a fixed grid of sizes."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from app.methods.arrays import Floats
from app.methods.inference.gaussian import inverse_root

# For standardised features, where signal and noise have a variance of 1 together.
_VARIANCES: Floats = np.r_[5e-4, 2 / 1.6 ** np.arange(12)] ** 2
_NULL_PSEUDO_SHARE = 1 / 30
_OFF_CENTRE = 0.85
"""The part of a signed component's mean square that is its mean's. It keeps to one side."""
_TELLS_SIGN = _VARIANCES > 0.02**2
_SIGN_PSEUDO_COUNT = 0.1
_LOG_WEIGHT_DEVIATION = 1.0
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

    def prior_error(self) -> Floats:
        """How far the means may be off because the mixture's weights had to be learnt.

        These are loadings on independent variables, from Laplace's approximation in the weights'
        logarithms.
        """
        scores = self.shares - self.shares.mean(axis=0)
        information = scores.T @ scores + np.eye(scores.shape[1]) / _LOG_WEIGHT_DEVIATION**2
        slopes = self.shares * (self.means - self.mean[:, None])
        return np.asarray(slopes @ inverse_root(information).T)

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
    _pseudo_count = 0.25

    def __init__(self, features: int, signal_variance: float) -> None:
        # At first, each size is expected to give an equal part of the signal.
        counts = np.minimum(signal_variance / _VARIANCES, features) / len(_VARIANCES)
        counts[0] = features - counts[1:].sum()
        self._weights: Floats = counts / features
        # They keep large sizes possible, so that probes go on looking for a missed feature.
        self._pseudo_counts = self._pseudo_count * np.minimum(counts, 1)
        # Effects far below the noise look like none. Lean towards none, and so towards caution.
        self._pseudo_counts[0] = max(_NULL_PSEUDO_SHARE * features, 1)

    @property
    def variance(self) -> float:
        return float(self._weights @ _VARIANCES)

    def update(self, mean: Floats, variance: Floats) -> Marginals:
        """Learn the weights from a normal likelihood per coefficient, and apply them."""
        centres, spreads = self._components()
        total, offset = variance[:, None] + spreads, mean[:, None] - centres
        log_likelihood = -0.5 * (offset**2 / total + np.log(total))
        likelihood = np.exp(log_likelihood - log_likelihood.max(axis=1, keepdims=True))
        for _ in range(_EM_STEPS):
            weights = self._component_weights()
            self._learn(weights * (likelihood.T @ (1 / (likelihood @ weights))))
        shares, kept = likelihood * self._component_weights(), spreads / total
        shares /= shares.sum(axis=1, keepdims=True)
        return Marginals(shares, centres + kept * offset, kept * variance[:, None])

    def _components(self) -> tuple[Floats, Floats]:
        """Their means and variances."""
        return np.zeros(len(_VARIANCES)), _VARIANCES

    def _component_weights(self) -> Floats:
        return self._weights

    def _learn(self, counts: Floats) -> None:
        """Update from the number of coefficients that each component is expected to hold."""
        counts = counts + self._pseudo_counts
        self._weights = counts / counts.sum()


class SignedPrior(SparsePrior):
    """Each size is split into a positive and a negative half, in a balance that is learnt."""

    _pseudo_count = 0.04
    positive_share = 0.5

    def _components(self) -> tuple[Floats, Floats]:
        centres: Floats = np.sqrt(_OFF_CENTRE * _VARIANCES)
        return np.r_[centres, -centres], np.tile((1 - _OFF_CENTRE) * _VARIANCES, 2)

    def _component_weights(self) -> Floats:
        share = self.positive_share
        return np.concatenate([share * self._weights, (1 - share) * self._weights])

    def _learn(self, counts: Floats) -> None:
        positive, negative = counts.reshape(2, -1)
        super()._learn(positive + negative)
        # The smallest sizes cannot be told from zero, and would only echo the present balance.
        positive, negative = (
            each @ _TELLS_SIGN + _SIGN_PSEUDO_COUNT for each in (positive, negative)
        )
        self.positive_share = float(positive / (positive + negative))
