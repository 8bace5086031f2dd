"""Splitting rows into folds, and the bootstrap.

A split depends on the rows and the seed alone, so the models of a competition share their folds.
"""

import heapq
from dataclasses import dataclass

import numpy as np

from app.methods.arrays import Floats, Integers, Mask

NEVER_HELD_OUT = -1

_PAST_SHARE = 0.5
_LEAST_PAST_SHARE = 0.1


@dataclass(frozen=True)
class Split:
    train: Integers
    held_out: Integers


@dataclass(frozen=True)
class Folds:
    """Repeats by rows: the fold that holds each row out."""

    of_rows: Integers
    in_time_order: bool = False
    """Each fold is then predicted from the earlier rows alone."""
    is_extra: Mask | None = None
    """Such a row is never held out. Its fold says only which models must not learn from it."""

    def splits(self, repeat: int = 0) -> list[Split]:
        folds = self.of_rows[repeat]
        held_out = (
            folds if self.is_extra is None else np.where(self.is_extra, NEVER_HELD_OUT, folds)
        )
        return [
            Split(
                np.flatnonzero(folds < fold if self.in_time_order else folds != fold),
                np.flatnonzero(held_out == fold),
            )
            for fold in np.unique(held_out[held_out != NEVER_HELD_OUT])
        ]

    @property
    def count(self) -> int:
        """Count the folds in all the repeats."""
        return self.repeats * (int(self.of_rows.max()) + 1)

    @property
    def repeats(self) -> int:
        return len(self.of_rows)


def stratified(
    strata: Floats, count: int, random: np.random.Generator, *, are_classes: bool = False
) -> Integers:
    """Rows are dealt out in order of class or value, so every fold gets its share of each."""
    shuffled = random.permutation(len(strata))
    order = shuffled[np.argsort(strata[shuffled], kind="stable")]
    if not are_classes and len(np.unique(strata)) > len(strata) / count:
        # Distinct values have one order. Shuffling within each hand lets repeats differ.
        order = order[np.argsort(np.arange(len(order)) // count + random.random(len(order)))]
    folds = np.empty(len(strata), dtype=np.int64)
    folds[order] = np.arange(len(strata)) % count
    return folds


def grouped(groups: Integers, strata: Floats, count: int, random: np.random.Generator) -> Integers:
    """A group stays whole. The largest go first, each to the fold with fewest rows of its kind."""
    _, group_of, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    rare = strata == _rarest(strata)
    has_rare = np.bincount(group_of, rare) > 0
    shuffled = random.permutation(len(sizes))
    order = shuffled[np.lexsort((-sizes[shuffled], ~has_rare[shuffled]))]
    lightest, fold_of = [(0, fold) for fold in range(count)], np.empty(len(sizes), dtype=np.int64)
    for group, size in zip(order.tolist(), sizes[order].tolist(), strict=True):
        load, fold_of[group] = lightest[0]
        heapq.heapreplace(lightest, (load + size, int(fold_of[group])))
    return fold_of[group_of]


def _rarest(strata: Floats) -> float:
    values, counts = np.unique(strata, return_counts=True)
    return float(values[counts.argmin()])


def time_ordered(times: Floats, count: int, past_share: float = _PAST_SHARE) -> Integers:
    """The later rows in consecutive folds. Rows of one moment stay together.

    >>> time_ordered(np.array([1, 2, 3, 4, 5, 5, 5, 6]), 2)
    array([-1, -1, -1, -1,  0,  0,  0,  0])
    """
    ordered = np.sort(times)
    starts = ordered[(np.linspace(past_share, 1, count + 1)[:-1] * len(times)).astype(np.intp)]
    # Many rows of one early moment must not leave the first fold with no past to learn from.
    later = ordered[ordered > ordered[int(_LEAST_PAST_SHARE * len(times))]]
    starts = np.unique(np.maximum(starts, later[0] if len(later) else ordered[-1]))
    return np.searchsorted(starts, times, side="right").astype(np.int64) - 1


def bootstrap(
    weights: Floats,
    strata: Floats,
    groups: Integers | None,
    count: int,
    random: np.random.Generator,
) -> Floats:
    """Resamples by rows: how often each row is drawn from rows that count `weights` times.

    Groups are drawn whole. Otherwise each stratum keeps its size.
    """
    if groups is not None:
        _, first, group_of = np.unique(groups, return_index=True, return_inverse=True)
        return bootstrap(weights[first], np.zeros(len(first)), None, count, random)[:, group_of]
    drawn = np.zeros((count, len(weights)))
    for stratum in np.unique(strata[weights > 0]):
        rows = np.flatnonzero(strata == stratum)
        total = weights[rows].sum()
        drawn[:, rows] = random.multinomial(round(total), weights[rows] / total, count)
    return drawn
