"""The one rule for which of a column's values are far out, as a code such as -9999 is.

A count of deviations would also catch the honest end of a long tail, and every 1 of a rare flag.
So the rule looks for a wide empty stretch between the bulk of the column and a few other values.

Feature probes are computed anew on each download. A change to the rule would change their bytes,
so it needs a new field in `ProbeScale`.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from app.methods.arrays import Floats, Mask

_NEGATIVE_CODES = tuple(1.0 - 10**digits for digits in range(2, 10))
_POSITIVE_CODES = tuple(10**digits - 1.0 for digits in range(3, 10))
_BULK_SHARE = 0.75
_MOST_CODES = 4
_ENOUGH_ROWS = 100

# A leap is the ratio of two neighbouring values' distances from the median.
_LEAST_LEAP = 3
_LEAST_LONE_LEAP = 8
"""It lets a trend go on for three and a half times the span that was seen."""
_LEAP_FROM_A_FLAG = 64
"""Beside a column of 0 and 1, the code 99 is far out, and a count of 10 is not."""
_LEAP_TO_A_POPULATION = 1000


@dataclass(frozen=True)
class Fences:
    """The limits beyond which a value is far out, in the column itself or in new rows."""

    low: float = -math.inf
    high: float = math.inf
    codes: tuple[float, ...] = ()
    """Those of the usual codes that are foreign to the column, even if they lie near it."""

    @classmethod
    def learn(cls, column: Floats, trusted: Mask | None = None) -> Self:
        """Go outwards from the median, and end the bulk at the first leap that is too long.

        The bulk takes in the `trusted` rows, however far out they lie.
        """
        codes = _foreign_codes(column, trusted)
        finite = np.isfinite(column) & ~_is_among(column, codes)
        known = np.sort(column[finite])
        if not len(known) or known[0] == known[-1]:
            return cls()
        median = float(known[len(known) // 2])
        reach = 0 if trusted is None else np.abs(column[trusted & finite] - median).max(initial=0)
        bulk, nearest_beyond = _find_bulk(known - median, reach)
        below, above = (
            min(bulk.edge * bulk.longest_leap(side), (bulk.edge + nearest_beyond) / 2)
            for side in (bulk.below, bulk.above)
        )
        return cls(median - below, median + above, codes)

    def exclude(self, values: Floats) -> Mask:
        """Which values are far out. A missing or infinite one is a gap, and is not."""
        beyond = (values < self.low) | (values > self.high) | _is_among(values, self.codes)
        return beyond & np.isfinite(values)


def _is_among(values: Floats, codes: tuple[float, ...]) -> Mask:
    """Compare only the few values that could be codes, since whole columns pass through here."""
    found: Mask = (values <= max(_NEGATIVE_CODES)) | (values >= min(_POSITIVE_CODES))
    found[found] = np.isin(values[found], codes)
    return found


def _foreign_codes(column: Floats, trusted: Mask | None) -> tuple[float, ...]:
    """The runs of nines that have the wrong sign, or lie half the column's range outside it."""
    is_code = _is_among(column, (*_NEGATIVE_CODES, *_POSITIVE_CODES))
    others = column[np.isfinite(column) & (~is_code if trusted is None else ~is_code | trusted)]
    if not len(others):
        return ()
    lowest, highest = float(others.min()), float(others.max())
    margin = (highest - lowest) / 2
    below = (code for code in _NEGATIVE_CODES if lowest >= 0 or code < lowest - margin)
    return *below, *(code for code in _POSITIVE_CODES if code > highest + margin)


def far_out(column: Floats) -> Mask:
    return Fences.learn(column).exclude(column)


@dataclass(frozen=True)
class _Bulk:
    distances: Floats
    """From the median, in order, and without the zeros."""
    below: float
    above: float
    """The greatest distance on each side."""

    @classmethod
    def of(cls, offsets: Floats, distances: Floats) -> Self:
        edge = distances[-1]
        first, end = np.searchsorted(offsets, -edge), np.searchsorted(offsets, edge, "right")
        return cls(distances, -float(offsets[first]), float(offsets[end - 1]))

    @property
    def edge(self) -> float:
        return max(self.below, self.above)

    @cached_property
    def variety(self) -> int:
        return _distinct(self.distances)

    def longest_leap(self, side: float, repeats: int = 1) -> float:
        """How many times further out than the edge the next value may honestly lie on one side.

        A long tail thins out in long leaps, but it does not land on the same value again and again.
        A bulk of few rows, or of few distinct values, says little about where the next will be.
        """
        rows = len(self.distances)
        tail = side / float(self.distances[rows // 2])
        lone = max(_LEAST_LONE_LEAP, tail) * math.sqrt(max(_ENOUGH_ROWS / rows, 1))
        return max(_LEAST_LEAP, lone / repeats, _LEAP_FROM_A_FLAG / self.variety)

    def ends_before(self, rest: Floats, side: float) -> bool:
        """Whether the other distances are far out, when the nearest is on this side."""
        # In a column of mostly zeros, the variety of the other values is the feature itself.
        if _distinct(rest) > max(self.variety, _MOST_CODES):
            return False
        leap = float(rest[0]) / self.edge
        # Many different values close together are measurements of another kind of row, not codes.
        if _distinct(rest[rest / _LEAST_LEAP <= rest[0]]) > _MOST_CODES:
            return leap > max(_LEAP_TO_A_POPULATION, self.longest_leap(side))
        return leap > self.longest_leap(side, repeats=int(np.count_nonzero(rest == rest[0])))


def _find_bulk(offsets: Floats, least_reach: float) -> tuple[_Bulk, float]:
    """Find the bulk, and the next distance beyond it, from the ordered offsets from the median."""
    distances = np.sort(np.abs(offsets))
    ties, reached = np.searchsorted(distances, [0, least_reach], "right").tolist()
    least = max(math.ceil(_BULK_SHARE * len(distances)), ties + 1, reached)
    for end in least + np.flatnonzero(distances[least:] / _LEAST_LEAP > distances[least - 1 : -1]):
        bulk, rest = _Bulk.of(offsets, distances[ties:end]), distances[end:]
        if bulk.ends_before(rest, bulk.above if rest[0] in offsets else bulk.below):
            return bulk, float(rest[0])
    return _Bulk.of(offsets, distances[ties:]), math.inf


def _distinct(ordered: Floats) -> int:
    return 1 + int(np.count_nonzero(ordered[1:] != ordered[:-1]))
