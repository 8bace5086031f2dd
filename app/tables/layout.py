"""Finding a text table's separator and header, below any title."""

import csv
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from app.errors import InvalidInputError
from app.tables.text import MAX_LINE_CHARACTERS, lines

# On a tie the earlier one wins: commas are the likeliest to stand inside values.
_SEPARATORS = "\t;|,"
_HEAD_LINES = 60
_HEAD_CHARACTERS = 1 << 18

csv.field_size_limit(MAX_LINE_CHARACTERS)


@dataclass(frozen=True)
class Layout:
    separator: str
    names: list[str]
    lines_above: int
    """The lines before the first row of data."""
    spaced_quotes: bool
    """Whether a space stands between a separator and an opening quote."""


@dataclass(frozen=True)
class Record:
    first_line: int
    last_line: int
    cells: list[str]

    @property
    def filled(self) -> int:
        return sum(map(bool, map(str.strip, self.cells)))


def records(text: Iterator[str], separator: str, *, strict: bool = False) -> Iterator[Record]:
    reader = csv.reader(text, delimiter=separator, skipinitialspace=True, strict=strict)
    last_line = 0
    for cells in reader:
        yield Record(last_line + 1, reader.line_num, cells)
        last_line = reader.line_num


def find_layout(path: Path, expected: Sequence[str], given_header: list[str] | None) -> Layout:
    """`expected` are names that the header probably holds; they tell it from a title."""
    head = _head(path)
    wanted = {name.casefold() for name in given_header or expected}
    readings = {
        separator: [row for row in records(iter(head), separator) if row.filled]
        for separator in _SEPARATORS
    }
    if not all(readings.values()):
        raise InvalidInputError("The file is empty.")

    def named(row: Record) -> int:
        cells = map(str.casefold, map(str.strip, row.cells))
        return len(wanted.intersection(cells)) if len(row.cells) > 1 else 0

    def fit(separator: str) -> tuple[int, int, int]:
        width, agreeing = _usual_width(readings[separator])
        return max(map(named, readings[separator])), agreeing * (width > 1), width

    separator = max(_SEPARATORS, key=fit)
    rows = readings[separator]
    top = max(rows, key=named)
    if not named(top):
        half = _usual_width(rows)[0] / 2
        top = next((row for row in rows if row.filled > half), rows[0])
    # A given header replaces the file's own only where that is plainly a header.
    is_data = given_header is not None and named(top) < len(wanted)
    return Layout(
        separator=separator,
        names=[name.strip() for name in given_header or top.cells],
        lines_above=top.first_line - 1 if is_data else top.last_line,
        spaced_quotes=any(re.search(f'{re.escape(separator)} +"', line) for line in head),
    )


def _head(path: Path) -> list[str]:
    """The first lines; fewer of them in a very wide file."""
    head, size = [], 0
    for line in islice(lines(path), _HEAD_LINES):
        head.append(line)
        size += len(line)
        if size > _HEAD_CHARACTERS:
            break
    return head


def _usual_width(rows: list[Record]) -> tuple[int, int]:
    """The commonest number of cells, and the number of rows that have it."""
    return Counter(len(row.cells) for row in rows).most_common(1)[0]
