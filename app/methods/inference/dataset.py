"""A competition's features and training targets."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, Self

import numpy as np
import polars as pl

from app.methods.arrays import Floats, Integers
from app.methods.features.encoding import as_floats
from app.methods.inference.linear.design import Design
from app.methods.inference.timeline import Timeline, find_timeline
from app.methods.probing.features import Features

ColumnKind = Literal["number", "text", "date"]
ReadColumns = Callable[[Sequence[str]], pl.DataFrame]


@dataclass(frozen=True)
class Dataset:
    """Columns are read when they are needed, in the types that `Rows.features` has."""

    targets: Floats
    """Values or classes' positions. With several targets, each has a column."""
    test_rows: int
    kinds: Mapping[str, ColumnKind]
    train_columns: ReadColumns
    test_columns: ReadColumns
    groups: Integers | None = None
    """Training rows that validation must keep together."""

    @classmethod
    def of(cls, train: Floats, targets: Floats, test: Floats) -> Self:
        """Make one from matrices, whose columns are named by their positions."""

        def reader(matrix: Floats) -> ReadColumns:
            return lambda names: pl.DataFrame(
                [
                    pl.Series(name, matrix[:, int(name)], pl.Float64, nan_to_null=True)
                    for name in names
                ]
            )

        kinds: dict[str, ColumnKind] = dict.fromkeys(map(str, range(test.shape[1])), "number")
        return cls(targets, len(test), kinds, reader(train), reader(test))

    @classmethod
    def of_frames(cls, train: pl.DataFrame, targets: Floats, test: pl.DataFrame) -> Self:
        def reader(frame: pl.DataFrame) -> ReadColumns:
            return lambda names: pl.DataFrame(list(map(frame.get_column, names)))

        kinds: dict[str, ColumnKind] = {
            name: "number" if kind.is_numeric() else "date" if kind.is_temporal() else "text"
            for name, kind in test.schema.items()
        }
        return cls(targets, test.height, kinds, reader(train), reader(test))

    def of_kind(self, *wanted: ColumnKind) -> list[str]:
        return [name for name, kind in self.kinds.items() if kind in wanted]

    @cached_property
    def names(self) -> list[str]:
        """Those of the numeric features."""
        return self.of_kind("number")

    def numbers(self, names: Sequence[str]) -> tuple[Floats, Floats]:
        """Read fresh copies of some numeric features: the training rows and the test rows."""
        return as_floats(self.train_columns(names), names), as_floats(
            self.test_columns(names), names
        )

    @cached_property
    def features(self) -> Features:
        return Features.prepare(*self.numbers(self.names))

    @cached_property
    def design(self) -> Design:
        return Design.of(self)

    @cached_property
    def timeline(self) -> Timeline | None:
        return find_timeline(self.train_columns(self.of_kind("date", "number")), self.test_columns)

    @property
    def test_is_later(self) -> bool:
        return self.timeline is not None and self.timeline.is_later

    @property
    def by_target(self) -> list[Floats]:
        return list(np.reshape(self.targets, (len(self.targets), -1)).T)
