"""One table that Spark, Hadoop or Dask wrote as several files."""

import re
from collections.abc import Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path

from app.errors import InvalidInputError, quote
from app.tables.layout import Layout, find_layout, records
from app.tables.names import Names
from app.tables.source import Source
from app.tables.text import as_utf8, blocks_of_lines, lines

# Numbers alone are no sign of parts: fold1.csv and fold2.csv are two tables.
_PART = re.compile(
    r"(?P<table>(?:.*[\W_])?)(?:part[-_.]?(?:[mr]-)?(?P<after>\d{1,9})|(?P<before>\d{1,9})\.part)"
    r"(?:[-_.][^/]*)?",
    re.IGNORECASE,
)
_MAX_PARTS = 2000


def part_order(names: Sequence[str]) -> list[int] | None:
    """Sort the positions of file names by part number. None unless they are one table's parts."""
    found = [match for name in names if (match := _PART.fullmatch(name))]
    if len(found) < len(names) or len({match["table"] for match in found}) != 1:
        return None
    if len(found) > _MAX_PARTS:
        raise InvalidInputError(f"The zip has more than {_MAX_PARTS:,} parts. Send one file.")
    numbers = [int(match["after"] or match["before"]) for match in found]
    # Two files with one number are the same rows in two formats, or from two runs.
    if len(set(numbers)) < len(numbers):
        return None
    return sorted(range(len(names)), key=numbers.__getitem__)


def join_text(parts: dict[str, Path], source: Source, expected: Sequence[str]) -> Path:
    """Write the parts as one file. The header may be in each of them, or only in the first."""
    texts = {name: as_utf8(path, source) for name, path in parts.items()}
    first = next(iter(texts.values()))
    layout = find_layout(first, expected, source.options.header)
    header, target = _top(first, layout), source.scratch_file()
    with target.open("wb") as joined:
        joined.writelines(f"{line}\n".encode() for line in header)
        for name, path in texts.items():
            has_header = _top(path, layout) == header
            if not has_header and _starts_with_names(path, layout, expected):
                raise InvalidInputError(
                    f"{quote(name)} has another header than the first part. Send one table."
                )
            joined.writelines(blocks_of_lines(path, layout.lines_above if has_header else 0))
    return target


def _top(path: Path, layout: Layout) -> list[str]:
    return [line.rstrip("\n") for line in islice(lines(path), layout.lines_above)]


def _starts_with_names(path: Path, layout: Layout, expected: Sequence[str]) -> bool:
    with suppress(StopIteration):
        cells = Names(next(records(lines(path), layout.separator)).cells)
        shared = [name for name in layout.names if not name.isdigit() and cells.find(name)]
        return 2 * len(shared) > len(layout.names) or bool(Names(shared).find(*expected))
    return False
