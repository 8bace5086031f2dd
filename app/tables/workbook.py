"""Getting the table out of a workbook."""

import csv
from collections.abc import Sequence
from pathlib import Path

from python_calamine import CalamineSheet, CalamineWorkbook

from app.errors import InvalidInputError, quote_some
from app.tables.isolation import ReaderStoppedError, memory_allowance, read_apart
from app.tables.names import Names
from app.tables.source import Source

_NOTE_ROWS = 20
# Calamine holds every cell from a sheet's first to its last, filled or not, and cannot be asked
# how many that is. A filled cell takes some 100 bytes, and at least 2 in the upload.
_LEAST_MEMORY = 128 << 20
_MEMORY_PER_BYTE = 100
_MEMORY_PER_CELL = 200


def sheet_as_csv(path: Path, source: Source, expected: Sequence[str]) -> tuple[Path, bool]:
    """Write the table's sheet as CSV, and say whether any other sheet is filled.

    Going through CSV gives a sheet the same treatment of titles, blanks and line numbers.
    """
    try:
        return read_apart(_write_sheet, path, source, expected)
    except ReaderStoppedError as error:
        raise InvalidInputError(
            "The workbook is damaged, or takes too much memory, as when a stray cell lies far from"
            " the table. Delete the rows and columns beyond the table, or save it as CSV."
        ) from error


def _write_sheet(path: Path, source: Source, expected: Sequence[str]) -> tuple[Path, bool]:
    limits, target = source.limits, source.scratch_file()
    memory = _LEAST_MEMORY + min(_MEMORY_PER_BYTE * source.size, _MEMORY_PER_CELL * limits.cells)
    with (
        memory_allowance(memory),
        path.open("rb") as file,
        CalamineWorkbook.from_filelike(file) as workbook,
    ):
        sheets = [
            workbook.get_sheet_by_name(name, load_merged_cells=False)
            for name in workbook.sheet_names
        ]
        filled = [sheet for sheet in sheets if sheet.height]
        tables = [sheet for sheet in filled if not _is_note(sheet, expected)] or filled
        require_one("workbook", [sheet.name for sheet in tables])
        with target.open("w", encoding="utf-8", newline="") as text:
            # With all text in quotes, a line break in a cell is not taken for a stray quote's.
            writer = csv.writer(text, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC)
            size = 0
            for row in tables[0].iter_rows():
                size += writer.writerow([] if row.count("") == len(row) else map(_as_typed, row))
                source.check_unpacked(size)
    return target, len(filled) > 1


def require_one(container: str, tables: list[str]) -> None:
    if not tables:
        raise InvalidInputError(f"The {container} is empty.")
    if len(tables) > 1:
        raise InvalidInputError(
            f"The {container} holds {len(tables)} tables ({quote_some(tables)}). Send just one."
        )


def _is_note(sheet: CalamineSheet, expected: Sequence[str]) -> bool:
    """A longer sheet is never passed over, as it may be the table that was meant."""
    if sheet.height > _NOTE_ROWS:
        return False
    return not Names(str(cell) for row in sheet.iter_rows() for cell in row).find(*expected)


def _as_typed(cell: object) -> object:
    """A sheet holds 12 as 12.0, and keeps 15 digits."""
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < 1e15:
        return int(cell)
    return cell
