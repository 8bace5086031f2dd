"""A file's column names, without reading its rows."""

import tempfile
from pathlib import Path

import polars as pl

from app.errors import InvalidInputError, LeadlineError, quote
from app.settings import Settings
from app.tables.layout import find_layout
from app.tables.names import UNNAMED
from app.tables.pasted import without_trailer
from app.tables.source import Source, table_limits
from app.tables.text import as_utf8
from app.tables.unpack import file_format, unpack


def column_names(path: Path) -> list[str]:
    limits = table_limits(Settings())
    with tempfile.TemporaryDirectory() as scratch:
        try:
            names = _names(Source(path, Path(scratch), limits))
        except (LeadlineError, pl.exceptions.PolarsError) as error:
            raise InvalidInputError(f"{quote(path.name)}: {error}") from error
    return [name for name in names if not UNNAMED.fullmatch(name)]


def _names(source: Source) -> list[str]:
    path = unpack(source, ())
    if file_format(path) == "parquet":
        return [name.strip() for name in pl.scan_parquet(path, glob=False).collect_schema()]
    return find_layout(without_trailer(as_utf8(path, source), source), (), None).names
