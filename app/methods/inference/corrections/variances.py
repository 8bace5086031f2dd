"""Averaging over how large each group of corrections is.

A few scores cannot settle that. Taking the likeliest sizes would trust a lucky probe too much, and
averaging is what keeps a useless one from doing harm.
"""

import numpy as np

from app.methods.arrays import Floats, Integers
from app.methods.inference.gaussian import Observations

# The logarithms of the groups' variances are normal. When one thing has drifted, others often have.
_SHARED_DEVIATION, _OWN_DEVIATION = 1.2, 1.3
_DRAWS, _CHAINS, _STEPS = 384, 48, 24
_STEP = 0.45
_MOST_SCORES = 50
_WORK = 3e8
_MORE_NOISE = 0.15


def average(
    observations: Observations, medians: Floats, groups: Integers, spreads: Floats
) -> tuple[Floats, Floats]:
    """Give the coefficients' posterior mean, and the posterior mean of their prior variances.

    `spreads` says for each group how unsure its size is, where 1 is the usual.
    """
    # One more group stands for noise that is larger than was thought, as an outlier makes it.
    random, spreads = np.random.default_rng(0), np.r_[spreads, 1]
    count = len(spreads)
    mixing = np.c_[np.full(count, _SHARED_DEVIATION), _OWN_DEVIATION * np.eye(count)].T * spreads
    rows, values = observations.rows * np.sqrt(medians), observations.values
    if not len(values):
        return np.zeros(len(medians)), medians * np.exp(np.square(mixing).sum(axis=0) / 2)[groups]
    mixing[0, -1] = 0
    kernels = np.array([(own := rows[:, groups == at]) @ own.T for at in range(count)])
    kernels[-1] = _MORE_NOISE * np.eye(len(values))
    # Of many scores, the combinations that the prior moves most tell nearly all about the sizes.
    kept = np.linalg.eigh(kernels.sum(axis=0))[1][:, -_MOST_SCORES:]
    few_kernels, few_values = kept.T @ kernels @ kept, values @ kept

    def likelihoods(states: Floats) -> Floats:
        return _log_likelihoods(np.exp(states @ mixing), few_kernels, few_values)

    states = random.standard_normal((_DRAWS, count + 1))
    heights = likelihoods(states)
    weights = np.exp(heights - heights.max())
    picks = random.choice(_DRAWS, _CHAINS, p=weights / weights.sum())
    states, heights, visited = states[picks], heights[picks], []
    for _ in range(_STEPS):  # This proposal keeps the prior (preconditioned Crank-Nicolson).
        moved = np.sqrt(1 - _STEP**2) * states + _STEP * random.standard_normal(states.shape)
        new = likelihoods(moved)
        taken = np.log(random.random(_CHAINS)) < new - heights
        states, heights = np.where(taken[:, None], moved, states), np.where(taken, new, heights)
        visited.append(states)
    factors = np.exp(np.vstack(visited[_STEPS // 2 :]) @ mixing)

    some = factors[-int(np.clip(_WORK // len(values) ** 3, 2, len(factors))) :]
    pulls = np.linalg.solve(_covariances(some, kernels), values[:, None])[:, :, 0]
    by_group = some.T @ pulls / len(some)
    mean = np.sqrt(medians) * np.einsum("pm,mp->p", by_group[groups], rows)
    return mean, medians * factors.mean(axis=0)[groups]


def _covariances(factors: Floats, kernels: Floats) -> Floats:
    covariances = np.tensordot(factors, kernels, 1)
    # Rounding must not make a matrix indefinite where a kernel dwarfs the noise.
    noise = 1 + 1e-12 * np.trace(covariances, axis1=1, axis2=2)
    return np.asarray(covariances + noise[:, None, None] * np.eye(kernels.shape[1]))


def _log_likelihoods(factors: Floats, kernels: Floats, values: Floats) -> Floats:
    """The last row of a bordered matrix's Cholesky factor holds the whitened values."""
    size = len(values)
    bordered = np.empty((len(factors), size + 1, size + 1))
    bordered[:, :size, :size] = _covariances(factors, kernels)
    bordered[:, size, :size] = bordered[:, :size, size] = values
    bordered[:, size, size] = 2 * values @ values + 1
    roots = np.linalg.cholesky(bordered)
    determinants = np.log(np.diagonal(roots, axis1=1, axis2=2)[:, :size]).sum(axis=1)
    return np.asarray(-determinants - np.square(roots[:, size, :size]).sum(axis=1) / 2)
