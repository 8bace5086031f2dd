"""Deciding whether each column holds numbers, dates or text."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import polars as pl

from app.errors import MAX_FAULTS, Fault, InvalidInputError, quote, refuse
from app.tables.dates import clock_seconds, looks_like_date, read_dates
from app.tables.grid import Grid
from app.tables.numbers import MISSING, fits, is_missing, read_numbers, tidy, with_strays
from app.tables.source import ColumnType, DateOrder

_BOOLEANS = {"true": 1.0, "false": 0.0}
# An amount in an accountant's or a shop's dress, such as (12), 12-, $12 or 12%.
_DRESSED_NUMBER = r"^[(+-]?[$€£¥] ?-?[\d.,' ]+\)?$|^\([\d.,' ]+\)$|^-?[\d.,' ]*\d ?[-%$€£¥]$"
_AMOUNT = rf"{_DRESSED_NUMBER}|^-?[\d.,]+ \D{{1,6}}$|^-?\d+[.,]\d+\D{{1,6}}$"
_CODE = r"^[^\s#]*\d\S*$"
_STRAY_SHARE = 0.1


@dataclass
class TypedColumns:
    types: dict[str, ColumnType]
    values: dict[str, pl.Expr] = field(default_factory=dict)
    """The parsed form of each number and date column."""
    date_orders: dict[str, DateOrder] = field(default_factory=dict)
    amounts: list[str] = field(default_factory=list)
    """Text columns of numbers with a unit, such as $12 or 3.5 kg."""


def settle(types: Iterable[ColumnType]) -> ColumnType:
    """A column's one type across the tables that hold it."""
    known = set(types) - {"empty"}
    return "text" if len(known) > 1 else next(iter(known), "empty")


def infer_types(
    grid: Grid,
    columns: Sequence[str],
    *,
    text_elsewhere: Collection[str],
    date_orders_elsewhere: Mapping[str, DateOrder],
) -> TypedColumns:
    """The other tables settle only what this one leaves ambiguous."""
    declared = _declared_types(grid)
    typed = TypedColumns(dict.fromkeys(columns, "text"))
    numeric, times, faults = [], {}, list[Fault]()
    for column in columns:
        if declared.get(column) == "text":
            continue
        example = _example(grid, column)
        if example is None:
            typed.types[column] = declared.get(column, "empty")
        elif declared.get(column) == "date" or (
            column not in declared and looks_like_date(example)
        ):
            order = grid.source.options.date_order or date_orders_elsewhere.get(column)
            try:
                _add_dates(typed, grid, column, example, order, required=column in declared)
            except InvalidInputError as error:
                faults += [] if column in text_elsewhere else error.faults
        elif example.lower() in _BOOLEANS:
            _add_booleans(typed, grid, column)
        elif not _is_number(example) and _head_is_mostly_times(grid, column):
            times[column] = clock_seconds(grid.text(column))
        elif column in declared or _is_number(example) or _head_is_mostly_numbers(grid, column):
            numeric.append(column)

    numbers = read_numbers(grid, numeric)
    faults += [fault for fault in numbers.ambiguities if fault.column not in text_elsewhere]
    spoilt = {*numbers.with_strays, *with_strays(grid, times)}
    for column, values in (numbers.values | times).items():
        if column not in spoilt or column in declared:
            typed.types[column], typed.values[column] = "number", values
        elif column not in text_elsewhere and len(faults) < MAX_FAULTS:
            kind = "a time of day" if column in times else "a plain number"
            faults += _stray_faults(grid, column, values, kind)
    if faults:
        raise refuse(*faults)
    undeclared_text = (
        name for name in columns if typed.types[name] == "text" and name not in declared
    )
    typed.amounts = [
        name for name in undeclared_text if grid.head[grid.key(name)].str.contains(_AMOUNT).all()
    ]
    return typed


def _declared_types(grid: Grid) -> dict[str, ColumnType]:
    declared = {}
    for name, column_type in grid.source.options.column_types.items():
        if (column := grid.names.find(name)) is None:
            raise InvalidInputError(f"`column_types` names {quote(name)}, which the file lacks.")
        declared[column] = column_type
    return declared


def _example(grid: Grid, column: str) -> str | None:
    """The first cell that is not a gap."""
    for text in grid.head.get_column(grid.key(column)).drop_nulls():
        if text.lower() not in MISSING:
            return str(text)
    if grid.height == grid.head.height:
        return None
    cell = grid.text(column)
    found = grid.cells.select(cell).filter(~is_missing(cell)).head(1).collect()
    return None if found.is_empty() else str(found.item())


def _is_number(text: str) -> bool:
    return text.lstrip("-").replace(",", ".").replace(".", "", 1).isdigit()


def _head_is_mostly_numbers(grid: Grid, column: str) -> bool:
    cell = grid.text(column)
    tidied = tidy(cell.filter(~is_missing(cell)))
    numeric = fits(tidied, "point") | fits(tidied, "comma") | tidied.str.contains(_DRESSED_NUMBER)
    return bool(grid.head.select(numeric.mean().fill_null(1) >= 0.5).item())


def _head_is_mostly_times(grid: Grid, column: str) -> bool:
    cell = grid.text(column)
    is_time = clock_seconds(cell.filter(~is_missing(cell))).is_not_null()
    # Beside 1:02:10, the 59:30 of a race is minutes and not hours, and 12:30 could be either.
    is_race = (
        cell.str.contains(r"^(2[4-9]|[3-5]\d):\d\d$").any() & cell.str.contains(r":\d\d:").any()
    )
    return bool(grid.head.select((is_time.mean().fill_null(0) >= 0.5) & ~is_race).item())


def _add_dates(
    typed: TypedColumns,
    grid: Grid,
    column: str,
    example: str,
    order: DateOrder | None,
    *,
    required: bool,
) -> None:
    if dates := read_dates(grid, column, example, order):
        typed.types[column], typed.values[column] = "date", dates.values
        if dates.order:
            typed.date_orders[column] = dates.order
    elif required:
        message = f"Values such as {quote(example)} are not dates. Write them as 2024-12-31."
        raise refuse(Fault(message, column=column))


def _add_booleans(typed: TypedColumns, grid: Grid, column: str) -> None:
    cell = grid.text(column)
    values = cell.str.to_lowercase().replace_strict(_BOOLEANS, default=None)
    if grid.series((values.is_not_null() | is_missing(cell)).all()).item():
        typed.types[column], typed.values[column] = "number", values


def _stray_faults(grid: Grid, column: str, values: pl.Expr, kind: str) -> list[Fault]:
    """Nothing if the column is plainly text. A spoilt cell must not turn numbers into text."""
    cell = grid.text(column)
    stray = values.is_null() & ~is_missing(cell)
    strays = tidy(cell.filter(stray))
    numbers, count, dressed, codes, fractional = (
        grid.cells.select(
            numbers=values.count(),
            count=stray.sum(),
            dressed=strays.str.contains(_DRESSED_NUMBER).all(),
            codes=strays.str.contains(_CODE).all(),
            fractional=(values != values.floor()).any(),
        )
        .collect()
        .row(0)
    )
    few = count <= max(_STRAY_SHARE * (numbers + count), 1) and count < numbers
    # Among whole numbers, A12 shows that 007 was a code too. A column of $12 alone is text.
    if not ((dressed and numbers) or (few and (fractional or not codes))):
        return []
    message = (
        f"{{value}} is not {kind}, as others in the column are. Correct it, or set the"
        " column in `column_types`: `number` reads such cells as missing, `text` keeps them."
    )
    return grid.faults(stray, column, message)
