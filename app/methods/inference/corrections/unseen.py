"""The drift that goes on after early public rows, which no score can show.

Its sizes are set by how far forecasts missed on real tables.
"""

import numpy as np

from app.methods.arrays import Floats
from app.methods.inference.board import Board
from app.methods.inference.corrections.basis import Basis
from app.methods.inference.corrections.start import Start

GOES_ON = 0.7
"""The deviation of further drift along the correction so far, as a share of it."""
OF_ODDS = 0.05
"""The variance of drift in any other direction of the log odds, in the basis's units."""

_OF_NOISE, _OF_PARTING, _OF_CORRECTION = 0.2, 1.5, 0.4
_FADES = 0.14
_PERIODS = 12


def more_error(start: Start, board: Board, unexplained: Floats, correction: Floats) -> Floats:
    """Expect more squared error of each value, most of all where the members part ways."""
    before, after = (
        start.signals[:, :, part.pool.rows].var(axis=0).mean(axis=1)
        for part in (board.public, board.private)
    )
    parting, seen = np.maximum(after - before, 0), np.square(correction).mean(axis=1)
    return np.asarray(_OF_NOISE * unexplained + _OF_PARTING * parting + _OF_CORRECTION * seen)


def fading(basis: Basis) -> Floats:
    """The coefficients by which log odds are expected to weaken."""
    groups, _ = basis.prior
    size = basis.start.signal.std(axis=1).mean() / basis.units[0]
    return np.asarray(-_FADES * size * (np.array(groups) == "stretch"))


def against_negative_trends(start: Start, board: Board, weights: Floats) -> Floats:
    """Give what to add to the signal so that no member's later trend counts with a negative weight.

    That a member was off on the early rows is no reason to expect the opposite of its trend.
    """
    assert board.beyond is not None
    kept = np.maximum(weights, 0)
    change = start.of_weights(kept / kept.sum() - weights).astype(np.float64)
    change -= change[:, board.public.pool.rows].mean(axis=1, keepdims=True)
    periods = np.ceil(_PERIODS * board.beyond / (board.beyond.max() or 1)).astype(np.intp)
    counts = np.maximum(np.bincount(periods), 1)
    means = np.array([np.bincount(periods, each) / counts for each in change])
    return np.asarray(means[:, periods] * (periods > 0))
