"""Judging a way of combining members on rows that it was not fitted to."""

from collections.abc import Callable, Sequence
from typing import Protocol

from app.methods.arrays import Floats, Integers
from app.methods.validation.cross import is_predicted
from app.methods.validation.folds import Split


class Combiner(Protocol):
    def combine(self, members: Floats) -> Floats:
        """Combine an array of members by rows by classes."""


def cross_combine(
    fit: Callable[[Integers], Combiner], members: Floats, splits: Sequence[Split]
) -> Floats:
    """`fit` learns from some rows. A fold with no others to learn from gets the mean."""
    combined: Floats = members.mean(axis=0)
    known = is_predicted(combined)
    for split in splits:
        train, held_out = (rows[known[rows]] for rows in (split.train, split.held_out))
        if len(train) and len(held_out):
            combined[held_out] = fit(train).combine(members[:, held_out])
    return combined
