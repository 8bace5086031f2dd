"""The output of `kaggle competitions submissions`, in any of its forms, as one plain CSV file."""

import csv
import re
from itertools import islice, pairwise
from pathlib import Path

from app.tables.source import Source
from app.tables.text import lines

_RULE = re.compile(r"-+( +-+)+\s*")
_CHATTER = re.compile(r"(Using competition:|Warning:|Next Page Token|No submissions found)", re.I)
_PREAMBLE_LINES = 20


def history_as_csv(path: Path, source: Source) -> Path:
    """Kaggle's command prints notices, repeats its header, and without --csv pads its columns.

    Dropped lines stay as blank ones, so that line numbers still hold.
    """
    if not any(
        "fileName" in line and "publicScore" in line
        for line in islice(lines(path), _PREAMBLE_LINES)
    ):
        return path
    text = ["\n" if _CHATTER.match(line) else line for line in lines(path)]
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


def _delimited_rows(text: list[str]) -> list[list[str]] | None:
    """None if the header has no separator that is known."""
    separator = next(
        filter(None, (re.search(r'fileName"? *([,;\t])', line) for line in text)), None
    )
    if separator is None:
        return None
    rows = csv.reader(text, delimiter=separator[1], skipinitialspace=True)
    return [[cell.strip() for cell in row] for row in rows]


def _padded_rows(text: list[str]) -> list[list[str]]:
    """The line of dashes under each header gives the columns' places."""
    rows, starts = [], list[int | None]()
    for line, below in pairwise([*text, ""]):
        if _RULE.fullmatch(below):
            starts = [*(dashes.start() for dashes in re.finditer("-+", below)), None]
        is_row = line.strip() and not _RULE.fullmatch(line)
        rows.append([line[start:end].strip() for start, end in pairwise(starts)] if is_row else [])
    return rows
