"""Splitting delimited text into cells.

Polars does the work. It cannot say on which line a row is broken, nor read a stray quote, so the
standard library goes through a file that it refuses, and names the fault or mends it.
"""

import csv
from collections.abc import Collection, Mapping
from contextlib import suppress
from itertools import islice
from pathlib import Path

import polars as pl

from app.errors import Fault, quote, refuse
from app.tables.frames import materialise, text_key
from app.tables.layout import Layout, records
from app.tables.source import Source
from app.tables.text import blocks, lines

_MAX_FAULTS = 10


def split_cells(
    path: Path, layout: Layout, source: Source, numbers: Collection[str]
) -> pl.LazyFrame:
    """One row per record below the header. A blank line is a row of nulls.

    The columns named in `numbers` come as floats if they all are plain ones, which is much quicker.
    """
    as_text: dict[str, type[pl.DataType]] = {
        text_key(position): pl.String for position in range(len(layout.names))
    }
    floats = {text_key(at): pl.Float64 for at, name in enumerate(layout.names) if name in numbers}
    schemas = [as_text | floats, as_text] if floats else [as_text]
    for schema in [] if layout.spaced_quotes else schemas:
        with suppress(pl.exceptions.PolarsError):
            scan = _scan(path, layout.separator, layout.lines_above, schema)
            # Floats take less room than their text, and their reader needs them all at once.
            size = path.stat().st_size if schema is as_text else 0
            cells = materialise(scan, source, size)
            if not _has_short_rows(cells, path, layout):
                return cells
    mended = _mend(path, layout, source)
    return materialise(_scan(mended, ",", 1, as_text), source, mended.stat().st_size)


def may_have_padding(path: Path, layout: Layout) -> bool:
    """Most numeric files have no padding, and trimming costs as much as parsing."""
    marks = {b" ", b"\t", b'"'} - {layout.separator.encode()}
    return any(
        not block.isascii() or any(mark in block for mark in marks) for block in blocks(path)
    )


def _scan(
    path: Path, separator: str, skip: int, schema: Mapping[str, type[pl.DataType]]
) -> pl.LazyFrame:
    return pl.scan_csv(
        path,
        has_header=False,
        separator=separator,
        skip_lines=skip,
        schema=schema,
        missing_columns="insert",
        raise_if_empty=False,
        glob=False,
    )


def _has_short_rows(cells: pl.LazyFrame, path: Path, layout: Layout) -> bool:
    """Polars pads a short row in silence. Counting the separators finds one."""
    last = pl.col(text_key(len(layout.names) - 1))
    if not cells.select(last.null_count()).collect().item():
        return False
    rows, inside_cells = (
        cells.select(
            rows=pl.any_horizontal(pl.all().is_not_null()).sum(),
            inside=pl.sum_horizontal(
                pl.lit(0),
                pl.col(pl.String)
                .str.count_matches(layout.separator, literal=True)
                .cast(pl.Int64)
                .sum(),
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
                    faults.append(Fault(_ragged(cells, width, layout.separator), line))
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


def _ragged(cells: list[str], width: int, separator: str) -> str:
    fix = (
        f"Put quotes around a value that holds {separator!r}."
        if len(cells) > width
        else "Complete or remove it, and check that the file is not cut short."
    )
    row = quote(separator.join(cells))
    return f"The header has {width} fields and this row has {len(cells)}: {row}. {fix}"
