"""Rewriting irregular delimited text as strict CSV, or naming the lines that prevent it.

This goes row by row in Python, so it is kept for the files that Polars cannot be given.
"""

import csv
import re
from array import array
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice, repeat
from pathlib import Path

import numpy as np
import polars as pl

from app.errors import MAX_FAULTS, Fault, InvalidInputError, quote, refuse
from app.tables.layout import Layout, Record, as_plain_rows, records
from app.tables.source import Source
from app.tables.text import blocks_of_lines, lines

_BACKSLASH = re.compile(r'\\[\\"]?')


def mend(path: Path, layout: Layout, source: Source) -> tuple[Path, pl.Series]:
    """Copy the rows that are not blank. Also return the number of each line that was copied."""
    # Spark writes a quote inside a value as \". A value may also just end in a backslash.
    if any(b'\\"' in block for block in blocks_of_lines(path, layout.lines_above)):
        with suppress(InvalidInputError):
            text = map(_with_plain_backslashes_doubled, _below_header(path, layout))
            return _copy(records(text, layout.separator, strict=True, escape="\\"), layout, source)
    return _copy(
        records(_below_header(path, layout), layout.separator, strict=True), layout, source
    )


def _below_header(path: Path, layout: Layout) -> Iterator[str]:
    """The lines above become blank ones, so that the rest keep their numbers."""
    return chain(repeat("\n", layout.lines_above), islice(lines(path), layout.lines_above, None))


def _with_plain_backslashes_doubled(line: str) -> str:
    """Only a quote or a backslash can be escaped, so the backslash in C:\\temp stays."""
    return _BACKSLASH.sub(lambda found: found[0].ljust(2, "\\"), line)


def _copy(rows: Iterable[Record], layout: Layout, source: Source) -> tuple[Path, pl.Series]:
    target, width, numbers = source.scratch_file(), len(layout.names), array("I")
    most_rows, trailing_separators, faults = source.limits.most_rows(width), None, []
    with target.open("w", encoding="utf-8", newline="") as copy:
        writer = csv.writer(copy, lineterminator="\n")
        for height, record in enumerate(rows, 1):
            if height > most_rows:
                source.limits.check_shape(height, width)
            cells = record.cells
            has_trailing_separator = _has_trailing_separator(cells, width, layout.separator)
            if trailing_separators is None:
                trailing_separators = has_trailing_separator
            if trailing_separators and has_trailing_separator:
                cells = cells[:width]
            if len(cells) != width:
                faults.append(Fault(_ragged(cells, width, layout.separator), record.first_line))
                if len(faults) == MAX_FAULTS:
                    break
            writer.writerow(cells)
            numbers.extend(range(record.first_line, record.last_line + 1))
    if faults:
        raise refuse(*faults)
    return target, pl.Series(np.asarray(numbers))


def _has_trailing_separator(cells: list[str], width: int, separator: str) -> bool:
    """Rows that stray quotes have joined can also end in one empty cell too many."""
    return cells[width:] == [""] and not as_plain_rows(separator.join(cells), separator, width)


def _ragged(cells: list[str], width: int, separator: str) -> str:
    fix = (
        f"Put quotes around a value that holds {separator!r}, or name every column."
        if len(cells) > width
        else "Complete or remove it, and check that the file is not cut short."
    )
    row = quote(separator.join(cells))
    return f"The header has {width} fields and this row has {len(cells)}: {row}. {fix}"
