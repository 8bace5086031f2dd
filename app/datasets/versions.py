"""A new version of `train` or `test`, for which the team's predictions and scores stay valid.

Predictions are stored in the order of a table's rows, so a version with the same rows is stored in
the order of the first.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
from sqlalchemy import select

from app.competitions.catalog import Catalog, stored_table
from app.core.backend import Scope
from app.db.models import Entry, Submission, Table
from app.errors import ConflictError, quote_some
from app.ledger.files import load_predictions
from app.ledger.new_files import stage_predictions
from app.methods.arrays import Integers
from app.tables.grid import FAULTS_PER_KIND
from app.tables.ids import UNKNOWN, IdIndex
from app.tables.names import pair_names
from app.tables.stored import StoredTable

_COMPARED_COLUMNS = 50
_FIXED = "The test rows cannot change once submissions exist, since those predict them."


def earlier_versions(scope: Scope, name: str) -> list[StoredTable]:
    """Give the latest version of each set of rows that the table has had, the newest first."""
    query = select(Table).filter_by(competition_id=scope.competition.id, name=name)
    tables = (stored_table(scope, row) for row in scope.session.scalars(query.order_by(Table.id)))
    latest = {each.rows_key: (at, each) for at, each in enumerate(tables)}
    return [each for _, each in sorted(latest.values(), key=lambda pair: -pair[0])]


def continuing(
    name: str, new: StoredTable, earlier: Iterable[StoredTable], out: Path
) -> StoredTable:
    """Mark and order a table as the earlier one that has the same rows, if any does."""
    for old in earlier:
        if (rows := _rows_in(new, old)) is not None and (
            name == "test" or _has_same_targets(new, rows, old)
        ):
            is_moved = bool((np.diff(rows) != 1).any())
            marks = {
                "same_rows_as": old.rows_key,
                "was_reordered": is_moved or old.info.was_reordered,
            }
            return replace(
                new.with_rows(rows, out) if is_moved else new,
                info=new.info.model_copy(update=marks),
            )
    return new


def _rows_in(new: StoredTable, old: StoredTable) -> Integers | None:
    """Find the new table's row for each old one, if the two have the same rows."""
    if new.info.rows != old.info.rows or bool(new.info.id_columns) != bool(old.info.id_columns):
        return None
    if not new.info.id_columns:
        return np.arange(new.info.rows) if _keeps_its_order(new, old) else None
    rows = IdIndex(new.ids()).locate(old.ids())
    return rows if np.array_equal(np.sort(rows), np.arange(len(rows))) else None


def _keeps_its_order(new: StoredTable, old: StoredTable) -> bool:
    """Tell that of rows without ids: some column is as it was, and none is merely shuffled."""
    pairs, verdicts = pair_names(old.info.types, new.info.types), []
    for name, twin in list(pairs.items())[:: len(pairs) // _COMPARED_COLUMNS + 1]:
        kind = old.info.types[name]
        before, after = old.frame({name: kind}).to_series(), new.frame({twin: kind}).to_series()
        if before.n_unique() > 1:
            verdicts.append(_is_alike(before, after))
            if not verdicts[-1] and _is_alike(before.sort(), after.sort()):
                return False
    return any(verdicts) or (bool(pairs) and not verdicts)


def _is_alike(one: pl.Series, other: pl.Series) -> bool:
    """Saving a table again may round its numbers."""
    if one.dtype.is_float():
        return np.allclose(one.to_numpy(), other.to_numpy(), 1e-5, 1e-6, equal_nan=True)
    return one.equals(other)


def _has_same_targets(new: StoredTable, rows: Integers, old: StoredTable) -> bool:
    ours, theirs = new.weights(), old.weights()
    if (ours is None) != (theirs is None) or (
        ours is not None and theirs is not None and not np.array_equal(ours[rows], theirs)
    ):
        return False
    return all(
        one.ordered_classes == other.ordered_classes
        and np.array_equal(new.truth(at)[rows], old.truth(at))
        for at, (one, other) in enumerate(zip(new.info.targets, old.info.targets, strict=True))
    )


def other_rows(new: StoredTable, old: StoredTable) -> ConflictError:
    """Make the error for a test table whose rows are not those that submissions predict."""
    if new.info.id_columns:
        for one, other, fault in ((old, new, "lacks"), (new, old, "adds")):
            if len(ids := one.ids().filter(IdIndex(other.ids()).locate(one.ids()) == UNKNOWN)):
                named = quote_some(ids.head(FAULTS_PER_KIND).to_list(), len(ids))
                return ConflictError(f"{_FIXED} This file {fault} the ids {named}.")
    elif new.info.rows == old.info.rows:
        return ConflictError(
            f"{_FIXED} They have no ids, and this file's columns do not show that they are the"
            " same rows in the same order. Keep the order, and some columns as they were."
        )
    return ConflictError(f"{_FIXED} This file has {new.info.rows:,}, not {old.info.rows:,}.")


def changed_features(old: StoredTable, new: StoredTable, among: Sequence[str]) -> list[str]:
    kept = [name for name in among if name in new.info.types]
    same = (
        {
            name
            for name, before, after in zip(
                kept, old.matrix(kept).T, new.matrix(kept).T, strict=True
            )
            if np.array_equal(before, after, equal_nan=True)
        }
        if kept
        else set()
    )
    return [name for name in among if name not in same]


def keep_probes(scope: Scope, before: Catalog, new: StoredTable) -> None:
    """A feature probe is a column of the test table, so it gets a file if that column changes."""
    query = select(Submission).where(
        Submission.competition_id == scope.competition.id, Submission.feature.is_not(None)
    )
    # A deleted entry is still scored when the solution changes.
    is_needed = Submission.deleted_at.is_(None) | Submission.id.in_(select(Entry.submission_id))
    probes = scope.session.scalars(query.where(is_needed)).all()
    features = list({probe.feature or "" for probe in probes})
    changed = set(changed_features(before.table("test"), new, features))
    if outdated := [probe for probe in probes if probe.feature in changed]:
        with scope.backend.storage.scratch() as scratch:
            for probe, file in zip(outdated, list(load_predictions(before, outdated)), strict=True):
                scope.folder.keep(stage_predictions(before, scratch, file, probe.digest))
                probe.recipe = (probe.recipe or {}) | {"former_feature": probe.feature}
                probe.feature = None
