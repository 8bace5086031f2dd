"""The labelled rows that a recipe learns from."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from app.methods.arrays import Floats, Integers, Mask
from app.methods.task import Task
from app.methods.validation.folds import (
    NEVER_HELD_OUT,
    Folds,
    Split,
    grouped,
    stratified,
    time_ordered,
)

_HOLD_OUT_ONE_IN = 5


@dataclass(frozen=True)
class Rows:
    features: pl.DataFrame
    """Numbers as Float64, dates as Datetime, and the rest as String."""
    targets: Floats
    """Values, or each class's index."""
    task: Task
    times: Floats | None = None
    groups: Integers | None = None
    weights: Floats | None = None
    horizon: float = 0
    """How far beyond the last of the `times` the test rows reach."""
    is_extra: Mask | None = None
    """Marks rows from another source, which are learnt from but never held out."""

    def __len__(self) -> int:
        return len(self.targets)

    def take(self, rows: Integers) -> Rows:
        return replace(
            self,
            features=self.features[rows] if self.features.width else self.features,
            targets=self.targets[rows],
            times=None if self.times is None else self.times[rows],
            groups=None if self.groups is None else self.groups[rows],
            weights=self.weights_of(rows),
            is_extra=None if self.is_extra is None else self.is_extra[rows],
        )

    @property
    def relative_weights(self) -> Floats | None:
        """Weights with a mean of 1, so that their unit does not change a fit's regularisation."""
        if self.weights is None or not self.weights.any():
            return None
        return self.weights / self.weights.mean()

    def weights_of(self, rows: Integers) -> Floats | None:
        return None if self.weights is None else self.weights[rows]

    @property
    def strata(self) -> Floats:
        return np.zeros(len(self)) if self.task.is_regression else self.targets

    def folds(self, count: int, repeats: int = 1, seed: int = 0) -> Folds:
        """Split by time if the rows have times, by group if they have groups, or else by strata."""
        own = self._own()
        if own.times is not None:
            return self.extended(Folds(time_ordered(own.times, count)[None], in_time_order=True))
        return self.extended(
            Folds(np.array([own._dealt(count, [seed, repeat]) for repeat in range(repeats)]))
        )

    def _own(self) -> Rows:
        if self.is_extra is None:
            return self
        return replace(self, features=pl.DataFrame()).take(np.flatnonzero(~self.is_extra))

    def extended(self, folds: Folds) -> Folds:
        """Add the extra rows to the others' folds, so that none is learnt from ahead of its time,
        or while its group is held out."""
        if (is_extra := self.is_extra) is None:
            return folds
        of_rows = np.full((folds.repeats, len(self)), NEVER_HELD_OUT)
        of_rows[:, ~is_extra] = folds.of_rows
        if (keys := self.groups if self.times is None else self.times) is not None:
            known, first = np.unique(keys[~is_extra], return_index=True)
            nearest = np.searchsorted(known, keys[is_extra]).clip(max=len(known) - 1)
            is_bound = folds.in_time_order | (known[nearest] == keys[is_extra])
            of_rows[:, is_extra] = np.where(
                is_bound, folds.of_rows[:, first[nearest]], NEVER_HELD_OUT
            )
        return Folds(of_rows, folds.in_time_order, is_extra)

    def _dealt(self, count: int, seed: list[int]) -> Integers:
        random = np.random.default_rng(seed)
        if self.groups is None:
            return stratified(self.targets, count, random, are_classes=not self.task.is_regression)
        return grouped(self.groups, self.strata, count, random)

    def inner_splits(self, count: int, seed: int) -> list[Split]:
        """Split these rows for tuning. They may be too few or too alike for their own order."""
        for rows in (self, replace(self, times=None, groups=None)):
            splits = rows.folds(count, seed=seed).splits()
            if all(len(split.train) >= len(self) / 4 for split in splits):
                break
        return splits

    def hold_out(self, seed: int) -> Split:
        """A fifth of the rows: the latest, if they have times."""
        if (times := self._own().times) is not None:
            latest = time_ordered(times, 1, 1 - 1 / _HOLD_OUT_ONE_IN)
            (split,) = self.extended(Folds(latest[None], in_time_order=True)).splits()
            if len(split.train) >= len(self) / 2:
                return split
        return replace(self, times=None).inner_splits(_HOLD_OUT_ONE_IN, seed)[0]
