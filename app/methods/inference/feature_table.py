"""A table's feature columns, wherever they are kept."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import polars as pl

from app.methods.arrays import Floats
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
        return as_floats(self.columns[:head], names)
