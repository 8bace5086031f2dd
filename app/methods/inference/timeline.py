"""Finding the column that puts a competition's rows in order of time."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from app.methods.arrays import Floats
from app.methods.features.encoding import as_floats
from app.methods.inference.feature_table import FeatureTable, rows_of
from app.methods.scoring.auc import auc
from app.methods.validation.time_order import is_named_like_time

_FIRST_ROWS, _SAMPLED_ROWS = 200, 2000
_FEWEST_MOMENTS = 3
_EDGE = 0.98
_LATE_SHARE = 0.9
_CLEARLY_APART = 0.8
_MOST_GAPS = 0.05


@dataclass(frozen=True)
class Timeline:
    column: str
    train: Floats
    test: Floats
    is_later: bool
    """Whether the test rows come after the training rows, and not between them."""


def find_timeline(
    dates: list[str], numbers: list[str], train_table: FeatureTable, test_table: FeatureTable
) -> Timeline | None:
    """Choose among dates and numbers. A number counts only if the test rows come later in it."""
    if not (names := dates + _may_be_later(numbers, train_table, test_table)):
        return None
    train, test, found = train_table.frame(names), test_table.frame(names), []
    early, late = (as_floats(_sample(each), train.columns).T for each in (train, test))
    for name, before, after in zip(train.columns, early, late, strict=True):
        if max(np.isnan(before).mean(), np.isnan(after).mean()) > _MOST_GAPS:
            continue
        before, after = before[~np.isnan(before)], after[~np.isnan(after)]
        is_date, is_later = train.schema[name].is_temporal(), _comes_later(before, after)
        if (is_date or is_later) and (
            moments := len(np.unique(np.r_[before, after]))
        ) >= _FEWEST_MOMENTS:
            found.append((is_later, is_date, is_named_like_time(name), moments, name))
    if not found:
        return None
    is_later, *_, name = max(found, key=lambda each: each[:-1])
    return Timeline(name, _moments(train, name), _moments(test, name), is_later)


def _may_be_later(names: list[str], train: FeatureTable, test: FeatureTable) -> list[str]:
    """A few rows of each table rule out nearly every column of a wide one."""
    if not names:
        return []
    before, after = (each.matrix(names, _FIRST_ROWS) for each in (train, test))
    earlier = (after < np.sort(before, axis=0)[int(0.8 * len(before))]).mean(axis=0)
    return [name for name, share in zip(names, earlier, strict=True) if share < 1 - _CLEARLY_APART]


def _moments(frame: pl.DataFrame, name: str) -> Floats:
    """Read a column of dates or numbers, with its median in any gap."""
    values = as_floats(frame, [name])[:, 0]
    return np.nan_to_num(values, nan=np.nanmedian(values))


def _sample(frame: pl.DataFrame) -> pl.DataFrame:
    """A stride could fall in step with a panel's rows, so the sample is drawn at random."""
    rows = np.random.default_rng(0).choice(frame.height, min(frame.height, _SAMPLED_ROWS), False)
    return rows_of(frame, np.sort(rows))


def _comes_later(before: Floats, after: Floats) -> bool:
    """Coarse times, such as years, may tie at the border."""
    if (after >= np.sort(before)[int(_EDGE * len(before))]).mean() < _LATE_SHARE:
        return False
    return (
        auc(np.r_[np.zeros(len(before)), np.ones(len(after))], np.r_[before, after])
        >= _CLEARLY_APART
    )
