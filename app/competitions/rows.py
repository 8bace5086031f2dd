"""A competition's training rows with their targets, and their folds."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import polars as pl

from app.competitions.catalog import Catalog
from app.competitions.feature_tables import common_features
from app.errors import InvalidInputError, quote, quote_some
from app.methods.arrays import Floats, Integers
from app.methods.features.encoding import as_floats
from app.methods.inference.timeline import find_timeline
from app.methods.recipes.options import Common, FoldOptions
from app.methods.validation.folds import NEVER_HELD_OUT, Folds
from app.methods.validation.rows import Rows
from app.methods.validation.time_order import can_validate_by, is_time
from app.tables.names import Names, pair_names
from app.tables.source import ColumnType
from app.tables.stored import StoredTable

_LATE_SHARE = 0.9
_FEWEST_DAYS = 50
_FEWEST_ROWS_A_DAY = 3
_NEARLY_LAST = 0.99
_FOLD_COLUMNS = ("time_column", "group_column", "day_column")


def find_column(columns: Iterable[str], name: str, option: str, table: str = "train") -> str:
    if (found := Names(columns := list(columns)).find(name)) is None:
        raise InvalidInputError(
            f"`{option}` names {quote(name)}, which is no feature of the `{table}` table."
            f" It has {quote_some(columns) or 'none'}."
        )
    return found


def settle_validation[Settled: FoldOptions](catalog: Catalog, options: Settled) -> Settled:
    """Name the columns as the table does, and find the default one that the folds go by."""
    types = catalog.types("train")
    named = {
        option: find_column(types, name, option)
        for option in _FOLD_COLUMNS
        if (name := getattr(options, option))
    }
    if len(named) > 1:
        raise InvalidInputError("Folds go by time, group or day. Give only one of those columns.")
    time, day = named.get("time_column"), named.get("day_column")
    if day and types[day] != "date":
        raise InvalidInputError(f"The `day_column` {quote(day)} does not hold dates.")
    if time and types[time] not in ("date", "number"):
        raise InvalidInputError(
            f"The `time_column` {quote(time)} holds neither dates nor numbers. Write its dates as"
            " 2024-12-31, or upload the table with `column_types=NAME:date` to see which are not."
        )
    if not named and "time_column" not in options.model_fields_set:
        if time := _time_that_splits(catalog, options):
            named["time_column"] = time
        elif "day_column" not in options.model_fields_set and (
            day := _date_of_other_days(catalog, types)
        ):
            named["day_column"] = day
    return options.model_copy(update=named)


def _date_of_other_days(catalog: Catalog, types: Mapping[str, ColumnType]) -> str | None:
    """Where test rows are from other days, a fold must not learn from its own rows' days."""
    dates = [name for name, kind in types.items() if kind == "date"]
    for name, twin in pair_names(dates, catalog.types("test")).items():
        seen, asked = (
            catalog.table(table).frame({column: "date"}).to_series().drop_nulls().dt.date()
            for table, column in (("train", name), ("test", twin))
        )
        is_shared = _FEWEST_DAYS <= seen.n_unique() <= len(seen) / _FEWEST_ROWS_A_DAY
        if is_shared and asked.is_in(seen.implode()).sum() < (1 - _LATE_SHARE) * len(asked):
            return name
    return None


def _time_that_splits(catalog: Catalog, options: FoldOptions) -> str | None:
    """Where the test rows are later than the training rows, validation should be too."""
    train, test = common_features(catalog)
    dates, numbers = (
        [name for name in test.kinds if test.kinds[name] == of] for of in ("date", "number")
    )
    if isinstance(options, Common):
        ignored = pair_names(options.ignore_columns, numbers).values()
        numbers = [name for name in numbers if name not in ignored and (options.repeats or 1) == 1]
    while (found := find_timeline(dates, numbers, train, test)) and found.is_later:
        name, times = found.column, found.train
        if can_validate_by(times) and not train.frame([name]).to_series().has_nulls():
            targets = catalog.task_types[0].training_targets(train.table, 0)
            if name in dates or is_time(name, times, targets):
                return train.own_names[name]
        (dates if name in dates else numbers).remove(name)
    return None


