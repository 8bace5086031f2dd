"""Frames of text cells. Columns go by position, since Polars reads some names as patterns."""

import polars as pl

from app.tables.source import Source

_IN_MEMORY_BYTES = 64 << 20


def text_key(position: int) -> str:
    return f"t{position}"


def value_key(position: int) -> str:
    return f"v{position}"


def materialise(frame: pl.LazyFrame, source: Source, size: int) -> pl.LazyFrame:
    """Parse once for many queries: into memory, or for a large file onto the disk."""
    if size <= _IN_MEMORY_BYTES:
        return frame.collect().lazy()
    path = source.scratch_file()
    frame.sink_parquet(path, compression="lz4", statistics=False)
    return pl.scan_parquet(path, glob=False)
