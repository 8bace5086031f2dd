"""The elastic net as glmnet defines it, for many problems on one matrix at once.

Each problem minimises the weighted mean loss plus `lambda * (alpha |b|_1 + (1 - alpha) |b|^2 / 2)`,
where `b` applies to features standardised under that problem's own row weights. A resample is a
row of weights and a subset is a row of flags, so a step of every problem is two matrix products.
The steps are Beck and Teboulle's FISTA, with O'Donoghue and Candes's restarts.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from app.methods.arrays import Floats, Mask

Reals = NDArray[np.floating[Any]]

# Unpenalised, separable classes have no solution. glmnet's path stops short of zero too.
SMALLEST_LAMBDA = 1e-4

_CELLS_AT_ONCE = 100_000
_FEWEST_AT_ONCE = 32
_CHECK_EVERY = 4
_STEP_GROWTH = 1.15


@dataclass(frozen=True)
class Precision:
    dtype: type[np.floating[Any]]
    tolerance: float
    """On the largest entry of the gradient."""
    most_steps: int


FOR_TUNING = Precision(np.float32, 1e-4, 300)
FOR_KEEPING = Precision(np.float64, 1e-8, 10_000)


@dataclass(frozen=True)
class Problems:
    weights: Floats
    """Resamples by rows."""
    subsets: Mask
    """Subsets by features."""
    penalties: Floats
    """Pairs of alpha and lambda."""
    chosen: NDArray[np.intp]
    """For each problem, the index of its resample, its subset and its penalty."""

    @classmethod
    def every(cls, weights: Floats, subsets: Mask, penalties: Floats) -> Problems:
        """Every combination, ordered by resample, then subset, then penalty."""
        chosen = np.indices((len(weights), len(subsets), len(penalties))).reshape(3, -1).T
        return cls(weights, subsets, penalties, chosen)


def fit_elastic_nets(
    matrix: Reals,
    targets: Floats,
    problems: Problems,
    *,
    binary: bool,
    precision: Precision = FOR_TUNING,
) -> Reals:
    """Problems by coefficients, on the matrix's own scale, with the intercept last."""
    design = np.column_stack([matrix, np.ones(len(matrix))]).astype(precision.dtype)
    weights = problems.weights / problems.weights.sum(axis=1, keepdims=True)
    means, squares = weights @ design, weights @ np.square(design, dtype=np.float64)
    variances = squares - np.square(means)
    varies = variances > 1e-6 * squares + 1e-30
    scales = varies / np.sqrt(np.where(varies, variances, 1))
    means[:, -1], scales[:, -1] = 0, 1
    subsets = np.column_stack([problems.subsets, np.ones(len(problems.subsets), dtype=bool)])

    found = np.zeros((len(problems.chosen), design.shape[1]), precision.dtype)
    # Problems of one subset go together, so that the features which they leave out cost nothing.
    order = np.lexsort((problems.chosen[:, 2], problems.chosen[:, 1]))
    size = max(_CELLS_AT_ONCE // sum(design.shape), _FEWEST_AT_ONCE)
    for batch in np.array_split(order, -(-len(order) // size)):
        resample, subset, penalty = problems.chosen[batch].T
        used = np.flatnonzero(subsets[subset].any(axis=0))
        alpha, strength = problems.penalties[penalty].T[:, :, None]
        strength = np.maximum(strength, SMALLEST_LAMBDA)
        parts = (
            weights[resample],
            means[np.ix_(resample, used)],
            scales[np.ix_(resample, used)] * subsets[np.ix_(subset, used)],
            strength * alpha,
            strength * (1 - alpha),
        )
        found[np.ix_(batch, used)] = _descend(
            np.ascontiguousarray(design[:, used]),
            targets.astype(precision.dtype),
            [np.ascontiguousarray(part, precision.dtype) for part in parts],
            binary,
            precision,
        )
    return found


def _descend(
    design: Reals, targets: Reals, parts: list[Reals], binary: bool, precision: Precision
) -> Reals:
    weights, means, scales, lasso, ridge = parts
    found, open_problems = np.zeros_like(means), np.arange(len(means))
    point, last_point = np.zeros((2, *means.shape), design.dtype)
    signal, last_signal = np.zeros((2, *weights.shape), design.dtype)
    step, run = np.full_like(ridge, 0.5), np.zeros_like(ridge)
    has_lasso = lasso.any()

    for done in range(1, precision.most_steps + 1):
        momentum = run / (run + 3)
        ahead = point + momentum * (point - last_point)
        signal_ahead = signal + momentum * (signal - last_signal)
        fitted = 0.5 + 0.5 * np.tanh(0.5 * signal_ahead) if binary else signal_ahead
        gradient = (weights * (fitted - targets)) @ design
        gradient -= gradient[:, -1:] * means
        gradient *= scales

        moved = ahead - step * gradient
        intercepts = moved[:, -1].copy()
        if has_lasso:
            moved -= np.clip(moved, -step * lasso, step * lasso)
        moved /= 1 + step * ridge
        moved[:, -1] = intercepts
        coefficients = moved * scales
        coefficients[:, -1] -= np.vecdot(coefficients, means)
        moved_signal = coefficients @ design.T

        # A step is too long if the loss curves more along it than its length allows.
        stride, signal_stride = moved - ahead, moved_signal - signal_ahead
        bends = weights * fitted * (1 - fitted) if binary else weights
        length = np.vecdot(stride, stride)
        overshoot = step[:, 0] * np.vecdot(bends * signal_stride, signal_stride) / (length + 1e-30)
        refused = overshoot > 1.3
        if done % _CHECK_EVERY == 0 or done == precision.most_steps:
            found[open_problems] = coefficients
            unsettled = np.abs(stride).max(axis=1) > precision.tolerance * step[:, 0]
        moved[refused], moved_signal[refused] = point[refused], signal[refused]
        step *= np.minimum(_STEP_GROWTH, 1 / np.maximum(overshoot, 0.1))[:, None]
        run = (run + 1) * (np.vecdot(stride, moved - point) > 0)[:, None]
        last_point, last_signal, point, signal = point, signal, moved, moved_signal

        if done % _CHECK_EVERY == 0 and not unsettled.all():
            if not unsettled.any():
                break
            open_problems = open_problems[unsettled]
            weights, means, scales, lasso, ridge, step, run = (
                each[unsettled] for each in (weights, means, scales, lasso, ridge, step, run)
            )
            point, last_point, signal, last_signal = (
                each[unsettled] for each in (point, last_point, signal, last_signal)
            )
    return found
