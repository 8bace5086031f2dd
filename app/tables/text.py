"""Text files as UTF-8 with LF line ends."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import chardet

from app.errors import Fault, InvalidInputError, TooLargeError, refuse
from app.tables.source import Source

_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252")
_BLOCK_BYTES = 1 << 20
MAX_LINE_CHARACTERS = 16 << 20


def blocks(path: Path) -> Iterator[bytes]:
    with path.open("rb") as file:
        yield from iter(partial(file.read, _BLOCK_BYTES), b"")


def lines(path: Path) -> Iterator[str]:
    with path.open(encoding="utf-8", newline="\n") as file:
        for number, line in enumerate(iter(partial(file.readline, MAX_LINE_CHARACTERS), ""), 1):
            if len(line) == MAX_LINE_CHARACTERS:
                raise TooLargeError(
                    f"Line {number} passes the limit of {MAX_LINE_CHARACTERS:,} characters."
                )
            yield line


def as_utf8(path: Path, source: Source) -> Path:
    if all(block.isascii() and b"\r" not in block and b"\0" not in block for block in blocks(path)):
        return path
    # Every candidate reads ASCII alike, so the sample is the first block that has more.
    sample = next((block for block in blocks(path) if not block.isascii() or b"\0" in block), b"")
    found = chardet.detect(sample, include_encodings=_ENCODINGS, max_bytes=_BLOCK_BYTES)
    if found["encoding"] is None:
        raise InvalidInputError("The file is not a table. Send CSV, Parquet or xlsx.")
    target, line = source.scratch_file(), 1
    with (
        path.open(encoding=found["encoding"], errors="surrogateescape") as text,
        target.open("wb") as copy,
    ):
        try:
            while block := text.read(_BLOCK_BYTES):
                copy.write(block.replace("\0", "").replace("\ufeff", "").encode())
                line += block.count("\n")
        except UnicodeError as error:
            if isinstance(error, UnicodeEncodeError):
                line += error.object.count("\n", 0, error.start)
            message = f"This is not {found['encoding']} text like the rest. Save the file as UTF-8."
            raise refuse(Fault(message, line)) from error
    return target
