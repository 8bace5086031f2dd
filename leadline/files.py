"""From what a caller has to a file that can be sent, and from an answer to the disk."""

import io
import os
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, Protocol
from uuid import uuid4

if TYPE_CHECKING:
    import polars as pl


class PandasFrame(Protocol):
    def reset_index(self) -> Any: ...


type Place = str | os.PathLike[str]
type Table = Place | bytes | IO[bytes] | pl.DataFrame | pl.LazyFrame | PandasFrame
"""A path, a file's content, an open binary file, or a Polars or pandas frame."""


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
    elif hasattr(table, "read"):
        copy.writelines(blocks(getattr(table, "buffer", table)))
    elif hasattr(table, "reset_index"):
        _write(_from_pandas(table), copy)
    elif hasattr(table, "lazy"):
        table.lazy().sink_parquet(copy, compression="lz4", statistics=False)
    else:
        raise TypeError(f"Expected a path, bytes, a binary file or a frame, not {type(table)}.")


def _from_pandas(frame: Any) -> pl.DataFrame:
    """A named index is a column. Polars' own conversion would need pyarrow."""
    import numpy as np
    import polars as pl

    def convert(name: object, column: Any) -> pl.Series:
        if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf":
            return pl.Series(str(name), column.to_numpy(), nan_to_null=True)
        cells = column.astype("string").to_numpy(object, na_value=None)
        return pl.Series(str(name), cells.tolist(), pl.String)

    frame = frame.to_frame() if frame.ndim == 1 else frame
    if any(name is not None and name not in frame.columns for name in frame.index.names):
        frame = frame.reset_index()
    return pl.DataFrame([convert(name, column) for name, column in frame.items()])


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
