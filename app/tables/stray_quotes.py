"""Telling a value with line breaks from rows that lie between two stray quotes.

A ditto mark, or `"big` with `5"` some rows below it, makes valid CSV in which the rows between
have become part of one value. The sign is that each of its lines is a whole row by itself.
"""

import re

import polars as pl

from app.errors import Fault, refuse
from app.tables.grid import RECORD, Grid
from app.tables.layout import Layout, as_plain_rows
from app.tables.numbers import MISSING

_RECORDS_CHECKED = 1000
_NUMBER = re.compile(r"[+-]?[\d.,]*\d(e[+-]?\d+)?", re.IGNORECASE)
_MESSAGE = (
    "A quote opens here and closes on a later line, but the lines between look like rows."
    ' Put a value that holds a quote in quotes, and write its own as "".'
    " If the value does span lines, save the file with every field in quotes."
)


def check_no_rows_joined(grid: Grid, layout: Layout) -> None:
    assert grid.untrimmed is not None
    spans_lines = pl.any_horizontal(pl.col(pl.String).str.contains("\n", literal=True))
    spanning = grid.untrimmed.with_row_index(RECORD).filter(spans_lines).head(_RECORDS_CHECKED)
    found = spanning.with_columns(pl.exclude(RECORD).cast(pl.String).fill_null("")).collect()
    evidence = {record: _evidence(cells, layout) for record, *cells in found.iter_rows()}
    # In real text, a line now and then has the right number of separators by chance.
    needed = 1 if all(evidence.values()) else 2
    if joined := [record for record, amount in evidence.items() if amount >= needed]:
        raise refuse(Fault(_MESSAGE, grid.lines(joined[:1])[0]))


def _evidence(cells: list[str], layout: Layout) -> int:
    """Weigh the signs that a record is several rows, by the number columns that run through it."""
    rows = as_plain_rows(layout.separator.join(cells), layout.separator, len(cells))
    if rows is None:
        return 0
    numeric = [at for at, cell in enumerate(cells) if _NUMBER.fullmatch(cell.strip())]
    running = sum(all(_is_number_or_gap(row[at].strip()) for row in rows) for at in numeric)
    # In an address or a sentence, a word follows each comma after a space.
    bare_separator = re.compile(rf"{re.escape(layout.separator)}(?! \w)")
    is_prose = not layout.spaced_header and not any(map(bare_separator.search, cells))
    return running or int(not is_prose)


def _is_number_or_gap(cell: str) -> bool:
    return not cell or cell.lower() in MISSING or _NUMBER.fullmatch(cell) is not None
