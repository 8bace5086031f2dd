"""A competition's features and training targets."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, Self

import numpy as np
import polars as pl

from app.methods.arrays import Floats, Integers
from app.methods.inference.feature_table import FeatureTable, InMemory
from app.methods.inference.linear.design import Design
from app.methods.inference.timeline import Timeline, find_timeline
from app.methods.probing.features import Features

ColumnKind = Literal["number", "text", "date"]


@dataclass(frozen=True)
class Dataset:
    """Columns are read when they are needed."""

    targets: Floats
    """Values or classes' positions. With several targets, each has a column."""
    test_rows: int
    kinds: Mapping[str, ColumnKind]
    train: FeatureTable
    test: FeatureTable
    groups: Integers | None = None
    """Training rows that validation must keep together."""

    @classmethod
    def of(cls, train: Floats, targets: Floats, test: Floats) -> Self:
        """Make one from matrices, whose columns are named by their positions."""
        names = list(map(str, range(test.shape[1])))
        frames = (
            pl.DataFrame(each, names, orient="row").cast(pl.Float64).fill_nan(None)
            for each in (train, test)
        )
        return cls.of_frames(next(frames), targets, next(frames))

    @classmethod
    def of_frames(cls, train: pl.DataFrame, targets: Floats, test: pl.DataFrame) -> Self:
        kinds: dict[str, ColumnKind] = {
            name: "number" if kind.is_numeric() else "date" if kind.is_temporal() else "text"
            for name, kind in test.schema.items()
        }
        return cls(targets, test.height, kinds, InMemory(train), InMemory(test))

    def of_kind(self, *wanted: ColumnKind) -> list[str]:
        return [name for name, kind in self.kinds.items() if kind in wanted]

    @cached_property
    def names(self) -> list[str]:
        """Those of the numeric features."""
        return self.of_kind("number")

    def numbers(self, names: Sequence[str]) -> tuple[Floats, Floats]:
        """Read fresh copies of some numeric features: the training rows and the test rows."""
        return self.train.matrix(names), self.test.matrix(names)

    @cached_property
    def features(self) -> Features:
        return Features.prepare(*self.numbers(self.names))

    @cached_property
    def design(self) -> Design:
        return Design.of(self)

    @cached_property
    def timeline(self) -> Timeline | None:
        return find_timeline(self.of_kind("date"), self.names, self.train, self.test)

    @property
    def test_is_later(self) -> bool:
        return self.timeline is not None and self.timeline.is_later

    @property
    def by_target(self) -> list[Floats]:
        return list(np.reshape(self.targets, (len(self.targets), -1)).T)
