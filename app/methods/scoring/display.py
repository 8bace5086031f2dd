"""Cutting a score to the decimals that a board shows."""

import math
from fractions import Fraction
from typing import Literal

Rounding = Literal["truncate", "round"]

_GUARD_DIGITS = 8


def score_interval(shown: float, decimals: int, rounding: str) -> tuple[float, float]:
    """The centre and the width of the scores that a board would show as this one.

    >>> score_interval(0.5, 1, "truncate")
    (0.55, 0.1)
    """
    width = 10.0**-decimals
    if rounding != "truncate":
        return shown, width
    return shown + math.copysign(width / 2, shown), width


def shown_score(score: float, decimals: int, rounding: Rounding) -> float:
    """Exact decimal arithmetic: in binary, 0.009 * 1e5 falls just short of 900.

    >>> shown_score(0.009, 5, "truncate"), shown_score(0.8765, 3, "round")
    (0.009, 0.877)
    >>> shown_score(-0.129, 2, "truncate"), shown_score(-0.001, 2, "truncate")
    (-0.12, 0.0)
    """
    scale: int = 10**decimals
    # The guard digits absorb the rounding error of the sum that made the score.
    units = round(Fraction(repr(abs(float(score)))) * scale, _GUARD_DIGITS)
    if rounding == "round":
        units += Fraction(1, 2)
    # A negative score loses its digits as a positive one does, and so moves towards zero.
    return math.copysign(math.floor(units) / scale, score) + 0.0
