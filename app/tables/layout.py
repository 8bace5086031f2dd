"""Finding a text table's separator and header, below any title."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from app.errors import Fault, InvalidInputError, TooLargeError, refuse
from app.tables.text import MAX_LINE_CHARACTERS, lines

# On a tie the earlier one wins: commas are the likeliest to stand inside values.
_SEPARATORS = "\t;|,"
_HEAD_LINES = 60
_HEAD_CHARACTERS = 1 << 18
_MAX_SEPARATORS = 500_000
_UNCLOSED_QUOTE = 'A quote is not closed where the value ends. Write a quote inside one as "".'

csv.field_size_limit(MAX_LINE_CHARACTERS)


@dataclass(frozen=True)
class Layout:
    separator: str
    names: list[str]
    lines_above: int
    """The lines before the first row of data."""
    quoted_header: bool
    """Whether the header starts with a quote, which shows that the writer quotes with care."""
    spaced_header: bool
    """Whether a space follows a separator in the header."""


@dataclass(frozen=True)
class Record:
    first_line: int
    last_line: int
    cells: list[str]

    @property
    def filled(self) -> int:
        return sum(map(bool, map(str.strip, self.cells)))


def records(
    text: Iterable[str], separator: str, *, strict: bool = False, escape: str | None = None
) -> Iterator[Record]:
    """Yield the records that are not blank. If `strict`, a misplaced quote is refused."""
    last_line = separators = 0

    def bounded() -> Iterator[str]:
        """A record's cells are all in memory at once, at some 60 bytes each."""
        nonlocal separators
        for line in text:
            if (separators := separators + line.count(separator)) > _MAX_SEPARATORS:
                raise TooLargeError(f"A row has more than {_MAX_SEPARATORS:,} columns.")
            yield line

    reader = csv.reader(
        bounded(), delimiter=separator, skipinitialspace=True, strict=strict, escapechar=escape
    )
    try:
        for cells in reader:
            if "".join(cells).strip():
                yield Record(last_line + 1, reader.line_num, cells)
            last_line, separators = reader.line_num, 0
    except csv.Error as error:
        raise refuse(Fault(_UNCLOSED_QUOTE, last_line + 1)) from error


def as_plain_rows(text: str, separator: str, width: int) -> list[list[str]] | None:
    """Split a record of several lines as if quotes meant nothing, if each line is then a row."""
    rows = [line.split(separator) for line in text.split("\n") if line.strip()]
    return rows if len(rows) > 1 and all(len(row) == width for row in rows) else None


def find_layout(path: Path, expected: Sequence[str], given_header: list[str] | None) -> Layout:
    """Find the header by the `expected` names, which tell it from a title, or by its shape."""
    head = _head(path)
    wanted = {name.casefold() for name in given_header or expected}
    separator, rows = _split_head(head, wanted)
    top = max(rows, key=lambda row: _named(row, wanted))
    # A given header replaces the file's own only where that is plainly a header.
    is_data = given_header is not None and _named(top, wanted) < len(wanted)
    if is_data or not _named(top, wanted):
        top = _first_below_title(rows, is_data=is_data)
    top_line = head[top.first_line - 1]
    quoted = top_line.startswith('"') and "\n" not in top.cells[0]
    names = [name.strip() for name in given_header or _uncommented(top.cells, separator, wanted)]
    for row in rows[: rows.index(top) + (not is_data)]:
        written = "".join(head[row.first_line - 1 : row.last_line])
        if not quoted and as_plain_rows(written, separator, len(names)):
            raise refuse(Fault(_UNCLOSED_QUOTE, row.first_line))
    if quoted and not is_data and _has_row_names(rows[rows.index(top) + 1 :], len(names), head):
        names.insert(0, "")
    lines_above = top.first_line - 1 if is_data else top.last_line
    return Layout(separator, names, lines_above, quoted, f"{separator} " in top_line)


def _head(path: Path) -> list[str]:
    """The first lines; fewer of them in a very wide file."""
    head: list[str] = []
    size = 0
    for line in islice(lines(path), _HEAD_LINES):
        head.append(line)
        size += len(line)
        if size > _HEAD_CHARACTERS and len(head) > 1:
            break
    return head


def _split_head(head: list[str], wanted: set[str]) -> tuple[str, list[Record]]:
    """Choose the separator, and split the first lines at it."""
    readings = {separator: list(records(head, separator)) for separator in _SEPARATORS}
    if not all(readings.values()):
        raise InvalidInputError("The file is empty.")
    fits = {separator: _fit(rows, wanted) for separator, rows in readings.items()}
    separator = max(fits, key=fits.__getitem__)
    named, _, width = fits[separator]
    # Spaces stand inside names and values too, so they come last and need more evidence.
    if not named and head[0].strip().casefold() not in wanted and (wanted or width == 1):
        spaced = list(records(head, " ")) or readings[separator]
        named, agreeing, _ = _fit(spaced, wanted)
        if (named or not wanted) and 2 * agreeing >= len(spaced):
            return " ", spaced
    return separator, readings[separator]


def _fit(rows: list[Record], wanted: set[str]) -> tuple[int, int, int]:
    """The most wanted names in a row, the number of rows of the usual width, and that width."""
    width, agreeing = _usual_width(rows)
    return max(_named(row, wanted) for row in rows), agreeing * (width > 1), width


def _named(row: Record, wanted: set[str]) -> int:
    names = [cell.strip().casefold() for cell in row.cells]
    return len(wanted.intersection([*names, names[0].lstrip("# ")])) if len(row.cells) > 1 else 0


def _usual_width(rows: list[Record]) -> tuple[int, int]:
    """The commonest number of cells, and the number of rows that have it."""
    return Counter(len(row.cells) for row in rows).most_common(1)[0]


def _first_below_title(rows: list[Record], *, is_data: bool) -> Record:
    """A header fills most of its cells. A row of data may be full of gaps."""
    width = _usual_width(rows)[0]
    below = (
        row
        for row in rows
        if row.filled > width / 2 or (is_data and len(row.cells) == width and row.filled > 1)
    )
    return next(below, rows[0])


def _uncommented(cells: list[str], separator: str, wanted: set[str]) -> list[str]:
    """Remove the # that numpy puts before a header, unless it may belong to the first name."""
    if separator == " " and cells[0] == "#":
        return cells[1:] or cells
    first = re.sub(r"^# *", "", cells[0])
    return (
        [first, *cells[1:]]
        if first and (not wanted or first.strip().casefold() in wanted)
        else cells
    )


def _has_row_names(rows: list[Record], width: int, head: list[str]) -> bool:
    """R starts each row with its name in quotes, and has no field for that in the header."""
    whole = rows[:-1] or rows  # The head may end inside a record.
    return any(row.cells[-1] for row in whole) and all(
        len(row.cells) == width + 1 and head[row.first_line - 1].startswith('"') for row in whole
    )
