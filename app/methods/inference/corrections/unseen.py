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
