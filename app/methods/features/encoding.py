"""Encoders: each is learnt from training rows, and turns any rows into a block of columns."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol, Self

import numpy as np
import polars as pl

from app.methods.arrays import Floats, Integers, Mask, Singles
from app.methods.features.survey import RARE, Survey
from app.methods.outliers import Fences, far_out
from app.methods.validation.rows import Rows

LARGEST = 1e15


class Encoder(Protocol):
    @property
    def names(self) -> list[str]: ...

    def encode(self, features: pl.DataFrame) -> Singles: ...


@dataclass(frozen=True)
class Encoders:
    """Several side by side, of whose columns some are kept."""

    parts: Sequence[Encoder]
    kept: Integers

    @classmethod
    def learn(cls, parts: Sequence[Encoder], features: pl.DataFrame) -> tuple[Self, Singles]:
        """Keep the columns that vary and repeat no other, and give the rows' matrix too."""
        matrix = _side_by_side(parts, features)
        first: dict[int, int] = {}
        for index, column in enumerate(matrix.T):
            if (column.view(np.uint32) != column[:1].view(np.uint32)).any():
                twin = first.setdefault(hash(column.tobytes()), index)
                if not np.array_equal(matrix[:, twin], column, equal_nan=True):
                    first[-index] = index
        kept = np.array(sorted(first.values()), dtype=np.int64)
        return cls(parts, kept), matrix.T[kept].T

    @property
    def names(self) -> list[str]:
        names = [name for part in self.parts for name in part.names]
        return [names[index] for index in self.kept]

    def encode(self, features: pl.DataFrame) -> Singles:
        return _side_by_side(self.parts, features).T[self.kept].T


def _side_by_side(parts: Sequence[Encoder], features: pl.DataFrame) -> Singles:
    """Each column is contiguous, which is how trees read them."""
    matrix = np.empty((features.height, sum(len(part.names) for part in parts)), np.float32, "F")
    start = 0
    for part in parts:
        if width := len(part.names):
            matrix[:, start : start + width] = part.encode(features)
        start += width
    return matrix


def as_floats(features: pl.DataFrame, columns: Sequence[str]) -> Floats:
    """Make a matrix, with NaN for a gap and microseconds for a date."""
    if not columns:
        return np.zeros((features.height, 0))
    chosen = pl.DataFrame([features.get_column(name) for name in columns])
    return chosen.cast(pl.Float64).to_numpy(order="fortran", writable=True)


