"""Reading Parquet files, which only the process apart may do."""

from collections.abc import Callable, Collection, Sequence
from pathlib import Path

import polars as pl

from app.errors import Fault, InvalidInputError, refuse
from app.tables.frames import rows_per_batch, sink_parquet, text_key
from app.tables.grid import IS_FILLED_ROW, RECORD, TRIMMED
from app.tables.source import Source


def copy_cells(
    path: Path, source: Source, check_header: Callable[[list[str]], Collection[str]]
) -> tuple[list[str], list[Path]]:
    """Return the names, and write a grid's cells to sound files, a batch of rows in each.

    `check_header` may refuse the names, and returns those whose floats may stay floats.
    """
    frame = pl.scan_parquet(path, glob=False)
    schema = frame.collect_schema()
    names = [name.strip() for name in schema]
    numbers = check_header(names)
    height = _check_size(frame, source)
    columns = []
    for index, (name, dtype) in enumerate(zip(names, schema.dtypes(), strict=True)):
        cell = pl.nth(index)
        if not (name in numbers and dtype == pl.Float64):
            cell = _as_text(cell, dtype, frame)
        columns.append(cell.alias(text_key(index)))
    batches, rows = [], rows_per_batch(len(names))
    for start in range(0, height or 1, rows):
        batches.append(source.scratch_file())
        batch = frame.slice(start, rows).select(columns).with_row_index(RECORD, start).collect()
        batch = batch.with_columns(TRIMMED).filter(IS_FILLED_ROW)
        batch.write_ipc(batches[-1], compression="lz4")
    return names, batches


def join_parquet(first: Path, others: Sequence[Path], source: Source) -> Path:
    """Write the parts of one table as one file."""
    frames = [pl.scan_parquet(path, glob=False) for path in (first, *others)]
    if len({tuple(frame.collect_schema()) for frame in frames}) > 1:
        raise InvalidInputError("The parts in the zip have different columns. Send one table.")
    frame = pl.concat(frames, how="vertical_relaxed")
    _check_size(frame, source)
    sink_parquet(frame, target := source.scratch_file())
    return target


def _check_size(frame: pl.LazyFrame, source: Source) -> int:
    """Count the rows, and refuse a file that is too large unpacked, however small it is now."""
    schema = frame.collect_schema()
    for name, dtype in schema.items():
        if dtype.is_nested():
            raise refuse(Fault("The column holds lists or records. Flatten it.", column=name))
    height: int = frame.select(pl.len()).collect().item()
    source.limits.check_shape(height, len(schema))
    source.check_unpacked(height * len(schema))
    # One long text, stored once, can stand in every row.
    texts = pl.selectors.string() | pl.selectors.categorical() | pl.selectors.enum()
    lengths = pl.sum_horizontal(
        pl.lit(0),
        texts.cast(pl.String).str.len_bytes().cast(pl.Int64).sum(),
        pl.selectors.binary().bin.size().cast(pl.Int64).sum(),
    )
    source.check_unpacked(frame.select(lengths).collect(engine="streaming").item())
    return height


def _as_text(cell: pl.Expr, dtype: pl.DataType, frame: pl.LazyFrame) -> pl.Expr:
    if isinstance(dtype, pl.BaseExtension):
        stored = cell.ext.storage()
        return _as_text(stored, frame.select(stored).collect_schema().dtypes()[0], frame)
    if dtype == pl.Duration:
        return cell.dt.total_seconds(fractional=True).cast(pl.String)
    if dtype == pl.Time:
        return cell.dt.to_string("%H:%M:%S%.f")
    if dtype == pl.Binary and not _holds_utf8(cell, frame):
        return cell.bin.encode("hex")
    if dtype.is_numeric() or dtype.is_temporal():
        return cell.cast(pl.String)
    # A text file loses its NULs too. PostgreSQL could not store one.
    return cell.cast(pl.String).str.replace_all("\0", "", literal=True)


def _holds_utf8(cell: pl.Expr, frame: pl.LazyFrame) -> bool:
    """Some writers store text as plain bytes."""
    try:
        frame.select(cell.cast(pl.String).str.len_bytes().max()).collect(engine="streaming")
    except pl.exceptions.PolarsError:
        return False
    return True
