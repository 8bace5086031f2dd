"""Numbers as people write them: decimal commas, thousands marks and words for a gap."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import cast

import polars as pl

from app.errors import MAX_FAULTS, Fault, refuse
from app.tables.grid import Grid
from app.tables.source import DecimalMark

_GAP_WORDS = ["na", "n/a", "<na>", "nan", "nat", "null", "none", "?", "-", ".", "\\n"]
# Spreadsheets translate their errors. These are the English, German, French and Spanish ones.
SPREADSHEET_ERRORS = [
    *("#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!", "#spill!", "#calc!"),
    *("#error!", "#nv", "#wert!", "#bezug!", "#zahl!", "#valeur!", "#nom?", "#nombre!", "#nul!"),
    *("#n/d", "#¡div/0!", "#¡valor!", "#¡ref!", "#¿nombre?", "#¡num!", "#¡nulo!"),
]
# MySQL writes a missing date as zeros.
_ZERO_DATES = [
    date + time
    for date in ("0000-00-00", "0000/00/00", "00/00/0000", "00.00.0000", "00-00-0000")
    for time in ("", " 00:00", " 00:00:00", "t00:00:00", " 00:00:00.000000")
]
MISSING = [*_GAP_WORDS, *SPREADSHEET_ERRORS, *_ZERO_DATES]

_SPELLINGS: dict[DecimalMark, str] = {
    "point": r"^[+-]?(([1-9]\d{0,2}([,' ]\d{3})+|\d+)(\.\d*)?|\.\d+)(e[+-]?\d+)?$",
    "comma": r"^[+-]?(([1-9]\d{0,2}([.' ]\d{3})+|\d+)(,\d*)?|,\d+)(e[+-]?\d+)?$",
}
LARGEST_VALUE = 1e100
"""Squares and sums of anything smaller stay finite."""
_LARGEST_WEIGHT = 1e15
_INFINITY = r"^[+-]?inf(inity)?$"


def tidy(cell: pl.Expr) -> pl.Expr:
    return cell.str.normalize("NFKC").str.replace("\u2212", "-", literal=True).str.to_lowercase()


def is_missing(cell: pl.Expr) -> pl.Expr:
    return cell.is_null() | cell.str.to_lowercase().is_in(MISSING)


def fits(tidied: pl.Expr, mark: DecimalMark) -> pl.Expr:
    return tidied.str.contains(f"{_SPELLINGS[mark]}|{_INFINITY}")


def _parse(cell: pl.Expr, mark: DecimalMark) -> pl.Expr:
    tidied = tidy(cell)
    digits = tidied.str.replace_all("[,' ]" if mark == "point" else "[.' ]", "")
    number = digits.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
    return pl.when(fits(tidied, mark)).then(number)


@dataclass(frozen=True)
class ParsedNumbers:
    values: dict[str, pl.Expr]
    """Per column: null where a cell is missing or is not a number."""
    with_strays: list[str]
    """The columns in which some cell is neither a number nor missing."""
    ambiguities: list[Fault]


def read_numbers(grid: Grid, columns: Sequence[str]) -> ParsedNumbers:
    values = {column: grid.plain_numbers(column) for column in columns}
    unusual = with_strays(grid, values)
    chosen = grid.source.options.decimal
    if not unusual and chosen != "comma":
        return ParsedNumbers(values, [], [])

    votes = _votes(grid, unusual)
    shown = {mark for mark, _ in votes.values() if mark}
    file_mark = chosen or (shown.pop() if len(shown) == 1 else None)
    if file_mark != "point":
        # Beside decimal commas, a plain-looking 1.250 may be a thousand and more.
        votes |= _votes(grid, [column for column in columns if column not in votes])
        shown = {mark for mark, _ in votes.values() if mark}
        file_mark = chosen or (shown.pop() if len(shown) == 1 else None)

    ambiguities = []
    for column, (own_mark, depends_on_mark) in votes.items():
        cell, mark = grid.text(column), chosen or own_mark or file_mark
        if mark is None and depends_on_mark and column in unusual:
            message = "{value} could be a decimal or thousands. Pass `decimal=comma` or `point`."
            ambiguities += grid.faults(cell.str.contains(",", literal=True), column, message)[:1]
        if column in unusual or mark == "comma":
            values[column] = _parse(cell, mark or "point")
    strays = with_strays(grid, {column: values[column] for column in votes})
    return ParsedNumbers(values, strays, ambiguities)


def with_strays(grid: Grid, values: dict[str, pl.Expr]) -> list[str]:
    """Find the columns in which a cell that is not a gap has no value."""

    def where(flags: dict[str, pl.Expr]) -> list[str]:
        if not flags:
            return []
        named = (flag.alias(grid.key(column)) for column, flag in flags.items())
        found = grid.cells.select(named).collect().row(0)
        return [column for column, flagged in zip(flags, found, strict=True) if flagged]

    # Counting nulls is cheap, and clears nearly every column.
    with_gaps = where(
        {
            column: value.null_count() > grid.text(column).null_count()
            for column, value in values.items()
        }
    )
    return where(
        {
            column: (~is_missing(grid.text(column).filter(values[column].is_null()))).any()
            for column in with_gaps
        }
    )


def _votes(grid: Grid, columns: Sequence[str]) -> dict[str, tuple[DecimalMark | None, bool]]:
    """Per column, the mark that most telling cells use, and whether any cell fits both."""
    if not columns:
        return {}
    cell = pl.col("value")
    point, comma = fits(cell, "point"), fits(cell, "comma")
    counted = (
        grid.cells.select(map(grid.text, columns))
        .unpivot()
        .filter(cell.str.contains("[.,]"))
        .with_columns(tidy(cell))
        .group_by("variable")
        .agg(
            points=(point & ~comma).sum(),
            commas=(comma & ~point).sum(),
            either=(point & comma).any(),
        )
    )
    found: dict[str, tuple[DecimalMark | None, bool]] = {
        key: (None if not (points or commas) else "point" if points >= commas else "comma", either)
        for key, points, commas, either in counted.collect().iter_rows()
    }
    return {column: found.get(grid.key(column), (None, False)) for column in columns}


def read_finite(
    grid: Grid, columns: Sequence[str], *, needed: pl.Series | None = None
) -> tuple[list[pl.Series], list[Fault]]:
    """Columns in which every cell, or every `needed` one, must be a finite number."""

    def collect(values: Sequence[pl.Expr]) -> list[pl.Series]:
        named = (
            value.alias(grid.key(column)) for column, value in zip(columns, values, strict=True)
        )
        return grid.cells.select(named).collect().get_columns()

    if grid.source.options.decimal != "comma":
        plain = collect([grid.plain_numbers(column) for column in columns])
        if all(not series.has_nulls() and math.isfinite(series.sum()) for series in plain):
            return plain, []
    numbers = read_numbers(grid, columns)
    parsed = collect([numbers.values[column] for column in columns])
    faults = numbers.ambiguities
    for column, series in zip(columns, parsed, strict=True):
        if len(faults) < MAX_FAULTS:
            message = "{value} is not a finite number. Every row needs one."
            bad = ~series.is_finite().fill_null(False)
            faults += grid.faults_at(bad if needed is None else bad & needed, column, message)
    return parsed, faults


def range_faults(
    grid: Grid,
    column: str,
    values: pl.Series,
    low: float = -LARGEST_VALUE,
    high: float = LARGEST_VALUE,
) -> list[Fault]:
    lowest, highest = cast("tuple[float, float]", (values.min() or 0, values.max() or 0))
    faults = []
    if lowest < low:
        limit = (
            "negative, which a probability cannot be" if low == 0 else f"below the limit, {low:g}"
        )
        faults += grid.faults_at(
            values.is_finite() & (values < low), column, f"{{value}} is {limit}."
        )
    if highest > high:
        limit = "1, which a probability cannot be" if high == 1 else f"the limit, {high:g}"
        faults += grid.faults_at(
            values.is_finite() & (values > high), column, f"{{value}} is above {limit}."
        )
    return faults


def read_weights(grid: Grid, column: str, needed: pl.Series | None = None) -> pl.Series:
    (weights,), faults = read_finite(grid, [column], needed=needed)
    message = f"{{value}} is not a weight, which is from 0 to {_LARGEST_WEIGHT:g}."
    faults += grid.faults_at(
        ~weights.is_between(0, _LARGEST_WEIGHT).fill_null(True), column, message
    )
    if faults or not weights.sum():
        raise refuse(*faults or [Fault("Every weight is zero.", column=column)])
    return weights.fill_nan(None).fill_null(0)
