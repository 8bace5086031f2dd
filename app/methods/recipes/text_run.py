"""Fitting the text ensemble's members to the folds, and to all the rows."""

from dataclasses import dataclass

import numpy as np

from app.methods.arrays import Floats, Integers, Progress
from app.methods.effort import in_parallel
from app.methods.ensembling.stacking import (
    linear_loss,
)
from app.methods.features.text.documents import Blocks, take
from app.methods.recipes.text_members import (
    Fitted,
    Member,
)
from app.methods.validation.cross import is_predicted
from app.methods.validation.folds import Split
from app.methods.validation.rows import Rows

_STALE_SHARE = 0.7


@dataclass(frozen=True)
class Run:
    rows: Rows
    blocks: Blocks
    members: dict[str, Member]
    splits: list[Split]
    order: Integers
    seed: int

    def _blocks(self, member: Member, rows: Integers) -> Blocks:
        return take(self.blocks, [key for key in self.blocks if key[0] in member.kinds], rows)

    def _fit(self, member: Member, rows: Integers) -> Fitted:
        return member.fit(
            self._blocks(member, rows), self.rows.targets[rows], self.rows.task, self.seed
        )

    def hold_out(self, progress: Progress) -> tuple[Floats, list[Fitted]]:
        """Members by rows by classes, and each member as it was fitted to the last fold."""
        members = list(self.members.values())
        held_out = np.full((len(members), len(self.rows), self.rows.task.width), np.nan)

        def one(pair: tuple[int, Split]) -> Fitted | None:
            at, split = pair
            fitted = self._fit(members[at], split.train)
            held_out[at, split.held_out] = fitted.predict(self._blocks(members[at], split.held_out))
            return fitted if split is self.splits[-1] else None

        pairs = [(at, split) for at in range(len(members)) for split in self.splits]
        return held_out, list(filter(None, in_parallel(one, pairs, progress)))

    def stacker_splits(self) -> list[Split]:
        """Split with the training rows in order. A lone fold is halved, to judge the stacker."""
        splits = self.splits
        if len(splits) == 1:
            first, second = np.array_split(self._in_order(splits[0].held_out), 2)
            splits = [Split(first, second)] + [Split(second, first)] * (self.rows.times is None)
        return [Split(self._in_order(split.train), split.held_out) for split in splits]

    def _in_order(self, rows: Integers) -> Integers:
        return self.order[np.isin(self.order, rows)]

    def refit(
        self, kept: list[int], held_out: Floats, last_fits: list[Fitted], progress: Progress
    ) -> list[tuple[Fitted, bool]]:
        """A member is fitted to all the rows only if it does worse with fewer than the folds'."""
        members, task, targets = list(self.members.values()), self.rows.task, self.rows.targets
        earlier = self._in_order(self.splits[0].train)
        earlier = np.sort(earlier[: max(round(_STALE_SHARE * len(earlier)), 2)])
        judged = np.setdiff1d(np.flatnonzero(is_predicted(held_out[0])), earlier)

        def one(at: int) -> tuple[Fitted, bool]:
            stale = self._fit(members[at], earlier).predict(self._blocks(members[at], judged))
            before, after = (
                linear_loss(each[None], targets[judged], task)
                for each in (stale, held_out[at, judged])
            )
            if after >= before:
                return last_fits[at], False
            return self._fit(members[at], np.arange(len(targets))), True

        return in_parallel(one, kept, progress)
