"""Which columns a model reads, and the rows and folds that they give."""

import re
from collections.abc import Iterable, Mapping
from typing import Any, TypeVar

import numpy as np
import polars as pl
from pydantic import BaseModel

from app.errors import InvalidInputError, quote, quote_some
from app.methods.arrays import Floats, Integers
from app.methods.features.survey import is_prose
from app.methods.recipes.options import Common, Validation
from app.methods.validation.folds import NEVER_HELD_OUT, Folds, time_ordered
from app.methods.validation.rows import Rows
from app.services.catalog import Catalog
from app.services.coding import Coding
from app.tables.dates import looks_like_date
from app.tables.names import Names, pair_names
from app.tables.source import ColumnType
from app.tables.stored import StoredTable

Settled = TypeVar("Settled", bound=Validation)

_SAMPLED_ROWS = 2000
_ROWS_TO_TRUST_GAPS = 30
_LATE_SHARE = 0.9
_LEAST_PART = 0.1
_PATTERN = re.compile(r"\*|\^.*\$", re.DOTALL)
"""Polars would read such a name as a choice of columns."""


class ModelColumns(BaseModel, frozen=True):
    """By their names in the training table."""

    types: dict[str, ColumnType]
    skipped: dict[str, str]
    warnings: list[str]
    entity: str | None = None
    """The column by which a row finds its events."""

    @property
    def needed(self) -> dict[str, ColumnType]:
        return self.types | ({self.entity: "text"} if self.entity else {})

    def entities(self, table: StoredTable) -> pl.Series:
        assert self.entity is not None
        return table.text(pair_names([self.entity], table.info.types)[self.entity])

    def frame(self, table: StoredTable, head: int | None = None) -> pl.DataFrame:
        names = pair_names(self.types, table.info.types)
        frame = table.frame({names[name]: kind for name, kind in self.types.items()}, head)
        frame.columns = list(self.types)
        return frame


def find_column(columns: Iterable[str], name: str, option: str, table: str = "train") -> str:
    if (found := Names(columns := list(columns)).find(name)) is None:
        raise InvalidInputError(
            f"`{option}` names {quote(name)}, which is no feature of the `{table}` table."
            f" It has {quote_some(columns) or 'none'}."
        )
    return found


def settle_validation(catalog: Catalog, options: Settled) -> Settled:
    """With the columns named as the table names them, and the default time column found."""
    types = catalog.types("train")
    time, group = (
        name and find_column(types, name, option)
        for option, name in (
            ("time_column", options.time_column),
            ("group_column", options.group_column),
        )
    )
    if time and group:
        raise InvalidInputError("Folds go by time or by group. Give only one of those columns.")
    if time and types[time] not in ("date", "number"):
        raise InvalidInputError(
            f"The `time_column` {quote(time)} holds neither dates nor numbers. Write its dates as"
            " 2024-12-31, or upload the table with `column_types=NAME:date` to see which are not."
        )
    if not group and "time_column" not in options.model_fields_set:
        time = _date_that_splits(catalog, types)
    return options.model_copy(update={"time_column": time, "group_column": group})


def _date_that_splits(catalog: Catalog, types: Mapping[str, ColumnType]) -> str | None:
    """Where the test rows are later than the training rows, validation should be too."""
    train, test = catalog.table("train"), catalog.table("test")
    dates = [name for name, kind in types.items() if kind == "date"]
    for name, twin in pair_names(dates, catalog.types("test")).items():
        early = train.frame({name: "date"}).to_series()
        late = test.frame({twin: "date"}).to_series().drop_nulls()
        if not early.has_nulls() and early.n_unique() > 2 and len(late):
            edge = early.sort()[int(0.98 * len(early))]
            held_out = time_ordered(early.to_physical().to_numpy(), 1) != NEVER_HELD_OUT
            is_spread = _LEAST_PART <= held_out.mean() <= 1 - _LEAST_PART
            if is_spread and (late >= edge).to_numpy().mean() >= _LATE_SHARE:
                return name
    return None


