"""The public rows' class shares from constant probes, as the Stack Overflow winner found them."""

from dataclasses import dataclass

import numpy as np

from app.methods.arrays import Floats

# A large loss on one class drowns the rounding. Boards clip at 1e-15 or below, so this is kept.
_NEAR_ZERO = 1e-12
_SUM_WEIGHT = 1e3


@dataclass(frozen=True)
class Shares:
    shares: Floats
    error: float
    """The most by which the scores' rounding can move any share."""
    consistent: bool
    """Whether these shares give back every score."""


def constant_probe(classes: int, excluded: int) -> Floats:
    """Even probabilities, but next to none for one class. Its log loss gives that class's share."""
    probabilities = np.full(classes, (1 - _NEAR_ZERO) / (classes - 1))
    probabilities[excluded] = _NEAR_ZERO
    return probabilities


def solve_shares(probes: Floats, centres: Floats, widths: Floats) -> Shares | None:
    """A constant file's log loss is linear in the shares. None if these do not fix them."""
    from scipy.optimize import nnls  # Slow to import, and seldom needed.

    classes, weights = probes.shape[1], widths.min(initial=1) / widths
    losses = -np.log(probes / probes.sum(axis=1, keepdims=True))
    system = np.vstack([losses * weights[:, None], np.full(classes, _SUM_WEIGHT)])
    if np.linalg.matrix_rank(system, rtol=1e-9) < classes:
        return None
    shares = nnls(system, np.r_[centres * weights, _SUM_WEIGHT])[0]
    error = np.abs(np.linalg.pinv(system)[:, :-1]) @ (weights * widths / 2)
    shares /= shares.sum()
    misfit = np.abs(losses @ shares - centres)
    return Shares(shares, float(error.max()), bool((misfit <= classes * widths.max() + 1e-6).all()))


def adjust(probabilities: Floats, shares: Floats, source: Floats | None = None) -> Floats:
    """Move rows of class probabilities from the `source` shares, by default their own."""
    rows = probabilities / probabilities.sum(axis=1, keepdims=True)
    own = rows.mean(axis=0) if source is None else source
    moved = rows * np.divide(shares, own, out=np.zeros(len(own)), where=own > 0)
    totals = moved.sum(axis=1, keepdims=True)
    # A row that had all its weight on absent classes says nothing any more.
    adjusted: Floats = np.divide(
        moved, totals, out=np.tile(shares, (len(rows), 1)), where=totals > 0
    )
    return adjusted
