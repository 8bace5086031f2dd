"""Text files as UTF-8 with LF line ends."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from chardet import UniversalDetector

from app.errors import Fault, InvalidInputError, TooLargeError, quote, refuse
from app.tables.garbled import find_garbled
from app.tables.source import Source

# chardet judges other code pages by a file's first 16 KB, which in a table are mostly digits.
# Offered Windows-1251 too, it reads a Western "café" as Cyrillic, so only one is offered.
_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")
# chardet holds all that it examines in memory.
_EXAMINED_BYTES = 64 << 20
_BLOCK_BYTES = 1 << 20
MAX_LINE_CHARACTERS = 16 << 20

_OTHER_ENCODING = "The file is in another encoding, or in a mix of them. Save it as UTF-8."


def blocks(path: Path) -> Iterator[bytes]:
    with path.open("rb") as file:
        yield from iter(partial(file.read, _BLOCK_BYTES), b"")


def blocks_of_lines(path: Path, skip: int) -> Iterator[bytes]:
    """Yield what follows the first `skip` lines, in blocks that each end with a line break."""
    with path.open("rb") as file:
        for _ in range(skip):
            file.readline()
        while block := file.read(_BLOCK_BYTES):
            if len(rest := file.readline(MAX_LINE_CHARACTERS)) == MAX_LINE_CHARACTERS:
                raise _too_long("A line")
            block += rest
            yield block if block.endswith(b"\n") else block + b"\n"


def lines(path: Path) -> Iterator[str]:
    with path.open(encoding="utf-8", newline="\n") as file:
        for number, line in enumerate(iter(partial(file.readline, MAX_LINE_CHARACTERS), ""), 1):
            if len(line) == MAX_LINE_CHARACTERS:
                raise _too_long(f"Line {number}")
            yield line


def _too_long(line: str) -> TooLargeError:
    return TooLargeError(f"{line} passes the limit of {MAX_LINE_CHARACTERS:,} characters.")


def as_utf8(path: Path, source: Source) -> Path:
    """Decode a text file, or refuse it if its encoding is not one of ours."""
    if all(block.isascii() and b"\r" not in block and b"\0" not in block for block in blocks(path)):
        return path
    encoding, target, line = _encoding(path), source.scratch_file(), 1
    with (
        path.open(encoding=encoding, errors="surrogateescape") as text,
        target.open("wb") as copy,
    ):
        try:
            while block := text.read(_BLOCK_BYTES):
                copy.write(block.replace("\0", "").replace("\ufeff", "").encode())
                line += block.count("\n")
        except UnicodeError as error:
            if isinstance(error, UnicodeEncodeError):
                line += error.object.count("\n", 0, error.start)
            raise refuse(Fault(f"This is not {encoding} text. {_OTHER_ENCODING}", line)) from error
    if encoding == "cp1252" and (garbled := find_garbled(lines(target))):
        line, word = garbled
        raise refuse(Fault(f"{quote(word)} is not Windows-1252 text. {_OTHER_ENCODING}", line))
    return target


def _encoding(path: Path) -> str:
    detector = UniversalDetector(
        include_encodings=_ENCODINGS, max_bytes=_EXAMINED_BYTES, compat_names=False
    )
    for block in blocks(path):
        detector.feed(block)
    if (encoding := detector.close()["encoding"]) is None:
        raise InvalidInputError("The file is not a table. Send CSV in UTF-8, Parquet or xlsx.")
    return "utf-8" if encoding == "ascii" else encoding
