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
    return shown + width / 2 * (rounding == "truncate"), width


def shown_score(score: float, decimals: int, rounding: Rounding) -> float:
    """Exact decimal arithmetic: in binary, 0.009 * 1e5 falls just short of 900.

    >>> shown_score(0.009, 5, "truncate"), shown_score(0.8765, 3, "round")
    (0.009, 0.877)
    """
    scale: int = 10**decimals
    # The guard digits absorb the rounding error of the sum that made the score.
    units = round(Fraction(repr(float(score))) * scale, _GUARD_DIGITS)
    if rounding == "round":
        units += Fraction(1, 2)
    return math.floor(units) / scale
