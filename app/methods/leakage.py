"""Telling whether a column repeats a hidden one, however it is named or spelt.

Each test gives its evidence: minus the logarithm of the chance that an unrelated column with the
same values would agree as well. It is zero if the two do not agree.
"""

import math
from collections.abc import Iterable

import numpy as np

from app.methods.arrays import Floats, Integers

_STRAY_SHARE = 0.05
"""A copy may differ in a few rows, as when one of the two was corrected later."""
_LONGEST_CYCLE = 12
_MOSTLY = 0.9
_ROUNDING = 0.01


def _log_orderings(counts: Iterable[int]) -> float:
    """The logarithm of the number of ways to arrange values that occur so many times."""
    counts = list(counts)
    return math.lgamma(sum(counts) + 1) - sum(math.lgamma(count + 1) for count in counts)


def _evidence(hidden: Floats | Integers, strays: int) -> float:
    counts = np.unique(hidden, return_counts=True)[1]
    # Any constant column agrees with the commonest value, so only the other rows count.
    if not len(hidden) or strays > _STRAY_SHARE * (len(hidden) - counts.max()):
        return 0.0
    return _log_orderings(counts.tolist())


def same_classes(column: Integers, hidden: Integers) -> float:
    """The evidence that each value of the column stands for one class, and the reverse.

    >>> round(same_classes(np.array([7, 3, 7, 3]), np.array([0, 1, 0, 1])), 2)  # One in three.
    1.1
    """
    pairs, counts = np.unique(column * (hidden.max(initial=0) + 1) + hidden, return_counts=True)
    values, classes = np.divmod(pairs[np.argsort(-counts)], hidden.max(initial=0) + 1)
    commonest_of_both = np.intersect1d(
        np.unique(values, return_index=True)[1], np.unique(classes, return_index=True)[1]
    )
    strays = len(hidden) - int(np.sort(counts)[::-1][commonest_of_both].sum())
    # Any naming of the classes would have counted as a match.
    return max(_evidence(hidden, strays) - math.lgamma(len(commonest_of_both) + 1), 0.0)


def same_values(column: Floats, hidden: Floats) -> float:
    """The evidence that the column is the hidden one, or a rising or falling function of it."""
    if len(hidden) < 2:
        return 0.0
    distinct = np.unique(hidden)
    spread = np.median(np.abs(distinct - np.median(distinct)))
    strays = np.count_nonzero(np.abs(column - hidden) > _ROUNDING * spread)
    if evidence := _evidence(hidden, int(strays)):
        return evidence
    # In a table that is sorted by its target, any row number rises with it. And a rare flag may
    # honestly mark just the highest targets.
    is_sorted = (np.diff(hidden) >= 0).all() or (np.diff(hidden) <= 0).all()
    counts = np.unique(column, return_counts=True)[1]
    if is_sorted or counts.max() > _MOSTLY * len(column):
        return 0.0
    order = np.argsort(hidden)
    steps, is_tied = np.diff(column[order]), np.diff(hidden[order]) == 0
    breaks = min(
        np.count_nonzero((sign * steps < 0) | (is_tied & (steps != 0))) for sign in (1, -1)
    )
    return _log_orderings(counts.tolist()) if breaks <= _STRAY_SHARE * (len(counts) - 1) else 0.0


def is_patterned(values: Floats) -> bool:
    """Whether values go in runs, steps or short cycles, so that two such columns agree by design.

    >>> is_patterned(np.arange(40) % 3), is_patterned(np.random.default_rng(0).integers(3, size=40))
    (True, False)
    """
    steps = np.diff(values)
    periods = range(1, min(_LONGEST_CYCLE, len(steps) - 1) + 1)
    return any(np.isclose(steps[lag:], steps[:-lag]).mean() > _MOSTLY for lag in periods)
