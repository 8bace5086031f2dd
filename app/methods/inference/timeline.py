"""Finding the column that puts a competition's rows in order of time."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from app.methods.arrays import Floats
from app.methods.features.encoding import as_floats
from app.methods.scoring.auc import auc

_SAMPLED_ROWS = 2000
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
    train: pl.DataFrame, read_test: Callable[[Sequence[str]], pl.DataFrame]
) -> Timeline | None:
    """Choose among dates and numbers. A number counts only if the test rows come later in it."""
    if not train.width:
        return None
    test, found = read_test(train.columns), []
    early, late = (as_floats(_sample(each), train.columns).T for each in (train, test))
    for name, before, after in zip(train.columns, early, late, strict=True):
        if max(np.isnan(before).mean(), np.isnan(after).mean()) > _MOST_GAPS:
            continue
        before, after = before[~np.isnan(before)], after[~np.isnan(after)]
        is_date, is_later = train.schema[name].is_temporal(), _comes_later(before, after)
        if (is_date or is_later) and (
            moments := len(np.unique(np.r_[before, after]))
        ) >= _FEWEST_MOMENTS:
            found.append((is_later, is_date, moments, name))
    if not found:
        return None
    is_later, *_, name = max(found, key=lambda each: each[:-1])
    return Timeline(name, moments_of(train, name), moments_of(test, name), is_later)


def moments_of(frame: pl.DataFrame, name: str) -> Floats:
    """Read a column of dates or numbers, with its median in any gap."""
    values = as_floats(frame, [name])[:, 0]
    return np.nan_to_num(values, nan=np.nanmedian(values))


def _sample(frame: pl.DataFrame) -> pl.DataFrame:
    """A stride could fall in step with a panel's rows, so the sample is drawn at random."""
    rows = np.random.default_rng(0).choice(frame.height, min(frame.height, _SAMPLED_ROWS), False)
    return frame[np.sort(rows)]


def _comes_later(before: Floats, after: Floats) -> bool:
    """Coarse times, such as years, may tie at the border."""
    if (after >= np.sort(before)[int(_EDGE * len(before))]).mean() < _LATE_SHARE:
        return False
    return (
        auc(np.r_[np.zeros(len(before)), np.ones(len(after))], np.r_[before, after])
        >= _CLEARLY_APART
    )
