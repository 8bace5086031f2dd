"""A file waiting to be read, with the user's reading options and the limits that apply."""

import sys
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Literal, NoReturn
from uuid import uuid4

from app.errors import TooLargeError
from app.settings import Settings

ColumnType = Literal["number", "date", "text", "empty"]
DateOrder = Literal["day_first", "month_first"]
DecimalMark = Literal["point", "comma"]

# Even a sample submission of constants packs less tightly; a bomb packs about 1,000 times.
_MAX_RATIO = 500
_ANY_RATIO_BYTES = 64 << 20


@dataclass(frozen=True)
class Limits:
    unpacked_bytes: int
    rows: int
    columns: int
    cells: int = sys.maxsize
    reason: str = ""
    """A sentence for the error that says where the limits come from."""

    def check_size(self, size: int, packed_bytes: int) -> None:
        """Refuse to unpack `packed_bytes` to `size` bytes if that is too much, or a bomb."""
        limit = min(self.unpacked_bytes, max(_ANY_RATIO_BYTES, _MAX_RATIO * packed_bytes))
        if size > limit:
            self._refuse(f"The file unpacks to more than {limit:,} bytes, the limit for it.")

    def check_shape(self, rows: int, columns: int) -> None:
        """Refuse a table that has, or has so far shown, too many rows, columns or cells."""
        for count, limit, unit in (
            (columns, self.columns, "columns"),
            (rows, self.rows, "rows"),
            (rows * columns, self.cells, "cells"),
        ):
            if count > limit:
                self._refuse(f"The file has at least {count:,} {unit}, and the limit is {limit:,}.")

    def most_rows(self, columns: int) -> int:
        return min(self.rows, self.cells // columns)

    def _refuse(self, message: str) -> NoReturn:
        raise TooLargeError(f"{message} {self.reason}".rstrip())


def table_limits(settings: Settings) -> Limits:
    return Limits(settings.max_unpacked_bytes, settings.max_rows, settings.max_columns)


@dataclass(frozen=True)
class ReadOptions:
    """What settles a file that could be read in more than one way."""

    header: list[str] | None = None
    column_types: dict[str, ColumnType] = field(default_factory=dict)
    date_order: DateOrder | None = None
    decimal: DecimalMark | None = None


@dataclass(frozen=True)
class Source:
    path: Path
    scratch: Path
    """A folder for working copies, which the caller removes."""
    limits: Limits
    options: ReadOptions = field(default_factory=ReadOptions)

    @cached_property
    def size(self) -> int:
        return self.path.stat().st_size

    def check_unpacked(self, size: int) -> None:
        self.limits.check_size(size, self.size)

    def scratch_file(self) -> Path:
        return self.scratch / uuid4().hex
