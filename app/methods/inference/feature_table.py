"""A table's feature columns, wherever they are kept."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import polars as pl

from app.methods.arrays import Floats, Integers
from app.methods.features.encoding import as_floats


class FeatureTable(Protocol):
    def frame(self, names: Sequence[str]) -> pl.DataFrame:
        """Read some columns, in the types that `Rows.features` has."""

    def matrix(self, names: Sequence[str], head: int | None = None) -> Floats:
        """Read a fresh copy of some numeric columns, or of their first rows. A gap is NaN."""


@dataclass(frozen=True)
class InMemory:
    columns: pl.DataFrame

    def frame(self, names: Sequence[str]) -> pl.DataFrame:
        return pl.DataFrame(list(map(self.columns.get_column, names)))

    def matrix(self, names: Sequence[str], head: int | None = None) -> Floats:
        return as_floats(rows_of(self.frame(names), slice(head)), names)


def rows_of(frame: pl.DataFrame, rows: Integers | slice) -> pl.DataFrame:
    """Take rows column by column, since a frame would read a name such as `^a$` as a pattern."""
    return pl.DataFrame([column[rows] for column in frame.iter_columns()])
