"""A process apart for native readers, which a damaged Parquet file or workbook can abort."""

import errno
import multiprocessing
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import psutil

from app import machine
from app.errors import InvalidInputError, LeadlineError, is_disk_full, quote

_MOST_IDLE = 2
_MEMORY_SHARE = 0.5
_LEAST_SECONDS = 120
_SLOWEST_BYTES_PER_SECOND = 200_000
_REUSABLE_BYTES = 500 << 20


class ReaderStoppedError(InvalidInputError):
    """The process apart gave no answer."""


class _Reader:
    def __init__(self) -> None:
        self.pipe, theirs = multiprocessing.Pipe()
        context = multiprocessing.get_context("spawn")
        self._process = context.Process(target=_serve, args=(theirs,), daemon=True)
        with theirs:
            self._process.start()

    def is_reusable(self) -> bool:
        with suppress(psutil.Error):
            size: int = psutil.Process(self._process.pid).memory_info().rss
            return self._process.is_alive() and size < _REUSABLE_BYTES
        return False

    def stop(self) -> None:
        self._process.kill()
        self._process.join()
        self.pipe.close()


# Starting one takes longer than reading most files.
_IDLE: list[_Reader] = []


def _take_reader() -> _Reader:
    with suppress(IndexError):
        while not (reader := _IDLE.pop()).is_reusable():
            reader.stop()
        return reader
    return _Reader()


def read_apart[Result](read: Callable[..., Result], path: Path, *arguments: object) -> Result:
    """`read(path, *arguments)`, with any failure blamed on the file."""
    reader, answer = _take_reader(), None
    seconds = _LEAST_SECONDS + path.stat().st_size / _SLOWEST_BYTES_PER_SECOND
    with suppress(EOFError, OSError):
        reader.pipe.send((read, path, *arguments))
        answer = reader.pipe.recv() if reader.pipe.poll(seconds) else None
    if answer is not None and reader.is_reusable() and len(_IDLE) < _MOST_IDLE:
        _IDLE.append(reader)
    else:
        reader.stop()
    if answer is None:
        raise ReaderStoppedError(_damaged("it takes too much memory or time"))
    if isinstance(answer, Exception):
        raise answer
    result: Result = answer
    return result


@contextmanager
def memory_allowance(size: int) -> Iterator[None]:
    """Let the process apart take only `size` more bytes. A reader that asks for more aborts it."""
    if sys.platform == "win32":  # It has no such limit, and runs only `leadline setup`.
        yield
        return
    import resource

    soft, hard = resource.getrlimit(resource.RLIMIT_DATA)
    usage = psutil.Process().memory_info()
    allowed = getattr(usage, "data", usage.vms) + size  # Only Linux reports `data`.
    if soft == resource.RLIM_INFINITY or allowed < soft:
        with suppress(ValueError):  # macOS refuses some sizes.
            resource.setrlimit(resource.RLIMIT_DATA, (allowed, hard))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_DATA, (soft, hard))


def _damaged(cause: object) -> str:
    return f"The file is damaged and cannot be read ({quote(cause)}). Save it again, or as CSV."


def _serve(pipe: Connection) -> None:
    """It ends when the other end closes, as when that process is killed."""
    allowed = int(_MEMORY_SHARE * machine.memory_bytes())
    with memory_allowance(allowed), suppress(EOFError, OSError, KeyboardInterrupt):
        while True:
            pipe.send(_outcome(*pipe.recv()))


def _outcome(read: Callable[..., Any], *arguments: object) -> object:
    try:
        return read(*arguments)
    except LeadlineError as error:
        return error
    except BaseException as error:  # A panic in Rust is no Exception.
        return (
            OSError(errno.ENOSPC, str(error))
            if is_disk_full(error)
            else InvalidInputError(_damaged(error))
        )
