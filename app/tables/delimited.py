"""Splitting delimited text into cells.

Polars does the work. It cannot say on which line a row is broken, nor read a stray quote, so the
standard library goes through a file that it refuses, and names the fault or mends it.
"""

import csv
from itertools import islice
from pathlib import Path

import polars as pl

from app.errors import Fault, refuse
from app.tables.frames import materialise, text_key
from app.tables.layout import Layout, records
from app.tables.source import Source
from app.tables.text import blocks, lines

_MAX_FAULTS = 10


def split_cells(path: Path, layout: Layout, source: Source) -> pl.LazyFrame:
    """One row per record below the header. A blank line is a row of nulls."""
    if not layout.spaced_quotes:
        try:
            cells = _parse(path, layout.separator, layout.lines_above, len(layout.names), source)
            if not _has_short_rows(cells, path, layout):
                return cells
        except pl.exceptions.PolarsError:
            pass
    return _parse(_mend(path, layout, source), ",", 1, len(layout.names), source)


def may_have_padding(path: Path, layout: Layout) -> bool:
    """Most numeric files have no padding, and trimming costs as much as parsing."""
    marks = {b" ", b"\t", b'"'} - {layout.separator.encode()}
    return any(
        not block.isascii() or any(mark in block for mark in marks) for block in blocks(path)
    )


def _parse(path: Path, separator: str, skip: int, width: int, source: Source) -> pl.LazyFrame:
    frame = pl.scan_csv(
        path,
        has_header=False,
        separator=separator,
        skip_lines=skip,
        schema=dict.fromkeys(map(text_key, range(width)), pl.String),
        missing_columns="insert",
        raise_if_empty=False,
        glob=False,
    )
    return materialise(frame, source, path.stat().st_size)


def _has_short_rows(cells: pl.LazyFrame, path: Path, layout: Layout) -> bool:
    """Polars pads a short row in silence. Counting the separators finds one."""
    last = pl.col(text_key(len(layout.names) - 1))
    if not cells.select(last.null_count()).collect().item():
        return False
    rows, inside_cells = (
        cells.select(
            rows=pl.any_horizontal(pl.all().is_not_null()).sum(),
            inside=pl.sum_horizontal(
                pl.all().str.count_matches(layout.separator, literal=True).cast(pl.Int64).sum()
            ),
        )
        .collect()
        .row(0)
    )
    above = sum(line.count(layout.separator) for line in islice(lines(path), layout.lines_above))
    in_file = sum(block.count(layout.separator.encode()) for block in blocks(path))
    return bool(in_file != above + inside_cells + rows * (len(layout.names) - 1))


def _mend(path: Path, layout: Layout, source: Source) -> Path:
    """A strict CSV copy, record for record."""
    target, width, faults = source.scratch_file(), len(layout.names), []
    body = islice(lines(path), layout.lines_above, None)
    line = layout.lines_above + 1
    with target.open("w", encoding="utf-8", newline="") as copy:
        writer = csv.writer(copy, lineterminator="\n")
        writer.writerow(range(width))
        trailing_separator = None
        try:
            for record in records(body, layout.separator, strict=True):
                cells = record.cells
                if not record.filled:
                    cells = [""] * width
                else:
                    if trailing_separator is None:
                        trailing_separator = cells[width:] == [""]
                    if trailing_separator and cells[width:] == [""]:
                        cells = cells[:width]
                if len(cells) != width:
                    faults.append(Fault(_ragged(len(cells), width, layout.separator), line))
                    if len(faults) == _MAX_FAULTS:
                        break
                writer.writerow(cells)
                line = layout.lines_above + record.last_line + 1
        except csv.Error:
            message = 'A quote is not closed where the value ends. Write a quote inside one as "".'
            faults.append(Fault(message, line))
    if faults:
        raise refuse(*faults)
    return target


def _ragged(found: int, width: int, separator: str) -> str:
    fix = (
        f"Put quotes around a value that holds {separator!r}."
        if found > width
        else "Complete or remove the row, and check that the file is not cut short."
    )
    return f"The header has {width} fields and this row has {found}. {fix}"
