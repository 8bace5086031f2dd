"""Extra training rows, such as a Playground's original data. No model is validated on them."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import polars as pl

from app.competitions.catalog import Catalog
from app.errors import Fault, InvalidInputError, quote_some, refuse
from app.methods.arrays import Floats, Integers
from app.methods.features.encoding import as_floats
from app.methods.recipes.options import FoldOptions
from app.methods.validation.rows import Rows
from app.tables.labels import match_columns
from app.tables.names import pair_names
from app.tables.source import ColumnType
from app.tables.stored import StoredTable

_FEW_ALIKE = 3
EXTRA = "extra_train"
MARK = "(extra row)"
"""A feature by which a model can learn how those rows differ. It is 0 in all others."""


def require_like_train(catalog: Catalog) -> None:
    train, extra, types = catalog.table("train"), catalog.table(EXTRA), catalog.types("train")
    if not (pairs := pair_names(types, extra.info.types)):
        raise refuse(
            Fault(f"`{EXTRA}` has none of the features of `train`: {quote_some(list(types))}.")
        )
    for name, twin in pairs.items():
        held = extra.info.types[twin]
        if types[name] in ("number", "date") and held not in (types[name], "empty"):
            message = f"It is {types[name]} in `train`, but {held} in `{EXTRA}`. Write them alike."
            raise refuse(Fault(message, column=twin))
    for ours, theirs in zip(train.info.targets, extra.info.targets, strict=True):
        known = match_columns(theirs.classes or [], ours.classes or [])
        if others := [name for name in theirs.classes or [] if name not in known]:
            message = (
                f"`{EXTRA}` has the classes {quote_some(others)}, which `train` lacks. Spell them"
                " alike, or remove those rows."
            )
            raise refuse(Fault(message, column=theirs.column))


def _new_rows(catalog: Catalog) -> Integers:
    """Find those that repeat no training row, since a repeat would give its target away."""
    train, extra, types = catalog.table("train"), catalog.table(EXTRA), catalog.types("train")
    pairs = pair_names(types, extra.info.other_columns)
    known = train.row_hashes({name: types[name] for name in pairs})
    own = extra.row_hashes({twin: types[name] for name, twin in pairs.items()})
    keys = []
    for table, hashes in ((train, known), (extra, own)):
        targets = [each.training_targets(table, at) for at, each in enumerate(catalog.task_types)]
        keys.append(pl.DataFrame([hashes, *targets]).hash_rows().to_numpy())
    # Features that many training rows share point to none of them.
    _, kinds, counts = np.unique(known, return_inverse=True, return_counts=True)
    return np.flatnonzero(~np.isin(keys[1], keys[0][counts[kinds] <= _FEW_ALIKE]))


def without_repeats(catalog: Catalog, out: Path) -> StoredTable:
    """Drop them for good, since they could not be told once a column of `train` has changed."""
    extra, kept = catalog.table(EXTRA), _new_rows(catalog)
    if not len(kept):
        raise InvalidInputError(
            f"Every row of `{EXTRA}` repeats a training row, so it adds nothing."
        )
    if not (dropped := extra.info.rows - len(kept)):
        return extra
    info = extra.info.model_copy(update={"skipped_rows": extra.info.skipped_rows + dropped})
    return replace(extra, info=info).with_rows(kept, out)


def missing_warning(catalog: Catalog, used: Mapping[str, ColumnType]) -> list[str]:
    pairs = pair_names(used, catalog.table(EXTRA).info.types)
    lacking = [name for name in used if name not in pairs]
    return [f"`{EXTRA}` lacks the columns {quote_some(lacking)}, so they are gaps there."] * bool(
        lacking
    )


@dataclass(frozen=True)
class ExtraRows:
    catalog: Catalog
    options: FoldOptions

    @cached_property
    def table(self) -> StoredTable:
        return self.catalog.table(EXTRA)

    @cached_property
    def _new(self) -> Integers:
        """A later version of `train` may have taken some of them in."""
        return _new_rows(self.catalog)

    def __len__(self) -> int:
        return len(self._new)

    def below(self, rows: Rows, at: int, features: pl.DataFrame) -> Rows:
        """Add them to one target's training rows. `features` are those of the whole extra table."""
        own, weights = self.table.weights(), rows.weights
        if weights is not None:
            weights = np.r_[
                weights, np.full(len(self), weights.mean()) if own is None else own[self._new]
            ]
        targets = self.catalog.task_types[at].training_targets(self.table, at)
        return replace(
            rows,
            features=pl.concat([rows.features, features[self._new]], how="vertical_relaxed"),
            targets=np.r_[rows.targets, targets[self._new]],
            times=None if rows.times is None else np.r_[rows.times, self._times(rows.times)],
            groups=None if rows.groups is None else np.r_[rows.groups, self._groups(rows.groups)],
            weights=weights,
            is_extra=np.arange(len(rows) + len(self)) >= len(rows),
        )

    def _column(self, name: str) -> pl.DataFrame:
        return self.table.frame_like({name: self.catalog.types("train")[name]})[self._new]

    def _times(self, of_train: Floats) -> Floats:
        """A row with no time counts as one of the earliest."""
        column = self._column(self.options.time_column or "")
        return np.nan_to_num(as_floats(column, column.columns)[:, 0], nan=of_train.min())

    def _groups(self, of_train: Integers) -> Integers:
        """A row joins the group of the training rows that have its value, or else stands alone."""
        name = self.options.group_column or self.options.day_column or ""
        known = self.catalog.table("train").frame({name: self.catalog.types("train")[name]})
        theirs, ours = (
            each.to_series().dt.date() if self.options.day_column else each.to_series()
            for each in (known, self._column(name))
        )
        group_of = dict(zip(theirs.to_list(), of_train.tolist(), strict=True))
        group_of.pop(None, None)
        first_free = int(of_train.max()) + 1
        return np.array(
            [group_of.get(value, first_free + at) for at, value in enumerate(ours)], np.int64
        )
