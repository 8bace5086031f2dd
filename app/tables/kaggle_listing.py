"""The output of `kaggle competitions submissions`, in any of its forms, as one plain CSV file."""

import csv
import re
from collections.abc import Iterator
from itertools import chain, islice, pairwise
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from app.errors import InvalidInputError, TooLargeError
from app.tables.layout import records
from app.tables.source import Source
from app.tables.text import lines

_COLUMNS = ["ref", "fileName", "date", "description", "status", "publicScore", "privateScore"]
_RULE = re.compile(r"-+( +-+){1,20}\s*")
_EMPTY = "No submissions found"
_CHATTER = re.compile(rf"(Using competition:|Warning:|Next Page Token|{_EMPTY})", re.IGNORECASE)
_OBJECTS = TypeAdapter(list[dict[str, str | int | float | None]])
_PREAMBLE_LINES = 20
# Notices, blank lines and long descriptions make a listing longer than its rows.
_LINES_PER_ROW = 4


def history_as_csv(path: Path, source: Source) -> Path:
    """Kaggle's command prints notices, repeats its header, and without --csv pads its columns.

    Dropped lines stay as blank ones, so that line numbers still hold.
    """
    start = list(islice(lines(path), _PREAMBLE_LINES))
    is_json = any('"fileName":' in line for line in start)
    is_empty = any(line.strip() == _EMPTY for line in start)
    if not (is_json or is_empty or any(map(_is_header, start))):
        return path
    most = _LINES_PER_ROW * source.limits.rows
    if len(text := list(islice(lines(path), most + 1))) > most:
        raise TooLargeError(f"The listing passes the limit of {most:,} lines.")
    rows: Iterator[list[str]] | None
    if not any(_is_header(line) and '"fileName":' not in line for line in text):
        rows = _json_rows(text)
    elif any(_is_header(line) and _RULE.fullmatch(below) for line, below in pairwise(text)):
        rows = _padded_rows(text)
    elif (rows := _delimited_rows(text)) is None:
        return path
    target, header = source.scratch_file(), list[str]()
    with target.open("w", encoding="utf-8", newline="") as copy:
        # Quotes around every cell tell the reader that a line break in one is meant.
        writer = csv.writer(copy, lineterminator="\n", quoting=csv.QUOTE_ALL)
        for row in rows:
            if "fileName" in row and "publicScore" in row:
                writer.writerow([] if header else _COLUMNS)
                header = row
            elif header and len(row) == len(header):
                # Appended listings can come from versions with and without `ref`.
                cells = dict(zip(header, row, strict=True))
                writer.writerow(cells.get(column, "") for column in _COLUMNS)
            else:
                writer.writerow(row if header and row and not _CHATTER.match(row[0]) else [])
    return target


def _is_header(line: str) -> bool:
    return "fileName" in line and "publicScore" in line


def _json_rows(text: list[str]) -> Iterator[list[str]]:
    """Read any number of lists, one after another."""
    lists = "".join(line for line in text if not _CHATTER.match(line)).strip() or "[]"
    try:
        items = _OBJECTS.validate_json(re.sub(r"\n\]\s*\[\n", ",", lists))
    except ValidationError as error:
        raise InvalidInputError(
            f"This is not Kaggle's JSON listing ({error.errors()[0]['msg']}). Save it again."
        ) from error
    rows = (
        ["" if (cell := item.get(name)) is None else str(cell) for name in _COLUMNS]
        for item in items
    )
    return chain([_COLUMNS], rows)


def _delimited_rows(text: list[str]) -> Iterator[list[str]] | None:
    """Split the rows, if the header has a known separator."""
    separator = next(
        filter(None, (re.search(r'fileName"? *([,;\t])', line) for line in text)), None
    )
    return _rows_in_place(text, separator[1]) if separator else None


def _rows_in_place(text: list[str], separator: str) -> Iterator[list[str]]:
    """Yield each record, and an empty one for each blank line."""
    line = 0
    for record in records(text, separator, strict=True):
        yield from [[]] * (record.first_line - line - 1)
        yield [cell.strip(" \t") for cell in record.cells]
        line = record.last_line


def _padded_rows(text: list[str]) -> Iterator[list[str]]:
    """The line of dashes under each header gives the columns' places."""
    starts, header, begun = list[int | None](), list[str](), ""
    for line, below in pairwise([*text, ""]):
        is_header = _is_header(line) and _RULE.fullmatch(below)
        if is_header:
            starts = [*(dashes.start() for dashes in re.finditer("-+", below)), None]
        elif not begun and (not line.strip() or _RULE.fullmatch(line) or _CHATTER.match(line)):
            yield []
            continue
        cells = [(begun + line)[start:end].strip() for start, end in pairwise(starts)]
        header = cells if is_header else header
        # A description's line breaks count towards its width, so its row ends on a later line.
        if "status" in header and not cells[header.index("status")] and below:
            begun += line
        else:
            begun = ""
            yield cells
