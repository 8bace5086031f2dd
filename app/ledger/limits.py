"""How large a file of predictions may be."""

from app.competitions.catalog import Catalog
from app.core.uploads import SMALL_FILE_BYTES, SPARE_CELLS, SPARE_COLUMNS
from app.settings import Settings
from app.tables.source import Limits

_BYTES_PER_ID = 300
_BYTES_PER_CELL = 32
_BYTES_PER_TEXT = 1000
_SPARE_ROWS = 10_000
_SPARE_CELLS_PER_ROW = 5


def submission_limits(settings: Settings, catalog: Catalog, table: str = "test") -> Limits:
    """Bound a file of predictions by the table that it predicts.

    There is room for that whole table beside the predictions, and for enough surplus rows that an
    honest mistake gets an error that names its ids.
    """
    info, predictions = catalog.table(table).info, catalog.format.width
    columns = len(info.types) + predictions
    texts = sum(info.types[name] == "text" for name in info.other_columns)
    row_bytes = _BYTES_PER_ID + _BYTES_PER_CELL * columns + _BYTES_PER_TEXT * texts
    return Limits(
        min(SMALL_FILE_BYTES + info.rows * row_bytes, settings.max_unpacked_bytes),
        min(2 * info.rows + _SPARE_ROWS, settings.max_rows),
        min(columns + SPARE_COLUMNS, settings.max_columns),
        2 * info.rows * (columns + _SPARE_CELLS_PER_ROW) + SPARE_CELLS,
        f"The `{table}` table has {info.rows:,} rows and {len(info.types):,} columns.",
    )
