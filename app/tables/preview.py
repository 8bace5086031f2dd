"""A file's column names and first cells, without reading all of its rows."""

import tempfile
from itertools import islice
from pathlib import Path

import polars as pl

from app.errors import InvalidInputError, LeadlineError, quote
from app.settings import Settings
from app.tables.layout import find_layout, records
from app.tables.names import UNNAMED
from app.tables.pasted import without_trailer
from app.tables.source import Source, table_limits
from app.tables.text import as_utf8, lines
from app.tables.unpack import file_format, unpack

_ROWS = 200

type Preview = dict[str, list[str]]
"""Each named column's first cells. A gap is empty text."""


def preview(path: Path) -> Preview:
    with tempfile.TemporaryDirectory() as scratch:
        try:
            names, rows = _first_rows(Source(path, Path(scratch), table_limits(Settings())))
        except (LeadlineError, pl.exceptions.PolarsError) as error:
            raise InvalidInputError(f"{quote(path.name)}: {error}") from error
    return {
        name: [row[at].strip() for row in rows if at < len(row)]
        for at, name in enumerate(names)
        if not UNNAMED.fullmatch(name)
    }


def _first_rows(source: Source) -> tuple[list[str], list[list[str]]]:
    path = unpack(source, ())
    if file_format(path) == "parquet":
        head = pl.scan_parquet(path, glob=False).head(_ROWS).collect()
        rows = [["" if cell is None else str(cell) for cell in row] for row in head.rows()]
        return [name.strip() for name in head.columns], rows
    path = without_trailer(as_utf8(path, source), source)
    layout = find_layout(path, (), None)
    body = records(islice(lines(path), layout.lines_above, None), layout.separator)
    return layout.names, [record.cells for record in islice(body, _ROWS)]
