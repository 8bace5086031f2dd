"""Row ids: text that stays exactly as written, and matching it against the test table's."""

from functools import cached_property

import numpy as np
import polars as pl

from app.errors import Fault, quote_some, refuse
from app.methods.arrays import Integers
from app.tables.grid import FAULTS_PER_KIND, Grid

UNKNOWN = -1

_ROUNDED = r"^\d[.,]\d+[eE]\+\d\d$"
_ROUNDED_MESSAGE = (
    "{value} is a long id that a spreadsheet has rounded. Export the file again with ids as text."
)
_EMPTY_MESSAGE = "The id is empty. Give the row its id, or remove it."
_REPEATED_MESSAGE = "The id {value} is on an earlier line too. Each id may appear once."
_TOTAL = r"(?i)^((grand |sub)?totals?|sum):?$"
_MAX_SPARSENESS = 8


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
    numbers = ids.cast(pl.Int64, strict=False)
    if numbers.null_count() or ((ids < "1") & (ids != "0")).any():
        return None
    return numbers.to_numpy()


def _loosened(ids: pl.Series) -> pl.Series:
    return ids.str.normalize("NFC").str.replace(r"^(-?\d+)[.,]0+$", "$1")


def _lookup(keys: pl.Series, known: pl.DataFrame) -> Integers:
    found = keys.to_frame("id").join(known, on="id", how="left", maintain_order="left")
    return found["position"].fill_null(UNKNOWN).cast(pl.Int64).to_numpy(writable=True)


class IdIndex:
    """The test table's ids. Build it once: it keeps what makes later look-ups fast."""

    def __init__(self, ids: pl.Series) -> None:
        self.ids = ids

    def __len__(self) -> int:
        return len(self.ids)

    def locate(self, ids: pl.Series) -> Integers:
        """The test row of each id, or `UNKNOWN`."""
        if self._dense and (numbers := _as_integers(ids)) is not None:
            below_lowest, table = self._dense
            positions = table.take(numbers - below_lowest, mode="clip").astype(np.int64)
        else:
            positions = _lookup(ids, self._exact)
        if len(unknown := np.flatnonzero(positions == UNKNOWN)):
            positions[unknown] = _lookup(_loosened(ids.gather(unknown)), self._loose)
        return positions

    def align(self, grid: Grid, column: str) -> tuple[Integers, list[Fault]]:
        """The test row of each of the grid's rows. With no faults, it is a permutation."""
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
                "The id {value} is not in the test table. Write each id exactly as it is there.",
            ),
        ]
        if len(absent := np.flatnonzero(~seen[:-1])):
            named = quote_some(self.ids.gather(absent[:FAULTS_PER_KIND]).to_list(), len(absent))
            faults.append(Fault(f"Test ids are missing: {named}. Add their rows.", column=column))
        return positions, faults

    @cached_property
    def _dense(self) -> tuple[int, np.typing.NDArray[np.int32]] | None:
        """Closely spaced whole numbers index an array, which has `UNKNOWN` at both ends."""
        numbers = _as_integers(self.ids)
        if numbers is None or np.ptp(numbers) > _MAX_SPARSENESS * len(numbers):
            return None
        below_lowest = int(numbers.min()) - 1
        table = np.full(np.ptp(numbers) + 3, UNKNOWN, dtype=np.int32)
        table[numbers - below_lowest] = np.arange(len(numbers))
        return below_lowest, table

    @cached_property
    def _exact(self) -> pl.DataFrame:
        return self.ids.to_frame("id").with_row_index("position")

    @cached_property
    def _loose(self) -> pl.DataFrame:
        """`1.0` finds `1`, unless two test ids could be meant."""
        return self._exact.with_columns(id=_loosened(self.ids)).unique("id", keep="none")
