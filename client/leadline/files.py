"""From what a caller has to a file that can be sent, and from an answer to the disk."""

from __future__ import annotations

import codecs
import csv
import io
import os
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, Protocol, TypeAlias
from uuid import uuid4

from leadline.errors import LeadlineError

if TYPE_CHECKING:
    import polars as pl


class PandasFrame(Protocol):
    def reset_index(self) -> Any: ...


class Columns(dict[str, Any]):
    """NumPy arrays by name."""


Place: TypeAlias = "str | os.PathLike[str]"
Table: TypeAlias = "Place | bytes | IO[bytes] | pl.DataFrame | pl.LazyFrame | PandasFrame | Columns"
"""A path, a file's content, an open binary file, or a Polars or pandas frame."""


def is_file(table: object) -> bool:
    return isinstance(table, str | os.PathLike | bytes) or callable(getattr(table, "read", None))


@contextmanager
def readable(table: Table) -> Iterator[IO[bytes]]:
    """Open a table at its start, and able to go back there for another try."""
    if isinstance(table, bytes):
        yield io.BytesIO(table)
    elif isinstance(table, str | os.PathLike) and Path(table).is_file():
        with Path(table).open("rb") as file:
            yield file
    else:
        with tempfile.TemporaryFile() as copy:
            _write(table, copy)
            copy.seek(0)
            yield copy


def _write(table: Any, copy: IO[bytes]) -> None:
    if isinstance(table, str | os.PathLike):  # A pipe, or else `open` says what is wrong.
        with Path(table).open("rb") as pipe:
            copy.writelines(blocks(pipe))
    elif is_file(table):
        copy.writelines(blocks(getattr(table, "buffer", table)))
    elif hasattr(table, "reset_index"):
        _write(_from_pandas(table), copy)
    elif isinstance(table, Columns):
        _write_columns(table, copy)
    elif hasattr(table, "lazy"):
        table.lazy().sink_parquet(copy, compression="lz4", statistics=False)
    else:
        raise TypeError(f"Expected a path, bytes, a binary file or a frame, not {type(table)}.")


def _from_pandas(frame: Any) -> Columns:
    """A named index is a column."""
    import numpy as np

    def convert(column: Any) -> Any:
        if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf":
            return column.to_numpy()
        return column.astype("string").to_numpy(object, na_value=None)

    frame = frame.to_frame() if frame.ndim == 1 else frame
    if any(name is not None and name not in frame.columns for name in frame.index.names):
        frame = frame.reset_index()
    if (
        len(columns := Columns({str(name): convert(each) for name, each in frame.items()}))
        < frame.shape[1]
    ):
        raise LeadlineError("Two of the frame's columns have one name. Rename or remove one.")
    return columns


def _write_columns(columns: Columns, copy: IO[bytes]) -> None:
    """Polars writes many times faster than the standard library, but need not be installed."""

    def as_text(cells: Any) -> list[str | None]:
        return [None if cell is None or cell != cell else str(cell) for cell in cells.tolist()]

    if find_spec("polars"):
        import polars as pl

        series = [
            pl.Series(name, cells, nan_to_null=True)
            if cells.dtype.kind in "biuf"
            else pl.Series(name, as_text(cells), pl.String)
            for name, cells in columns.items()
        ]
        _write(pl.DataFrame(series), copy)
    else:
        writer = csv.writer(codecs.getwriter("utf-8")(copy))
        writer.writerow(columns)
        writer.writerows(zip(*map(as_text, columns.values()), strict=True))


def blocks(file: IO[bytes]) -> Iterator[bytes]:
    while block := file.read(1 << 20):
        yield block


def write_whole(path: Path, content: Iterable[bytes]) -> Path:
    """A download that breaks off leaves no half of a file, and spoils no older one."""
    if path.exists() and not path.is_file():  # Such as /dev/stdout.
        with path.open("wb") as device:
            device.writelines(content)
        return path
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{uuid4().hex}.partial")
    try:
        with partial.open("wb") as file:
            file.writelines(content)
        return partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
