"""Columns that competitors make by hand: the parts of dates, of clock times and of codes."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from app.methods.features.survey import RARE

_SAMPLED_ROWS = 2000
_NEARLY_ALL = 0.9
_SECONDS_A_DAY, _FEWEST_HOURS = 86_400, 5
_PART = r"\p{L}+|[0-9]+(?:\.[0-9]+)?"
_PLACES = ("first", "second", "third")
_MOST_PARTS = 6
"""Cells with more are sentences, in which a word's place means nothing."""


@dataclass(frozen=True)
class Derived:
    columns: dict[str, pl.Expr]
    cyclic: list[str]
    """Those that come round again, as the month does."""

    @classmethod
    def learn(cls, features: pl.DataFrame, left_whole: Collection[str]) -> Self:
        columns, cyclic = dict[str, pl.Expr](), list[str]()
        for column in features:
            if column.dtype.is_temporal():
                parts = dict(_of_date(column.name))
                cyclic += parts
                columns |= parts
            elif column.name not in left_whole:
                cells = column.drop_nulls()
                cells = cells.gather_every(len(cells) // _SAMPLED_ROWS + 1)
                columns |= _of_text(cells) if column.dtype == pl.String else _of_number(cells)
        return cls({name: each for name, each in columns.items() if name not in features}, cyclic)

    def added_to(self, features: pl.DataFrame) -> pl.DataFrame:
        return features.with_columns(each.alias(name) for name, each in self.columns.items())


def _of_date(name: str) -> Iterator[tuple[str, pl.Expr]]:
    date = pl.col(name).dt
    for part, values in (("month", date.month()), ("weekday", date.weekday())):
        yield f"{part} of {name}", values.cast(pl.String)
    yield f"day of the week of {name}", date.weekday().cast(pl.Float64)
    yield f"day of the month of {name}", date.day().cast(pl.Float64)
    yield f"day of the year of {name}", date.ordinal_day().cast(pl.Float64)
    yield f"hour of {name}", date.hour().cast(pl.String)
    yield f"time of day of {name}", date.hour() + date.minute() / 60


def _of_number(cells: pl.Series) -> Iterator[tuple[str, pl.Expr]]:
    """A table's reader has turned clock times into seconds since midnight."""
    seconds = cells.to_numpy()
    is_clock = (seconds >= 0) & (seconds < _SECONDS_A_DAY) & (seconds % 60 == 0)
    if is_clock.all() and len(np.unique(seconds // 3600)) > _FEWEST_HOURS:
        yield f"hour of {cells.name}", (pl.col(cells.name) // 3600).cast(pl.String)
        yield f"minute of {cells.name}", pl.col(cells.name) % 3600 / 60


def _of_text(cells: pl.Series) -> Iterator[tuple[str, pl.Expr]]:
    if cells.n_unique() <= RARE:
        return
    name, column = cells.name, pl.col(cells.name)
    parts = cells.str.extract_all(_PART)
    usual = int(parts.list.len().sort()[len(parts) // 2])
    for at, place in enumerate(_PLACES[: usual if 2 <= usual <= _MOST_PARTS else 0]):
        seen = parts.list.get(at, null_on_oob=True).drop_nulls()
        part = column.str.extract_all(_PART).list.get(at, null_on_oob=True)
        if _mostly(seen.cast(pl.Float64, strict=False).is_finite().fill_null(value=False)):
            yield f"{place} part of {name}", part.cast(pl.Float64, strict=False)
        elif 2 * seen.n_unique() <= cells.n_unique():  # Otherwise it pools next to nothing.
            yield f"{place} part of {name}", part


def _mostly(holds: pl.Series) -> bool:
    return holds.sum() >= _NEARLY_ALL * len(holds)
