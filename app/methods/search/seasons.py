"""Whether the training rows span enough time to tell a trend from a season."""

import numpy as np

from app.methods.features.survey import words_of
from app.methods.validation.rows import Rows

_A_YEAR = {"month": 12, "week": 52, "day": 365}
_MICROSECONDS_A_YEAR = 365 * 86_400e6
_NEAR = 0.2
"""A horizon within this share of the span is too short for a season to turn."""


def may_trend(rows: Rows, time_column: str | None) -> bool:
    """Within one year a season passes for a trend, and validation would be fooled as well."""
    if rows.times is None or time_column is None:
        return True
    span, kind = np.ptp(rows.times), rows.features.schema.get(time_column)
    units = (word.removesuffix("s") for word in words_of(time_column))
    year: float = next((_A_YEAR[unit] for unit in units if unit in _A_YEAR), 0)
    if kind is not None and kind.is_temporal():
        year = _MICROSECONDS_A_YEAR
    return bool(span >= year or rows.horizon <= _NEAR * span)
