"""Dates, in one spelling per column, and clock times."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

import polars as pl

from app.errors import refuse
from app.tables.grid import Grid
from app.tables.numbers import is_missing
from app.tables.source import DateOrder

_TIME = r"(?:[T ]\d{1,2}:\d\d.*)?"
_YEAR_FIRST = re.compile(rf"\d{{4}}([-/.])\d{{1,2}}\1\d{{1,2}}{_TIME}")
_YEAR_LAST = re.compile(rf"\d{{1,2}}([-/.])\d{{1,2}}\1(\d{{4}}|\d\d){_TIME}")
_DAY_MONTH_NAME = re.compile(rf"\d{{1,2}}([- ])[A-Za-z]{{3,9}}\1(\d{{4}}|\d\d){_TIME}")
_MONTH_NAME_DAY = re.compile(rf"[A-Za-z]{{3,9}} \d{{1,2}}, \d{{4}}{_TIME}")
_CLOCKS = ("%H:%M:%S", "%H:%M:%S%.f", "%H:%M", "%H:%M:%S%.f%#z")
_TIMES = (
    "",
    *(mark + clock for mark in " T" for clock in _CLOCKS),
    *(" %H:%M:%S%.f UTC", " %I:%M:%S %p", " %I:%M %p"),
)
# Python writes a duration as a clock time, with any days before it.
_CLOCK_TIME = (
    r"(?i)^(?:(?P<days>-?[0-9]+) days?,? \+?)?(?P<hours>[0-9]{1,3}):(?P<minutes>[0-5][0-9])"
    r"(?::(?P<seconds>[0-5][0-9](?:[.,][0-9]+)?))?(?:\s?(?P<half>[ap])\.?m\.?)?$"
)
# Months and quarters, such as 2018 Jan, Jan-2018, 2018-01, 2018M1 and 2018 Q1.
_YEAR = r"(?P<year>(?:19|20)[0-9]{2})"
_PERIODS = (
    rf"^{_YEAR}[- ]?[Qq](?P<quarter>[1-4])$",
    rf"^[Qq](?P<quarter>[1-4])[- ]{_YEAR}$",
    rf"^{_YEAR}[-/M](?P<month>0?[1-9]|1[0-2])$",
    rf"^{_YEAR}[- ](?P<name>[A-Za-z]{{3,9}})$",
    rf"^(?P<name>[A-Za-z]{{3,9}})[- ]{_YEAR}$",
)
_MOSTLY = 0.9


@dataclass(frozen=True)
class Dates:
    values: pl.Expr
    order: DateOrder | None
    """Set where the spelling has the day and the month as numbers before the year."""


def _spellings(example: str) -> dict[DateOrder | None, str]:
    """The formats that the example's date could be in."""
    if found := _YEAR_FIRST.fullmatch(example):
        return {None: found[1].join(["%Y", "%m", "%d"])}
    if _MONTH_NAME_DAY.fullmatch(example):
        return {None: "%B %d, %Y"}
    if not (found := _YEAR_LAST.fullmatch(example) or _DAY_MONTH_NAME.fullmatch(example)):
        return {}
    mark, year = found[1], "%Y" if len(found[2]) == 4 else "%y"
    if found.re is _DAY_MONTH_NAME:
        return {None: mark.join(["%d", "%B", year])}
    return {
        "day_first": mark.join(["%d", "%m", year]),
        "month_first": mark.join(["%m", "%d", year]),
    }


def looks_like_date(example: str) -> bool:
    return bool(_spellings(example) or _period_pattern(example))


def _period_pattern(example: str) -> str | None:
    return next((each for each in _PERIODS if re.match(each, example)), None)


def _first_days(cell: pl.Expr, pattern: str) -> pl.Expr:
    parts = cell.str.extract_groups(pattern).struct
    if "<quarter>" in pattern:
        month = (3 * parts["quarter"].cast(pl.Int32) - 2).cast(pl.String)
    else:
        month = parts["name" if "<name>" in pattern else "month"]
    spelling = "%Y %B %d" if "<name>" in pattern else "%Y %m %d"
    return _parse(parts["year"] + " " + month + " 1", [spelling])


def _parse(cell: pl.Expr, formats: Iterable[str]) -> pl.Expr:
    """A time with a zone is moved to UTC."""
    parsed = pl.coalesce(
        cell.str.to_datetime(each, strict=False, time_unit="us").dt.replace_time_zone(None)
        for each in formats
    )
    # %Y would read a two-digit year as the first century's.
    return pl.when(parsed >= pl.datetime(1000, 1, 1)).then(parsed)


def _read(grid: Grid, column: str, spelling: str, present: int) -> tuple[pl.Expr, int]:
    """The values, and how many there are. Each format costs a pass, so the head's go first."""
    cell, formats = grid.text(column), [spelling + time for time in _TIMES]
    seen = [each for each in formats if grid.head.select(_parse(cell, [each]).count()).item()]
    for tried in filter(None, (seen[:1], formats)):
        values = _parse(cell, tried)
        if (count := grid.series(values.count()).item()) == present:
            break
    return values, count


def read_dates(grid: Grid, column: str, example: str, order: DateOrder | None) -> Dates | None:
    """Read a column if it is mostly dates. `order` settles what the values leave open."""
    cell, readings, counts = grid.text(column), {}, {}
    present = grid.series((~is_missing(cell)).sum()).item()
    if pattern := _period_pattern(example):
        # Seasons such as 2011-12 and labels such as 2018 Budget look alike, so any other is text.
        days = _first_days(cell, pattern)
        return Dates(days, None) if grid.series(days.count()).item() == present else None
    for key, spelling in _spellings(example).items():
        readings[key], counts[key] = _read(grid, column, spelling, present)
    if not readings:
        return None
    best = [key for key, count in counts.items() if count == max(counts.values())]
    key = order if order in best else best[0]
    if counts[key] < present:
        dated = grid.series(cell.str.contains(r"\d[-/.]\w+[-/.]\d|[A-Za-z]{3} \d").sum()).item()
        if not counts[key] or max(dated, counts[key]) < _MOSTLY * present:
            return None
        message = (
            "{value} is not a date spelt like the others. Use one spelling in the column,"
            " or declare it as text in `column_types`."
        )
        raise refuse(*grid.faults(readings[key].is_null() & ~is_missing(cell), column, message))
    if len(best) > 1 and order is None:
        message = (
            "{value} could have the day or the month first, as could every date in the column."
            " Pass `date_order=day_first` or `month_first`."
        )
        if differing := grid.faults(readings[best[0]] != readings[best[1]], column, message):
            raise refuse(differing[0])
        return Dates(readings[key], None)
    return Dates(readings[key], key)


def clock_seconds(cell: pl.Expr) -> pl.Expr:
    """Convert times such as `13:07` and `1:07:00 PM` to seconds since midnight; others to null."""

    def number(name: str) -> pl.Expr:
        return pl.field(name).str.replace(",", ".", literal=True).cast(pl.Float64)

    hours, half = number("hours"), pl.field("half").str.to_lowercase()
    hours = (
        pl.when(half.is_null()).then(hours).when(hours <= 12).then(hours % 12 + 12 * (half == "p"))
    )
    minutes = (number("days").fill_null(0) * 24 + hours) * 60 + number("minutes")
    total = minutes * 60 + number("seconds").fill_null(0)
    return cell.str.extract_groups(_CLOCK_TIME).struct.with_fields(total=total).struct["total"]