def _moments(table: StoredTable, name: str, kind: ColumnType) -> Floats:
    frame = table.frame({name: kind})
    return as_floats(frame, frame.columns)[:, 0]


def _horizon(catalog: Catalog, name: str, times: Floats) -> float:
    if (twin := pair_names([name], catalog.types("test")).get(name)) is None:
        return 0
    later = _moments(catalog.table("test"), twin, catalog.types("train")[name])
    return float(np.quantile(np.fmax(later - times.max(), 0), _NEARLY_LAST))


def labelled_rows(catalog: Catalog, options: FoldOptions, features: pl.DataFrame) -> list[Rows]:
    """The training rows, once for each target."""
    train, types = catalog.table("train"), catalog.types("train")
    times: Floats | None = None
    groups: Integers | None = None
    horizon = 0.0
    if name := options.time_column:
        times = _moments(train, name, types[name])
        if gaps := int(np.isnan(times).sum()):
            raise InvalidInputError(
                f"The `time_column` {quote(name)} is empty in {gaps:,} training rows. Fill them."
            )
        horizon = _horizon(catalog, name, times)
    if name := options.group_column or options.day_column:
        column = train.frame({name: types[name]}).to_series()
        ranks = (column.dt.date() if options.day_column else column).rank("dense").cast(pl.Int64)
        # A row with no group is a group of its own.
        groups = ranks.fill_null(-pl.int_range(len(ranks), eager=True)).to_numpy()
    weights = train.weights()
    return [
        Rows(features, each.training_targets(train, at), each.task, times, groups, weights, horizon)
        for at, each in enumerate(catalog.task_types)
    ]


def checked_folds(
    catalog: Catalog, targets: Sequence[Rows], options: FoldOptions, repeats: int
) -> Folds:
    """Make the folds that all the targets share, unless a score on them would mean nothing."""
    count, rows = options.folds, targets[0]
    if len(rows) < 2 * count:
        raise InvalidInputError(
            f"{len(rows)} training rows are too few for {count} folds. Each needs at least two."
        )
    for own, task_type in zip(targets, catalog.task_types, strict=True):
        if not np.ptp(own.targets if own.weights is None else own.targets[own.weights > 0]):
            raise InvalidInputError(
                f"Every training row has the same target {quote(task_type.target)}, so"
                " nothing can be learnt."
            )
        if (
            len(targets) == 1  # Of many targets, one that is too rare must not stop the rest.
            and own.task.classes == 2
            and (sizes := np.bincount(own.targets.astype(np.intp))).min() < count
        ):
            raise InvalidInputError(
                f"In {quote(task_type.target)}, the class"
                f" {quote(task_type.classes[sizes.argmin()])} has {sizes.min()} training rows,"
                f" too few for {count} folds. Ask for fewer `folds`, or add rows."
            )
    if rows.groups is not None and (groups := len(np.unique(rows.groups))) < count:
        raise InvalidInputError(f"{groups} groups are too few for {count} folds. Ask for fewer.")
    folds = rows.folds(count, repeats, options.fold_seed)
    held_out = folds.of_rows[0] != NEVER_HELD_OUT
    if folds.in_time_order and not (
        (~held_out).sum() > 1
        and np.ptp(rows.targets[~held_out])
        and all(
            np.ptp(each.targets[held_out])
            and each.task.can_score(
                each.targets[held_out], each.weights_of(np.flatnonzero(held_out))
            )
            for each in targets
        )
    ):
        raise InvalidInputError(
            f"Validating by {quote(options.time_column)} needs earlier and later rows whose targets"
            " both vary. Give `time_column: null` for random folds."
        )
    return folds
