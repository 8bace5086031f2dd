"""A received file, and the limits under which each kind is read."""

from dataclasses import dataclass
from pathlib import Path

from app.services.catalog import Catalog
from app.settings import Settings
from app.tables.source import Limits, ReadOptions, Source

SMALL_FILE_BYTES = 32 << 20
MAX_SCORE_ROWS = 100_000
_BYTES_PER_ID = 300
_BYTES_PER_CELL = 32
_BYTES_PER_TEXT = 1000
_SPARE_ROWS = 10_000
_SPARE_COLUMNS = 1000
_SPARE_CELLS_PER_ROW = 5
_SPARE_CELLS = 2_000_000


@dataclass(frozen=True)
class Upload:
    path: Path
    name: str | None
    scratch: Path
    options: ReadOptions

    def source(self, limits: Limits) -> Source:
        return Source(self.path, self.scratch, limits, self.options)


def score_limits(settings: Settings) -> Limits:
    return Limits(
        min(SMALL_FILE_BYTES, settings.max_unpacked_bytes),
        min(MAX_SCORE_ROWS, settings.max_rows),
        min(_SPARE_COLUMNS, settings.max_columns),
        _SPARE_CELLS,
    )


def submission_limits(settings: Settings, catalog: Catalog, table: str = "test") -> Limits:
    """Bound a file of predictions by the table that it predicts.

    There is room for that whole table beside the predictions, and for enough surplus rows that an
    honest mistake gets an error that names its ids.
    """
    info, predictions = catalog.table(table).info, len(catalog.form().columns)
    columns = len(info.types) + predictions
    texts = sum(info.types[name] == "text" for name in info.other_columns)
    row_bytes = _BYTES_PER_ID + _BYTES_PER_CELL * columns + _BYTES_PER_TEXT * texts
    return Limits(
        min(SMALL_FILE_BYTES + info.rows * row_bytes, settings.max_unpacked_bytes),
        min(2 * info.rows + _SPARE_ROWS, settings.max_rows),
        min(columns + _SPARE_COLUMNS, settings.max_columns),
        2 * info.rows * (columns + _SPARE_CELLS_PER_ROW) + _SPARE_CELLS,
        f"The `{table}` table has {info.rows:,} rows and {len(info.types):,} columns.",
    )
