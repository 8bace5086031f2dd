"""Training rows with their features encoded, which every trial and fold shares."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import polars as pl

from app.methods.arrays import Integers
from app.methods.features.survey import Survey
from app.methods.features.table import Encoded, TableEncoder
from app.methods.validation.rows import Rows


@dataclass(frozen=True)
class EncodedRows:
    encoder: TableEncoder
    encoded: Encoded
    rows: Rows
    """Without their features."""

    @classmethod
    def of(cls, rows: Rows, survey: Callable[[pl.DataFrame], Survey], whole: list[str]) -> Self:
        encoder, encoded = TableEncoder.learn(rows.features, survey, whole)
        return cls(encoder, encoded, replace(rows, features=pl.DataFrame()))

    def take(self, rows: Integers) -> EncodedRows:
        return EncodedRows(self.encoder, self.encoded.take(rows), self.rows.take(rows))

    @property
    def width(self) -> int:
        return len(self.encoded.numbers.T) + len(self.encoded.codes)
