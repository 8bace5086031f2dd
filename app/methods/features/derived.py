"""Columns that competitors make by hand: the parts of dates, of clock times and of codes."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Self

import polars as pl

from app.methods.features.survey import RARE

_SAMPLED_ROWS = 2000
_NEARLY_ALL = 0.9
_CLOCK = r"^\s*(\d{1,2}):(\d\d)(?::\d\d(?:\.\d+)?)?\s*([aApP][mM])?\s*$"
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
            elif column.dtype == pl.String and column.name not in left_whole:
                cells = column.drop_nulls()
                columns |= _of_text(cells.gather_every(len(cells) // _SAMPLED_ROWS + 1))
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
    yield from _of_clock(name, date.hour(), date.minute())


def _of_clock(name: str, hour: pl.Expr, minute: pl.Expr) -> Iterator[tuple[str, pl.Expr]]:
    yield f"hour of {name}", hour.cast(pl.String)
    yield f"time of day of {name}", hour + minute / 60


def _of_text(cells: pl.Series) -> Iterator[tuple[str, pl.Expr]]:
    if cells.n_unique() <= RARE:
        return
    name, column = cells.name, pl.col(cells.name)
    if _mostly(cells.str.contains(_CLOCK)):
        hour, minute = (
            column.str.extract(_CLOCK, at).cast(pl.Int32, strict=False) for at in (1, 2)
        )
        is_late = column.str.extract(_CLOCK, 3).str.to_lowercase() == "pm"
        yield from _of_clock(name, (hour % 12 + 12 * is_late).fill_null(hour), minute)
        return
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
