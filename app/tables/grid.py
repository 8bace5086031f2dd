"""A file's cells as text, and the way from a bad cell to its line."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import polars as pl

from app.errors import Fault, quote, quote_some, refuse
from app.tables.frames import text_key
from app.tables.names import Names
from app.tables.source import Source

RECORD = "record"
FAULTS_PER_KIND = 5
_HEAD_ROWS = 1000

TRIMMED = pl.col(pl.String).str.strip_chars().replace("", None)
IS_FILLED_ROW = pl.any_horizontal(pl.exclude(RECORD).is_not_null())


@dataclass(frozen=True)
class Grid:
    source: Source
    positions: dict[str, int]
    """The named columns, in the file's order."""
    cells: pl.LazyFrame
    """Trimmed text (or floats) or null, without blank rows, and each row's `RECORD` number."""
    height: int
    lines_above: int
    untrimmed: pl.LazyFrame | None = None
    """The cells of a text file as they were parsed. Other files have one line per row."""
    line_numbers: pl.Series | None = None
    """Where blank lines were dropped before parsing, the number of each line that was kept."""

    @property
    def columns(self) -> list[str]:
        return list(self.positions)

    @cached_property
    def names(self) -> Names:
        return Names(self.positions)

    @cached_property
    def head(self) -> pl.DataFrame:
        return self.cells.head(_HEAD_ROWS).collect()

    def require_column(self, *spellings: str) -> str:
        if (column := self.names.find(*spellings)) is None:
            raise refuse(self.missing_column(spellings[0]))
        return column

    def with_column(self, name: str, cells: pl.Expr) -> Grid:
        """Add a column that the file does not have, or replace one."""
        position = self.positions.get(name, len(self.cells.collect_schema()))
        added = self.cells.with_columns(cells.cast(pl.String).alias(text_key(position)))
        return replace(self, positions=self.positions | {name: position}, cells=added)

    def key(self, column: str) -> str:
        return text_key(self.positions[column])

    def text(self, column: str) -> pl.Expr:
        return pl.col(self.key(column)).cast(pl.String)

    def plain_numbers(self, column: str) -> pl.Expr:
        """Read numbers as a program would write them, with null for any other cell."""
        return pl.col(self.key(column)).cast(pl.Float64, strict=False)

    def series(self, expression: pl.Expr) -> pl.Series:
        return self.cells.select(expression).collect().to_series()

    def header_fault(self, message: str, column: str | None = None) -> Fault:
        return Fault(message, self.lines_above or 1, column)

    def missing_column(self, name: str) -> Fault:
        return self.header_fault(no_such_column(self.columns), name)

    def faults(self, bad: pl.Expr, column: str, message: str) -> list[Fault]:
        """The first few rows where `bad` holds. `{value}` in the message stands for the cell."""
        found = self.cells.select(RECORD, self.text(column), bad.alias("bad")).filter("bad")
        first = found.head(FAULTS_PER_KIND).collect()
        faults = [
            Fault(
                message.replace("{value}", quote(value) if value else "An empty cell"), line, column
            )
            for line, value in zip(
                self.lines(first[RECORD].to_list()), first[self.key(column)], strict=True
            )
        ]
        if len(faults) == FAULTS_PER_KIND:
            rest = found.select(pl.len()).collect().item() - FAULTS_PER_KIND
            faults += [Fault(f"{rest:,} more rows have the same fault.", column=column)] * (
                rest > 0
            )
        return faults

    def faults_at(self, bad: pl.Series, column: str, message: str) -> list[Fault]:
        """List faults as `faults` does, from one flag per row."""
        if not bad.any():
            return []
        records = self.series(pl.col(RECORD)).filter(bad)
        return self.faults(pl.col(RECORD).is_in(records.implode()), column, message)

    def lines(self, records: list[int]) -> list[int]:
        """The lines on which records start, allowing for line breaks inside quotes."""
        if self.untrimmed is None or not records:
            return [self.lines_above + 1 + record for record in records]
        breaks = pl.sum_horizontal(pl.col(pl.String).str.count_matches("\n", literal=True))
        above = self.untrimmed.head(max(records) + 1).select(breaks.cum_sum() - breaks)
        extra = above.collect().to_series().gather(records)
        offsets = [record + more for record, more in zip(records, extra, strict=True)]
        if self.line_numbers is None:
            return [self.lines_above + 1 + offset for offset in offsets]
        return self.line_numbers.gather(offsets).to_list()


def no_such_column(found: Sequence[str]) -> str:
    return (
        f"The file has no such column. Its header is {quote_some(found)}."
        " Rename the column or, if the file has no header, name its columns with `header`."
    )
