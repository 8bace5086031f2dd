"""The one reader: from any upload to a grid of text cells."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import polars as pl

from app.errors import Fault, InvalidInputError, refuse
from app.tables.delimited import split_cells
from app.tables.frames import materialise, text_key, working_size
from app.tables.grid import IS_FILLED_ROW, RECORD, TRIMMED, Grid, no_such_column
from app.tables.isolation import read_apart
from app.tables.layout import Layout, find_layout
from app.tables.names import UNNAMED, Names
from app.tables.parquet import copy_cells
from app.tables.pasted import without_trailer
from app.tables.source import Source
from app.tables.stray_quotes import check_no_rows_joined
from app.tables.text import as_utf8
from app.tables.unpack import file_format, unpack

_NUMBER = re.compile(r"[+-]?\d+(\.\d*)?")

Rewrite = Callable[[Path, Source], Path]


def read_grid(
    source: Source,
    expected: Sequence[str] = (),
    *,
    rewrite: Rewrite | None = None,
    only_text: Sequence[str] | None = None,
) -> Grid:
    """Read a file whose header should hold at least one of the `expected` names.

    `rewrite` may turn a text format of the caller's own into CSV. `only_text` gives the spellings
    of one column, and says that all the others are wanted as numbers alone.
    """
    path = unpack(source, expected)
    if file_format(path) == "parquet":
        check = partial(_accept_header, 1, source, expected, only_text)
        names, batches = read_apart(copy_cells, path, source, check)
        cells = pl.scan_ipc(batches, glob=False)
        cells = materialise(cells, source, working_size(batches, _height(cells) * len(names)))
        grid = Grid(source, _positions(names), cells, _height(cells), lines_above=1)
    else:
        path = without_trailer(as_utf8(path, source), source)
        path = rewrite(path, source) if rewrite else path
        layout = find_layout(path, expected, source.options.header)
        names = layout.names
        numbers = _accept_header(layout.lines_above or 1, source, expected, only_text, names)
        grid = _text_grid(path, layout, source, numbers)
    _check_unnamed_columns(grid, len(names))
    return grid


def read_rows(source: Source, *expected: str, only_text: Sequence[str] | None = None) -> Grid:
    """Read a file that must have at least one row."""
    grid = read_grid(source, expected, only_text=only_text)
    if not grid.height:
        raise InvalidInputError("The file has a header but no rows.")
    return grid


def _text_grid(path: Path, layout: Layout, source: Source, numbers: set[str]) -> Grid:
    untrimmed, body = split_cells(path, layout, source, numbers)
    cells, width = untrimmed, len(layout.names)
    if body.survey.padded:
        size = working_size([body.path], body.survey.rows * width)
        cells = materialise(cells.with_columns(TRIMMED), source, size)
    cells = _without_blank_rows(cells.with_row_index(RECORD), width)
    positions, above = _positions(layout.names), layout.lines_above
    grid = Grid(source, positions, cells, _height(cells), above, untrimmed, body.line_numbers)
    if body.survey.quoted_line_breaks and not layout.quoted_header:
        check_no_rows_joined(grid, layout)
    return grid


def _height(cells: pl.LazyFrame) -> int:
    return int(cells.select(pl.len()).collect().item())


def _positions(names: list[str]) -> dict[str, int]:
    return {name: index for index, name in enumerate(names) if not UNNAMED.fullmatch(name)}


def _accept_header(
    line: int,
    source: Source,
    expected: Sequence[str],
    only_text: Sequence[str] | None,
    names: list[str],
) -> set[str]:
    """Check the names, and return those of the columns that are wanted as numbers alone."""
    _check_header(names, line, source, expected)
    text = Names(names).find(*only_text or ())
    if text is None or source.options.decimal == "comma":
        return set()
    return {name for name in names if name != text and not UNNAMED.fullmatch(name)}


def _check_header(names: list[str], line: int, source: Source, expected: Sequence[str]) -> None:
    source.limits.check_shape(0, len(names))
    if expected and not Names(names).find(*expected):
        raise refuse(Fault(no_such_column(names), line, expected[0]))
    if not expected and not source.options.header and any(map(_NUMBER.fullmatch, names)):
        raise refuse(
            Fault("This is a row of data, not a header. Name the columns with `header`.", line)
        )
    counts = Counter(name for name in names if not UNNAMED.fullmatch(name))
    if repeated := [name for name, count in counts.items() if count > 1]:
        message = "More than one column has this name. Rename or remove one."
        raise refuse(*(Fault(message, line, name) for name in repeated[:10]))


def _without_blank_rows(cells: pl.LazyFrame, width: int) -> pl.LazyFrame:
    ends = pl.col(text_key(0)).is_null() & pl.col(text_key(width - 1)).is_null()
    if not cells.select(ends.any()).collect().item():
        return cells
    return cells.filter(IS_FILLED_ROW)


def _check_unnamed_columns(grid: Grid, width: int) -> None:
    """Refuse an unnamed column with values, unless it is a row index."""
    named = set(grid.positions.values())
    for position in sorted(set(range(min(named, default=0), width)) - named):
        cell = pl.col(text_key(position))
        is_index = cell.str.contains(r"^\d+$").all() & (cell.n_unique() == pl.len())
        if not grid.series(cell.is_null().all() | is_index).item():
            message = f"Column {position + 1} has values but no name. Name or remove it."
            raise refuse(grid.header_fault(message))
