"""The moments of "distinct X per Y" for each entity, such as addresses per auction.

This is most of the work, so it is done by sorting whole numbers in NumPy, which takes a seventh of
the time of Polars's hash tables. One sort serves both X per Y and Y per X.
"""

from dataclasses import dataclass
from itertools import combinations
from typing import Self

import numpy as np
import polars as pl

from app.methods.arrays import Floats, Integers
from app.methods.features.events.clock import HOUR
from app.methods.features.events.log import ENTITY, TIME, Log

_MOMENTS = ("mean", "spread", "skewness", "kurtosis")
_ODD_CONSTANT = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True)
class Cells:
    """A cell is one entity's use of one value. They are numbered from 1, and 0 stands for a gap."""

    name: str
    of_rows: Integers
    owners: Integers

    @classmethod
    def of(cls, name: str, values: pl.Series, entities: Integers) -> Self:
        rows = np.flatnonzero(values.is_not_null())
        keys = values.drop_nulls().to_numpy() + _ODD_CONSTANT * entities[rows].astype(np.uint64)
        order = np.argsort(keys)
        keys, rows = keys[order], rows[order]
        is_new = np.r_[True, keys[1:] != keys[:-1]][: len(keys)]
        of_rows = np.zeros(len(values), dtype=np.int64)
        of_rows[rows] = is_new.cumsum()
        return cls(name, of_rows, entities[rows[is_new]])

    def count(self, cells: Integers) -> Integers:
        return np.bincount(cells, minlength=len(self.owners) + 1)[1:].astype(np.int64)


def pair_features(piece: pl.DataFrame, log: Log) -> pl.DataFrame:
    present = piece[ENTITY].unique().sort()
    entities = np.searchsorted(present.to_numpy(), piece[ENTITY].to_numpy()).astype(np.int64)
    hours = Cells.of("clock hour", (piece[TIME] // HOUR).hash(), entities)
    dimensions = [
        *(Cells.of(each.name, piece[each.key], entities) for each in log.dimensions),
        hours,
    ]
    columns: dict[str, pl.Series | Floats] = {ENTITY: present}

    def add(what: str, per: Cells, cells: Integers) -> None:
        found = moments(per.count(cells), per.owners, len(present))
        columns.update(
            {
                f"{moment} of {what} per {per.name}": each
                for moment, each in zip(_MOMENTS, found, strict=True)
            }
        )

    for per in dimensions:
        add("events", per, per.of_rows)
    for one, other in combinations(dimensions, 2):
        pairs = np.sort(one.of_rows << 32 | other.of_rows)
        pairs = pairs[np.r_[True, pairs[1:] != pairs[:-1]]]
        ones, others = pairs >> 32, pairs & 0xFFFFFFFF
        add(f"distinct {one.name}", other, others * (ones > 0))
        if other is not hours:
            add(f"distinct {other.name}", one, ones * (others > 0))
    return pl.DataFrame(columns)


def moments(counts: Integers, owners: Integers, entities: int) -> Floats:
    """Give each owner's mean, deviation over the mean, skewness and excess kurtosis."""
    sizes = np.bincount(owners, minlength=entities)
    with np.errstate(divide="ignore", invalid="ignore"):
        mean = np.bincount(owners, counts, entities) / sizes
        excess = counts - mean[owners]
        squares = excess * excess
        second, third, fourth = (
            np.bincount(owners, power, entities) / sizes
            for power in (squares, squares * excess, squares * squares)
        )
        deviation = np.sqrt(second * sizes / (sizes - 1))
        return np.array([mean, deviation / mean, third / second**1.5, fourth / second**2 - 3])
