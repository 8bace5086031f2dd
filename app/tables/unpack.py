"""Getting the table out of a gzip file, a zip file or a workbook."""

import gzip
import re
import zipfile
import zlib
from collections.abc import Sequence
from pathlib import Path, PurePosixPath
from typing import IO, Literal

from app.errors import InvalidInputError, is_disk_full
from app.tables.isolation import read_apart
from app.tables.parquet import join_parquet
from app.tables.parts import join_text, part_order
from app.tables.source import Source
from app.tables.workbook import require_one, sheet_as_csv

Format = Literal["text", "parquet", "gzip", "zip", "xls"]

_SIGNATURES: dict[bytes, Format] = {
    b"PAR1": "parquet",
    b"\x1f\x8b": "gzip",
    b"PK\x03\x04": "zip",
    b"PK\x05\x06": "zip",
    b"\xd0\xcf\x11\xe0": "xls",
}
_OTHER_ARCHIVES = (b"7z\xbc\xaf", b"\xfd7zXZ", b"BZh91AY", b"\x28\xb5\x2f\xfd", b"Rar!\x1a")
_TAR_SIGNATURES, _TAR_OFFSET = (b"ustar\x0000", b"ustar  \0"), 257
_TABLE_SUFFIXES = {".csv", ".tsv", ".parquet", ".xlsx", ".gz"}
_SYSTEM_FILE = re.compile(r"\..*|_SUCCESS|_(common_)?metadata|_(started|committed)_.*")
_MAX_LAYERS = 3
_BLOCK_BYTES = 1 << 20
# A damaged zip can name any offset, method or file name.
_DAMAGE = (OSError, ValueError, EOFError, NotImplementedError, zipfile.BadZipFile, zlib.error)


def file_format(path: Path) -> Format:
    with path.open("rb") as file:
        start = file.read(512)
    if start.startswith(_TAR_SIGNATURES, _TAR_OFFSET):
        raise InvalidInputError("A tar archive cannot be read. Send the table itself, or a zip.")
    if start.startswith(_OTHER_ARCHIVES):
        raise InvalidInputError("This kind of archive cannot be read. Use gzip or zip.")
    return next((name for mark, name in _SIGNATURES.items() if start.startswith(mark)), "text")


def file_suffix(path: Path) -> str:
    """The ending under which other programs will open the file."""
    if (name := file_format(path)) == "zip":
        with zipfile.ZipFile(path) as archive:
            return "xlsx" if "xl/workbook.xml" in archive.namelist() else "zip"
    return {"text": "csv", "gzip": "csv.gz"}.get(name, name)


def unpack(source: Source, expected: Sequence[str]) -> Path:
    """A text or Parquet file that holds the source's table, known by its `expected` names."""
    return _Unpacker(source, expected).table()


def may_hold_more(path: Path) -> bool:
    """Whether a file could hold anything beside its table, judged without unpacking it."""
    if (packing := file_format(path)) != "gzip":
        return packing in ("zip", "xls")
    with gzip.open(path) as packed:
        start = packed.read(_TAR_OFFSET + 8)
    return start.startswith(_TAR_SIGNATURES, _TAR_OFFSET) or start.startswith(tuple(_SIGNATURES))


def table_alone(source: Source, expected: Sequence[str]) -> Path | None:
    """Unpack the table if the upload holds anything beside it. None if it holds nothing else."""
    unpacker = _Unpacker(source, expected)
    table = unpacker.table()
    return table if unpacker.passed_over else None


class _Unpacker:
    def __init__(self, source: Source, expected: Sequence[str]) -> None:
        self._source, self._expected = source, expected
        self.passed_over = False
        """Whether some layer held more than the table."""

    def table(self) -> Path:
        try:
            return self._unpack(self._source.path, _MAX_LAYERS)
        except _DAMAGE as error:
            if is_disk_full(error):
                raise
            raise InvalidInputError(
                f"The file is damaged or cut short ({error}). Save it again and resend it."
            ) from error

    def _unpack(self, path: Path, layers: int) -> Path:
        if (packing := file_format(path)) in ("text", "parquet"):
            return path
        if not layers:
            raise InvalidInputError(
                f"The table is packed more than {_MAX_LAYERS} times. Unpack it first."
            )
        open_layer = {"gzip": self._gunzip, "zip": self._unzip, "xls": self._sheet}[packing]
        return self._unpack(open_layer(path), layers - 1)

    def _gunzip(self, path: Path) -> Path:
        with path.open("rb") as raw, gzip.open(raw) as packed:
            return self._copy(raw, packed)

    def _sheet(self, path: Path) -> Path:
        table, has_other_sheets = sheet_as_csv(path, self._source, self._expected)
        self.passed_over |= has_other_sheets
        return table

    def _unzip(self, path: Path) -> Path:
        with path.open("rb") as raw, zipfile.ZipFile(raw) as archive:
            self._source.check_unpacked(sum(member.file_size for member in archive.infolist()))
            if {"xl/workbook.xml", "META-INF/manifest.xml"} & set(archive.namelist()):
                return self._sheet(path)
            files = [each for each in archive.infolist() if each.file_size or not each.is_dir()]
            tables = _table_members(files)
            self.passed_over |= len(tables) < len(files) or bool(archive.comment)
            copies = {}
            for member in tables:
                if member.flag_bits & 1:
                    raise InvalidInputError("The zip has a password. Send the table without one.")
                with archive.open(member) as packed:
                    copies[member.filename] = self._copy(raw, packed)
        return self._join(copies) if len(copies) > 1 else copies.popitem()[1]

    def _join(self, copies: dict[str, Path]) -> Path:
        parts, size = {}, 0
        for name, copy in copies.items():
            part = self._gunzip(copy) if file_format(copy) == "gzip" else copy
            self._source.check_unpacked(size := size + part.stat().st_size)
            if part.stat().st_size:
                parts[name] = part
        formats = set(map(file_format, parts.values()))
        if formats == {"parquet"}:
            first, *others = parts.values()
            return read_apart(join_parquet, first, others, self._source)
        if formats == {"text"}:
            return join_text(parts, self._source, self._expected)
        require_one("zip", list(parts))
        return parts.popitem()[1]

    def _copy(self, raw: IO[bytes], packed: IO[bytes] | gzip.GzipFile) -> Path:
        """The ratio holds from the first bytes on, so a bomb is known long before its end."""
        source, target = self._source, self._source.scratch_file()
        with target.open("wb") as file:
            while block := packed.read(_BLOCK_BYTES):
                source.limits.check_size(file.tell() + len(block), min(raw.tell(), source.size))
                file.write(block)
        return target


def _table_members(files: list[zipfile.ZipInfo]) -> list[zipfile.ZipInfo]:
    """Find a zip's one table, or the parts of it in their order."""
    files = [member for member in files if _is_users_file(member)]
    tables = [
        member
        for member in files
        if PurePosixPath(member.filename).suffix.lower() in _TABLE_SUFFIXES
    ] or files
    names = [member.filename for member in tables]
    if order := part_order(names):
        return [tables[position] for position in order]
    require_one("zip", names)
    return tables


def _is_users_file(member: zipfile.ZipInfo) -> bool:
    path = PurePosixPath(member.filename)
    return not ("__MACOSX" in path.parts or _SYSTEM_FILE.fullmatch(path.name))