@dataclass(frozen=True)
class Scale:
    """Centres and scales values robustly, so that single precision keeps them apart."""

    centre: Floats
    spread: Floats
    mean: Floats
    fences: list[Fences]
    """The values beyond them have no say in the centre, the spread or the mean."""

    @classmethod
    def learn(cls, values: Floats, trusted: Mask | None) -> Self:
        centre, spread, mean = np.zeros((3, values.shape[1]))
        fences = [Fences.learn(column, trusted) for column in values.T]
        for index, column in enumerate(values.T):
            known = np.sort(column[~np.isnan(column) & ~fences[index].exclude(column)])
            if len(known):
                low, centre[index], high = known[np.arange(1, 4) * len(known) // 4]
                spread[index], mean[index] = high - low or known[-1] - known[0], known.mean()
        return cls(centre, np.where(spread > 0, spread, 1), mean, fences)

    def far_out(self, values: Floats) -> Mask:
        far = np.zeros_like(values, dtype=bool)
        for index, fences in enumerate(self.fences):
            far[:, index] = fences.exclude(values[:, index])
        return far

    def apply(self, values: Floats, *, fill: bool) -> Singles:
        if fill:
            values = np.where(np.isnan(values), self.mean, values)
        return np.clip((values - self.centre) / self.spread, -LARGEST, LARGEST).astype(np.float32)


@dataclass(frozen=True)
class Numbers:
    """Numbers or dates, with the mean in their gaps and an indicator of each column's gaps."""

    columns: list[str]
    scale: Scale
    with_gaps: Integers

    @classmethod
    def learn(cls, features: pl.DataFrame, columns: list[str], trusted: Mask | None = None) -> Self:
        """No value of the `trusted` rows counts as far out."""
        values = as_floats(features, columns)
        with_gaps = np.flatnonzero(np.isnan(values).any(axis=0))
        return cls(columns, Scale.learn(values, trusted), with_gaps)

    @property
    def names(self) -> list[str]:
        return [*self.columns, *(f"{self.columns[at]} is missing" for at in self.with_gaps)]

    def encode(self, features: pl.DataFrame) -> Singles:
        return self.encode_values(as_floats(features, self.columns))

    def encode_values(self, values: Floats) -> Singles:
        return np.hstack([self.scale.apply(values, fill=True), np.isnan(values[:, self.with_gaps])])


@dataclass(frozen=True)
class Inliers:
    """Numbers for a linear model, with the mean in place of each far-out value.

    A tree needs no such care, since it sees only the values' order.
    """

    numbers: Numbers
    flagged: Integers
    """The columns with enough far-out values to learn what an indicator of them is worth."""

    @classmethod
    def learn(cls, rows: Rows, columns: list[str]) -> Self:
        # A row whose target is far out too is truly extreme, and only its features can explain it.
        trusted = far_out(rows.targets) if rows.task.is_regression else None
        numbers = Numbers.learn(rows.features, columns, trusted)
        far = numbers.scale.far_out(as_floats(rows.features, columns))
        return cls(numbers, np.flatnonzero(far.sum(axis=0) >= RARE))

    @property
    def names(self) -> list[str]:
        columns = self.numbers.columns
        return [*self.numbers.names, *(f"{columns[at]} is far out" for at in self.flagged)]

    def encode(self, features: pl.DataFrame) -> Singles:
        values, scale = as_floats(features, self.numbers.columns), self.numbers.scale
        far = scale.far_out(values)
        inliers = self.numbers.encode_values(np.where(far, scale.mean, values))
        return np.hstack([inliers, far[:, self.flagged]])


@dataclass(frozen=True)
class Calendar:
    """A date's month and quarter as indicators, and its place in the week, month and day."""

    column: str

    @property
    def names(self) -> list[str]:
        parts = [
            *(f"month={month}" for month in range(1, 13)),
            *(f"quarter={quarter}" for quarter in range(1, 5)),
            *("weekday", "day of month", "day of year", "hour"),
        ]
        return [f"{self.column} {part}" for part in parts]

    def encode(self, features: pl.DataFrame) -> Singles:
        date = features.get_column(self.column).dt
        month, quarter, *others = (
            part.fill_null(0).to_numpy()
            for part in (
                *(date.month(), date.quarter()),
                *(date.weekday(), date.day(), date.ordinal_day(), date.hour()),
            )
        )
        indicators = np.equal.outer(month, range(1, 13)), np.equal.outer(quarter, range(1, 5))
        return np.column_stack([*indicators, *others]).astype(np.float32)


@dataclass(frozen=True)
class Lengths:
    columns: list[str]

    @property
    def names(self) -> list[str]:
        return [f"length of {name}" for name in self.columns]

    def encode(self, features: pl.DataFrame) -> Singles:
        lengths = [features.get_column(name).str.len_chars().fill_null(0) for name in self.columns]
        return np.column_stack(lengths).astype(np.float32)


@dataclass(frozen=True)
class Totals:
    """A family of numbers as one: how many are there, and their sum, mean, least and most."""

    family: str
    columns: list[str]

    @property
    def names(self) -> list[str]:
        return [f"{total} of {self.family}" for total in ("count", "sum", "mean", "min", "max")]

    def encode(self, features: pl.DataFrame) -> Singles:
        values = as_floats(features, self.columns)
        count, total = (~np.isnan(values)).sum(axis=1), np.nansum(values, axis=1)
        extremes = (np.fmin.reduce(values, axis=1), np.fmax.reduce(values, axis=1))
        totals = np.column_stack([count, total, total / np.maximum(count, 1), *extremes])
        return np.asarray(np.clip(np.nan_to_num(totals), -LARGEST, LARGEST), dtype=np.float32)


def family_totals(found: Survey) -> list[Totals]:
    numbers = set(found.numbers)
    return [Totals(name, each) for name, each in found.families.items() if numbers & set(each)]
