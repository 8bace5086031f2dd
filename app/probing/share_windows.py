"""The class shares among the training rows, by their times."""

from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl

from app.competitions.catalog import Catalog
from app.competitions.rows import labelled_rows, settle_validation
from app.errors import InvalidInputError
from app.methods.arrays import Floats, named
from app.methods.recipes.options import FoldOptions
from app.probing.schemas.inference import SharePeriod, ShareWindow

_DAYS = (1, 3, 7, 14, 30, 60, 90, 180, 365, 730, 1825)
_MICROSECONDS_PER_DAY = 86_400e6
_RECENT_SHARE = 0.2
_FEWEST_ROWS = 20
_MOST_PERIODS = 40
_ROWS_PER_PERIOD = 50
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def _timed_targets(catalog: Catalog, time_column: str | None) -> tuple[Floats, Floats, str] | None:
    """Date the targets, by default by the models' time column or the first date with no gaps."""
    options = settle_validation(
        catalog, FoldOptions(time_column=time_column) if time_column else FoldOptions()
    )
    train = catalog.table("train")
    dates = (name for name, kind in catalog.types("train").items() if kind == "date")
    name = options.time_column or next(
        (each for each in dates if not train.gaps(each, "date")), None
    )
    if name is None:
        return None
    rows, *_ = labelled_rows(catalog, FoldOptions(time_column=name), pl.DataFrame())
    assert rows.times is not None
    return rows.times, rows.targets, name


def _shares(targets: Floats, classes: list[str]) -> dict[str, float]:
    return named(
        classes, np.bincount(targets.astype(np.intp), minlength=len(classes)) / len(targets)
    )


def recent_shares(catalog: Catalog, time_column: str | None) -> dict[str, float]:
    """Give the class shares of the latest fifth of the rows."""
    if not (timed := _timed_targets(catalog, time_column)):
        raise InvalidInputError("`recent` shares need the rows' times. Name the `time_column`.")
    times, targets, _ = timed
    recent = targets[times >= np.quantile(times, 1 - _RECENT_SHARE)]
    return named(catalog.task_type.classes, catalog.task_type.task.baseline(recent))


def _dated_classes(catalog: Catalog, time_column: str | None) -> tuple[Floats, Floats] | None:
    has_classes = (
        {"train", "test"} <= catalog.tables.keys()
        and len(catalog.task_types) == 1
        and catalog.task_type.known_classes
    )
    timed = _timed_targets(catalog, time_column) if has_classes else None
    return timed[:2] if timed and catalog.types("train")[timed[2]] == "date" else None


def periods(catalog: Catalog, time_column: str | None) -> list[SharePeriod]:
    """Cut the rows into periods of about equal size, if they have dates and classes."""
    if not (dated := _dated_classes(catalog, time_column)):
        return []
    (times, targets), classes = dated, catalog.task_type.classes
    count = min(max(len(times) // _ROWS_PER_PERIOD, 1), _MOST_PERIODS)
    starts = np.unique(np.quantile(times, np.arange(count) / count, method="lower"))
    period_of = np.searchsorted(starts, times, side="right") - 1
    return [
        SharePeriod(
            start=_EPOCH + timedelta(microseconds=start),
            rows=len(inside := targets[period_of == at]),
            shares=_shares(inside, classes),
        )
        for at, start in enumerate(starts.tolist())
    ]


def windows(
    catalog: Catalog, time_column: str | None, probed: dict[str, float]
) -> list[ShareWindow]:
    """Compare ever longer windows that end on the last day, if the rows have dates."""
    if not (dated := _dated_classes(catalog, time_column)):
        return []
    (times, targets), classes, found = dated, catalog.task_type.classes, list[ShareWindow]()
    ages = (times.max() - times) / _MICROSECONDS_PER_DAY
    whole = int(ages.max()) + 1
    for days in (*(each for each in _DAYS if each < whole), whole):
        inside = targets[ages < days]
        if len(inside) >= _FEWEST_ROWS and not (found and found[-1].rows == len(inside)):
            shares = _shares(inside, classes)
            distance = sum(abs(shares[name] - probed[name]) for name in classes) / 2
            found.append(ShareWindow(days=days, rows=len(inside), shares=shares, distance=distance))
    return found
