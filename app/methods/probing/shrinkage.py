"""Empirical Bayes for many noisy measurements of effects that are mostly small."""

from typing import NamedTuple

import numpy as np

from app.methods.arrays import Floats

# From no effect at all to an AUC of 1.
_PRIOR_DEVIATIONS = np.concatenate([[0.0], 0.5 / 2 ** np.arange(0, 7, 0.5)])
_NULL_PSEUDO_COUNT = 1.0
_ITERATIONS = 100


class Effects(NamedTuple):
    mean: Floats
    size: Floats
    """The root of the mean square. Unlike the means, these keep the effects' total strength."""


def shrink(observed: Floats, noise_variance: Floats) -> Effects:
    """The posterior under a mixture of zero-mean normals, whose weights EM fits to the data."""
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
    kept = prior_variance / variance
    squares = (kept * observed[:, None]) ** 2 + kept * noise_variance[:, None]
    return Effects(
        observed * (membership * kept).sum(axis=1), np.sqrt((membership * squares).sum(axis=1))
    )
