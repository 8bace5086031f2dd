"""The output of `kaggle competitions submissions`, in any of its forms, as one plain CSV file."""

import csv
import re
from collections.abc import Iterator
from itertools import islice, pairwise
from pathlib import Path

from app.errors import TooLargeError
from app.tables.layout import records
from app.tables.source import Source
from app.tables.text import lines

_RULE = re.compile(r"-+( +-+){1,20}\s*")
_CHATTER = re.compile(r"(Using competition:|Warning:|Next Page Token|No submissions found)", re.I)
_PREAMBLE_LINES = 20
# Notices, blank lines and long descriptions make a listing longer than its rows.
_LINES_PER_ROW = 4


def history_as_csv(path: Path, source: Source) -> Path:
    """Kaggle's command prints notices, repeats its header, and without --csv pads its columns.

    Dropped lines stay as blank ones, so that line numbers still hold.
    """
    if not any(
        "fileName" in line and "publicScore" in line
        for line in islice(lines(path), _PREAMBLE_LINES)
    ):
        return path
    most = _LINES_PER_ROW * source.limits.rows
    text = ["\n" if _CHATTER.match(line) else line for line in islice(lines(path), most + 1)]
    if len(text) > most:
        raise TooLargeError(f"The listing passes the limit of {most:,} lines.")
    tables = _padded_rows(text) if any(map(_RULE.fullmatch, text)) else _delimited_rows(text)
    if tables is None:
        return path
    columns = ["ref", "fileName", "date", "description", "status", "publicScore", "privateScore"]
    target, header = source.scratch_file(), list[str]()
    with target.open("w", encoding="utf-8", newline="") as copy:
        writer = csv.writer(copy, lineterminator="\n")
        for row in tables:
            if "fileName" in row and "publicScore" in row:
                writer.writerow([] if header else columns)
                header = row
            elif header and len(row) == len(header):
                # Appended listings can come from versions with and without `ref`.
                cells = dict(zip(header, row, strict=True))
                writer.writerow(cells.get(column, "") for column in columns)
            else:
                writer.writerow(row if header else [])
    return target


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


def _padded_rows(text: list[str]) -> list[list[str]]:
    """The line of dashes under each header gives the columns' places."""
    rows, starts = [], list[int | None]()
    for line, below in pairwise([*text, ""]):
        if _RULE.fullmatch(below):
            starts = [*(dashes.start() for dashes in re.finditer("-+", below)), None]
        is_row = line.strip() and not _RULE.fullmatch(line)
        rows.append([line[start:end].strip() for start, end in pairwise(starts)] if is_row else [])
    return rows
