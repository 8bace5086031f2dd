"""A received file, and the limits under which each kind is read."""

from dataclasses import dataclass, field
from pathlib import Path

from app.settings import Settings
from app.tables.source import Limits, ReadOptions, Source

SMALL_FILE_BYTES = 32 << 20
MAX_SCORE_ROWS = 100_000
SPARE_COLUMNS = 1000
SPARE_CELLS = 2_000_000


@dataclass(frozen=True)
class Upload:
    path: Path
    name: str | None
    scratch: Path
    options: ReadOptions
    beside: dict[str, Upload] = field(default_factory=dict)
    """The other fields of a multipart body."""

    def source(self, limits: Limits) -> Source:
        return Source(self.path, self.scratch, limits, self.options)


def score_limits(settings: Settings) -> Limits:
    return Limits(
        min(SMALL_FILE_BYTES, settings.max_unpacked_bytes),
        min(MAX_SCORE_ROWS, settings.max_rows),
        min(SPARE_COLUMNS, settings.max_columns),
        SPARE_CELLS,
    )
