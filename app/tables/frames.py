"""Frames of text cells. Columns go by position, since Polars reads some names as patterns."""

from pathlib import Path

import polars as pl

from app.tables.source import Source

_IN_MEMORY_BYTES = 64 << 20
_LEAST_CELL_BYTES = 8
_BATCH_CELLS = 2_000_000
_BATCH_ROWS = 250_000


def text_key(position: int) -> str:
    return f"t{position}"


def value_key(position: int) -> str:
    return f"v{position}"


def working_size(files: list[Path], cells: int) -> int:
    """Weigh a table for `materialise`. A short or empty cell takes far more memory than text."""
    return max(sum(path.stat().st_size for path in files), _LEAST_CELL_BYTES * cells)


def materialise(frame: pl.LazyFrame, source: Source, size: int) -> pl.LazyFrame:
    """Parse once for many queries: into memory, or for a large file onto the disk."""
    if size <= _IN_MEMORY_BYTES:
        return frame.collect().lazy()
    sink_parquet(frame, path := source.scratch_file())
    return pl.scan_parquet(path, glob=False)


def sink_parquet(frame: pl.LazyFrame, path: Path) -> None:
    rows = rows_per_batch(len(frame.collect_schema()))
    frame.sink_parquet(path, compression="lz4", statistics=False, row_group_size=rows)


def rows_per_batch(width: int) -> int:
    """Polars sizes its batches in rows, which for a wide table makes each take gigabytes."""
    return min(_BATCH_CELLS // width, _BATCH_ROWS)