def settle_columns(catalog: Catalog, options: Settled) -> tuple[Settled, ModelColumns]:
    assert isinstance(options, Common)
    train, test, types = catalog.table("train"), catalog.table("test"), catalog.types("train")
    named: dict[str, Any] = {
        option: list(dict.fromkeys(find_column(types, name, option) for name in names))
        for option in ("ignore_columns", "categorical_columns", "text_columns")
        if (names := getattr(options, option)) is not None
    }
    in_test, skipped = pair_names(types, catalog.types("test")), {}
    ignored = {*named["ignore_columns"], options.group_column}
    for name, kind in types.items():
        if name in ignored:
            skipped[name] = "the group column" if name == options.group_column else "ignored"
        elif name not in in_test:
            skipped[name] = "not in the test table"
        elif kind == "empty" or train.info.types[name] == "empty":
            skipped[name] = "empty"
        elif test.info.types[in_test[name]] == "empty" and test.info.rows >= _ROWS_TO_TRUST_GAPS:
            skipped[name] = "empty in the test table"
    warnings = [
        f"The training columns {quote_some(names)} are {reason}, so they were left out."
        for reason in ("not in the test table", "empty in the test table")
        if (names := [name for name in skipped if skipped[name] == reason])
    ]
    if (ids := train.info.id_column) and ids not in types and looks_like_date(train.ids()[0]):
        skipped[ids] = "the id, which could not be read as dates"
        warnings.append(
            f"The ids in {quote(ids)} look like dates, but were not read as such in both `train`"
            " and `test`. Upload both again, with one spelling and if need be a `date_order`."
        )
    used = {name: kind for name, kind in types.items() if name not in skipped}
    if odd := list(filter(_PATTERN.fullmatch, used)):
        raise InvalidInputError(
            f"A model cannot use a column named like a pattern: {quote_some(odd)}. Rename it, or"
            " list it in `ignore_columns`."
        )
    if options.text_columns is None:
        texts = {name: kind for name, kind in used.items() if kind == "text"}
        sample = train.frame(texts, _SAMPLED_ROWS)
        named["text_columns"] = [each.name for each in sample if is_prose(each)]
        named["text_columns"] = [
            name for name in named["text_columns"] if name not in named["categorical_columns"]
        ]
    named["text_columns"] = [name for name in named["text_columns"] if name in used]
    used |= dict.fromkeys(named["text_columns"], "text")
    columns = ModelColumns(types=used, skipped=skipped, warnings=warnings)
    return options.model_copy(update=named), columns


def labelled_rows(catalog: Catalog, options: Validation, features: pl.DataFrame) -> Rows:
    train, coding, types = catalog.table("train"), Coding.of(catalog), catalog.types("train")
    times: Floats | None = None
    groups: Integers | None = None
    if name := options.time_column:
        column = train.frame({name: types[name]}).to_series()
        if gaps := column.null_count():
            raise InvalidInputError(
                f"The `time_column` {quote(name)} is empty in {gaps:,} training rows. Fill them."
            )
        times = column.to_physical().cast(pl.Float64).to_numpy()
    if name := options.group_column:
        ranks = train.frame({name: types[name]}).to_series().rank("dense").cast(pl.Int64)
        # A row with no group is a group of its own.
        groups = np.where(ranks.is_null(), -np.arange(len(ranks)), ranks.fill_null(0))
    return Rows(features, coding.targets(train), coding.goal, times, groups)


def checked_folds(catalog: Catalog, rows: Rows, options: Validation, repeats: int) -> Folds:
    """Refuses folds on which a score would mean nothing."""
    count, goal = options.folds, rows.goal
    if len(rows) < 2 * count:
        raise InvalidInputError(
            f"{len(rows)} training rows are too few for {count} folds. Each needs at least two."
        )
    if not np.ptp(rows.targets):
        raise InvalidInputError("Every training row has the same target, so nothing can be learnt.")
    if goal.classes == 2 and (sizes := np.bincount(rows.targets.astype(np.intp))).min() < count:
        raise InvalidInputError(
            f"The class {quote(Coding.of(catalog).classes[sizes.argmin()])} has {sizes.min()}"
            f" training rows, too few for {count} folds. Ask for fewer `folds`, or add rows."
        )
    if rows.groups is not None and (groups := len(np.unique(rows.groups))) < count:
        raise InvalidInputError(f"{groups} groups are too few for {count} folds. Ask for fewer.")
    folds = rows.folds(count, repeats, options.fold_seed)
    held_out = folds.of_rows[0] != NEVER_HELD_OUT
    if folds.in_time_order and not (
        (~held_out).sum() > 1 and np.ptp(rows.targets[~held_out]) and np.ptp(rows.targets[held_out])
    ):
        raise InvalidInputError(
            f"Validating by {quote(options.time_column)} needs earlier and later rows whose targets"
            " both vary. Give `time_column: null` for random folds."
        )
    return folds
