"""Empirical Bayes for many noisy measurements of effects that are mostly small."""

import numpy as np

from app.methods.arrays import Floats

# From no effect at all to an AUC of 1.
_PRIOR_DEVIATIONS = np.concatenate([[0.0], 0.5 / 2 ** np.arange(0, 7, 0.5)])
_NULL_PSEUDO_COUNT = 1.0
_ITERATIONS = 100


def expected_effects(observed: Floats, noise_variance: Floats) -> Floats:
    """Posterior means under a mixture of zero-mean normals, whose weights EM fits to the data."""
    prior_variance = _PRIOR_DEVIATIONS**2
    variance = noise_variance[:, None] + prior_variance
    log_likelihood = -0.5 * (observed[:, None] ** 2 / variance + np.log(variance))
    likelihood = np.exp(log_likelihood - log_likelihood.max(axis=1, keepdims=True))
    weights = np.ones(len(prior_variance))
    for _ in range(_ITERATIONS):
        membership = likelihood * weights
        membership /= membership.sum(axis=1, keepdims=True)
        weights = membership.sum(axis=0)
        weights[0] += _NULL_PSEUDO_COUNT
    kept: Floats = (membership * prior_variance / variance).sum(axis=1)
    return observed * kept
