"""Files that leave the service in bulk: zips of submissions, and lists for spreadsheets."""

import csv
import io
import zipfile
from collections.abc import Iterable, Iterator, Sequence

_FORMULA_STARTS = ("=", "+", "-", "@")


class _Sink(io.RawIOBase):
    """It cannot seek, which makes `zipfile` write a zip that can be streamed."""

    def __init__(self) -> None:
        self._parts: list[bytes] = []

    def write(self, part: bytes) -> int:  # type: ignore[override]
        self._parts.append(part)
        return len(part)

    def drain(self) -> bytes:
        parts, self._parts = self._parts, []
        return b"".join(parts)


def zip_stream(files: Iterable[tuple[str, bytes]]) -> Iterator[bytes]:
    """Not compressed: deflating digits takes longer than making them."""
    sink = _Sink()
    with zipfile.ZipFile(sink, "w") as archive:
        for name, content in files:
            member = zipfile.ZipInfo(name)
            member.external_attr = 0o100644 << 16
            archive.writestr(member, content)
            yield sink.drain()
    yield sink.drain()


def spreadsheet_csv(header: Sequence[str], rows: Iterable[Sequence[object]]) -> bytes:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    file = io.StringIO()
    # Quoted text stays one cell where the spreadsheet splits on semicolons too.
    writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(header)
    writer.writerows(map(_inert, row) for row in rows)
    return file.getvalue().encode()


def _inert(cell: object) -> object:
    is_formula = isinstance(cell, str) and cell.lstrip().startswith(_FORMULA_STARTS)
    return f"'{cell}" if is_formula else cell
