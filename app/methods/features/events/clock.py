"""Times as whole microseconds, and the periods in which a log was recorded."""

import numpy as np
import polars as pl

from app.methods.arrays import Integers

SECOND = 1_000_000
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR

_BREAK_SHARE = 0.05
_BREAK_OVER_USUAL = 20


def unix_unit(latest: float) -> float:
    """Microseconds to a unit. Present times in seconds, ms, µs and ns are a thousandfold apart."""
    return next(
        (unit for limit, unit in ((1e11, 1e6), (1e14, 1e3), (1e17, 1)) if latest < limit), 1e-3
    )


def microseconds(times: pl.Series, span_days: float | None) -> pl.Series:
    if times.dtype.is_temporal():
        return times.to_physical()
    first, last = (float(each) for each in np.array([times.min(), times.max()]))
    if span_days:
        # The last event ends the span, and must not open one more day.
        scaled = (times - first) * ((span_days * DAY - 1) / ((last - first) or 1))
        return scaled.round().cast(pl.Int64)
    return (times * unix_unit(max(last, -first))).round().cast(pl.Int64)


def period_starts(minutes: Integers) -> Integers:
    """Find where each period but the first starts, from the sorted minutes that have events.

    A break is longer than a day, than a twentieth of the whole span, and than twenty usual gaps.
    """
    gaps = np.diff(minutes)
    if not len(gaps):
        return gaps
    usual = np.quantile(gaps, 0.5, method="lower")
    longest = max(DAY // MINUTE, _BREAK_SHARE * gaps.sum(), _BREAK_OVER_USUAL * usual)
    return minutes[1:][gaps > longest]
