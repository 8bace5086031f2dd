"""Finding what tells a file's rows apart: an id column, several together, or the rows' numbers."""

import re
from collections.abc import Collection, Iterator, Sequence

import numpy as np
import polars as pl

from app.methods.arrays import Integers
from app.tables.grid import Grid
from app.tables.ids import JOINT, IdIndex, joined
from app.tables.names import Names

_NAMED_LIKE_AN_ID = re.compile(r"(?i:(.*[\W_])?(id|row|index))|.*[a-z\d]I[dD]")
_ROW_NUMBER = "row number"
_SEPARATORS = ("_", " x ", "-", "|", "/", ":", " ")
_MOST_PARTS = 4


def with_id(grid: Grid, columns: Sequence[str]) -> tuple[Grid, str]:
    """Give the grid one column of ids, made from these columns if they are several."""
    if len(columns) == 1:
        return grid, columns[0]
    name = JOINT.join(columns)
    return grid.with_column(name, joined(map(grid.text, columns))), name


def numbering_column(grid: Grid, reserved: Collection[str]) -> str | None:
    """Find the column by which a file names rows that have no ids in the test table."""
    if len(grid.columns) < 2 or Names(reserved).find(column := grid.columns[0]):
        return None
    return column if looks_like_ids(grid, column, spaced=True) else None


def is_named_like_an_id(column: str) -> bool:
    return bool(_NAMED_LIKE_AN_ID.fullmatch(column))


def looks_like_ids(grid: Grid, column: str, *, spaced: bool = False) -> bool:
    """Whether a column is named like an id, or has whole numbers or codes that all differ.

    Codes may be `spaced` in a file that has no prose to mistake for them.
    """
    if is_named_like_an_id(column):
        return True
    cell, number = grid.text(column), grid.plain_numbers(column)
    is_code = (number % 1 == 0).all() & (~cell.str.contains(" ", literal=True).any() | spaced)
    return grid.height > 2 and bool(grid.series(is_code & (cell.n_unique() == grid.height)).item())


def row_numbers(cells: pl.Series) -> pl.Series | None:
    """The rows' numbers from 0, if the cells are consecutive whole numbers in some order."""
    numbers = cells.cast(pl.Float64, strict=False).to_numpy()
    numbers = numbers - numbers.min()
    if not np.array_equal(np.sort(numbers), np.arange(len(numbers))):
        return None
    return pl.Series(numbers.astype(np.int64)).cast(pl.String)


def with_row_numbers(grid: Grid, column: str | None, rows: int) -> tuple[Grid, str]:
    """Give the grid a column of row numbers from 0, by the one that it has or else in order."""
    if column is None:
        return grid.with_column(_ROW_NUMBER, pl.int_range(pl.len())), _ROW_NUMBER
    # Only a file that has every row shows where its counting starts.
    numbers = row_numbers(grid.series(grid.text(column))) if grid.height == rows else None
    return (grid if numbers is None else grid.with_column(column, pl.lit(numbers))), column


def composed_rows(ids: pl.Series, table: pl.DataFrame) -> Integers | None:
    """Find each id's row, if the ids join some of a table's columns, as `3_2024-01-05` does.

    >>> table = pl.DataFrame({"day": ["1", "2"], "shop": ["a", "b"]})
    >>> composed_rows(pl.Series(["b x 2", "a x 1"]), table)
    array([1, 0])
    """
    if not table.width or table.height != len(ids):
        return None
    for separator in filter(ids[0].__contains__, _SEPARATORS):
        for names in _orders(ids, table, separator, []):
            parts = (pl.lit(table.get_column(name)) for name in names)
            made = pl.select(pl.concat_str(parts, separator=separator).fill_null("")).to_series()
            places = IdIndex(ids).locate(made)
            if np.array_equal(np.sort(places), np.arange(len(ids))):
                return np.argsort(places)
    return None


def _orders(
    ids: pl.Series, table: pl.DataFrame, separator: str, names: list[str]
) -> Iterator[list[str]]:
    """Extend a list of columns in each way that gives some id for the table's first row."""
    for name in table.columns if len(names) < _MOST_PARTS else ():
        if name not in names and table[0, name]:
            start = separator.join(table[0, each] for each in (*names, name))
            if start in ids:
                yield [*names, name]
            elif len(begun := ids.filter(ids.str.starts_with(start + separator))):
                yield from _orders(begun, table, separator, [*names, name])
