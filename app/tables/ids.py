"""Row ids: text that stays exactly as written, and matching it against the test table's."""

from collections.abc import Iterable
from functools import cached_property

import numpy as np
import polars as pl
from numpy.typing import NDArray

from app.errors import Fault, quote_some, refuse
from app.methods.arrays import Integers
from app.tables.grid import FAULTS_PER_KIND, Grid

UNKNOWN = -1
JOINT = " | "
"""It stands between the parts of an id of several columns."""

_ROUNDED = r"^\d[.,]\d+(E\+\d\d|e\+(1[5-9]|[2-9]\d))$"
# R writes 100000 as 1e+05. Unlike a spreadsheet, it drops no digit in doing so.
_EXACT_EXPONENT = r"^\d(\.\d+)?e\+(0\d|1[0-4])$"
_ROUNDED_MESSAGE = (
    "{value} is a long id that a spreadsheet has rounded. Export the file again with ids as text."
)
_EMPTY_MESSAGE = "The id is empty. Give the row its id, or remove it."
_REPEATED_MESSAGE = "The id {value} is on an earlier line too. Each id may appear once."
_ENDS_IN_ZEROS = r"^(-?\d+)[.,]0+$"
_TOTAL = r"(?i)^((grand |sub)?totals?|sum):?$"
_MAX_SPARSENESS = 8


def joined(parts: Iterable[pl.Expr]) -> pl.Expr:
    """One id from several columns, or null if any is empty. `1.0` counts as `1` in each."""
    return pl.concat_str(
        (part.str.replace(_ENDS_IN_ZEROS, "$1") for part in parts), separator=JOINT
    )


def check_ids(grid: Grid, column: str) -> None:
    """Refuse a table's ids unless each names one row."""
    cell = grid.text(column)
    faults = grid.faults(cell.is_null(), column, _EMPTY_MESSAGE)
    faults += grid.faults(cell.str.contains(_ROUNDED), column, _ROUNDED_MESSAGE)
    if not faults and grid.series(cell.n_unique()).item() < grid.height:
        faults += grid.faults(~cell.is_first_distinct(), column, _REPEATED_MESSAGE)
    if grid.series(cell.last().str.contains(_TOTAL)).item():
        message = "{value} marks a row of totals. Remove it."
        faults += grid.faults(cell == cell.last(), column, message)
    if faults:
        raise refuse(*faults)


def _as_integers(ids: pl.Series) -> Integers | None:
    """The ids as numbers, if writing those back gives the same text."""
    query = (
        ids.to_frame()
        .lazy()
        .select(number=pl.first().cast(pl.Int64, strict=False), length=pl.first().str.len_bytes())
    )
    numbers, lengths = query.collect()
    if numbers.has_nulls():
        return None
    values = numbers.to_numpy()
    # A sign or a leading zero makes the text longer than the digits.
    powers = (10**power for power in range(1, len(str(values.max()))))
    digits = len(values) + sum(np.count_nonzero(values >= power) for power in powers)
    return values if digits == lengths.to_numpy().sum(dtype=np.int64) else None


def loosened(ids: pl.Series) -> pl.Series:
    """The ids with whole numbers in their plain spelling: `100` for `100.0` and `1e+02`."""
    cell = pl.first()
    spelt_out = pl.when(cell.str.contains(_EXACT_EXPONENT)).then(
        cell.cast(pl.Float64, strict=False).cast(pl.String)
    )
    plain = spelt_out.otherwise(cell).str.normalize("NFC").str.replace(_ENDS_IN_ZEROS, "$1")
    return ids.to_frame().select(plain).to_series()


class IdIndex:
    """A table's ids. Build it once: it keeps what makes later look-ups fast."""

    def __init__(self, ids: pl.Series, table: str = "test", *, was_reordered: bool = False) -> None:
        self.ids, self.table, self.was_reordered = ids, table, was_reordered

    def __len__(self) -> int:
        return len(self.ids)

    def locate(self, ids: pl.Series) -> Integers:
        """The test row of each id, or `UNKNOWN`."""
        if self._dense and (numbers := _as_integers(ids)) is not None:
            below_lowest, table = self._dense
            positions = table.take(numbers - below_lowest, mode="clip").astype(np.int64)
        else:
            positions = self._locate_by_hash(ids)
        if len(unknown := np.flatnonzero(positions == UNKNOWN)):
            keys = loosened(ids.gather(unknown)).to_frame("id")
            found = keys.join(self._loose, on="id", how="left", maintain_order="left")
            positions[unknown] = found["position"].cast(pl.Int64).fill_null(UNKNOWN)
        return positions

    def _locate_by_hash(self, ids: pl.Series) -> Integers:
        """A merge of sorted hashes takes a fraction of the time and memory of a join on text."""
        known, test_rows = self._hashes
        hashes = ids.hash().to_numpy()
        order = np.argsort(hashes)
        positions = np.empty(len(ids), dtype=np.int64)
        positions[order] = test_rows.take(np.searchsorted(known, hashes[order]), mode="clip")
        positions[self.ids.gather(positions).ne_missing(ids).to_numpy()] = UNKNOWN
        return positions

    def align(self, grid: Grid, column: str, *, whole: bool = True) -> tuple[Integers, list[Fault]]:
        """The table's row for each of the grid's. If `whole`, the grid must have them all."""
        ids = grid.series(grid.text(column))
        positions = self.locate(ids)
        seen = np.zeros(len(self) + 1, dtype=bool)
        seen[positions] = True
        if len(ids) == len(self) and seen[:-1].all():
            return positions, []

        unknown = pl.Series(positions == UNKNOWN) & ids.is_not_null()
        rounded = unknown & ids.str.contains(_ROUNDED)
        repeated = ~pl.Series(positions).is_first_distinct() & pl.Series(positions != UNKNOWN)
        faults = [
            *grid.faults_at(ids.is_null(), column, _EMPTY_MESSAGE),
            *grid.faults_at(rounded, column, _ROUNDED_MESSAGE),
            *grid.faults_at(repeated, column, _REPEATED_MESSAGE),
            *grid.faults_at(
                unknown & ~rounded,
                column,
                f"The id {{value}} is not in the {self.table} table."
                " Write each id exactly as it is there.",
            ),
        ]
        if whole and len(absent := np.flatnonzero(~seen[:-1])):
            named = quote_some(self.ids.gather(absent[:FAULTS_PER_KIND]).to_list(), len(absent))
            faults.append(Fault(f"Test ids are missing: {named}. Add their rows.", column=column))
        return positions, faults

    @cached_property
    def _dense(self) -> tuple[int, NDArray[np.int32]] | None:
        """Closely spaced whole numbers index an array, which has `UNKNOWN` at both ends."""
        numbers = _as_integers(self.ids)
        if numbers is None or np.ptp(numbers) > _MAX_SPARSENESS * len(numbers):
            return None
        below_lowest = int(numbers.min()) - 1
        table = np.full(np.ptp(numbers) + 3, UNKNOWN, dtype=np.int32)
        table[numbers - below_lowest] = np.arange(len(numbers))
        return below_lowest, table

    @cached_property
    def _hashes(self) -> tuple[NDArray[np.uint64], NDArray[np.int32]]:
        hashes = self.ids.hash().to_numpy()
        order = np.argsort(hashes).astype(np.int32)
        return hashes[order], order

    @cached_property
    def _loose(self) -> pl.DataFrame:
        """`1.0` finds `1`, unless two test ids could be meant."""
        keys = loosened(self.ids).to_frame("id").with_row_index("position")
        return keys.unique("id", keep="none")
