"""Uploading, listing and deleting a competition's tables."""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import polars as pl
from sqlalchemy import Select, func, select

from app.competitions import suitability
from app.competitions.catalog import (
    FEATURE_TABLES,
    Catalog,
    load_catalog,
    stored_table,
    table_rows,
)
from app.competitions.extra_rows import EXTRA, without_repeats
from app.competitions.service import affects_no_rival, has_entries
from app.core.backend import Access, Scope
from app.core.uploads import Upload
from app.datasets import versions
from app.datasets.consistency import check_against_others
from app.datasets.leaks import require_no_leak
from app.datasets.schemas import TableRead
from app.db.models import ADMIN_TEAM_ID, Submission, Table
from app.errors import ConflictError, ForbiddenError, NotFoundError
from app.hosting import board
from app.hosting.scorer import Scorer, current_solution
from app.storage import StagedFile
from app.tables.data_tables import parse_data_table
from app.tables.solution import DefaultSplit, parse_solution
from app.tables.source import Source, table_limits
from app.tables.stored import ParsedTable, StoredTable, TableInfo, TableName
from app.tables.unpack import may_hold_more, table_alone


@dataclass(frozen=True)
class CheckedTable:
    name: TableName
    parsed: ParsedTable
    files: dict[str, StagedFile]
    """The upload, its parsed form, and what teams download of it."""
    checked_against: Catalog
    scorer: Scorer
    confirmed: bool


def parse(
    access: Access, name: TableName, upload: Upload, *, confirmed: bool, skip_unlabelled: bool
) -> CheckedTable:
    """Do all the slow work of an upload, before the write lock is taken."""
    with access.read() as scope:
        _require_replaceable(scope, name)
        catalog, competition = load_catalog(scope), scope.competition
        solution = current_solution(scope)
        is_predicted = name in ("train", "test") and _has_submissions(scope)
        earlier = versions.earlier_versions(scope, name) if name in ("train", "test") else []
    if name == EXTRA:
        catalog.table("train")
    if name == "solution":
        suitability.require(catalog, suitability.HOSTING)
    source = upload.source(table_limits(access.backend.settings))
    in_order = partial(_ids_in_public_order, catalog) if catalog.public_by else None
    split = DefaultSplit(solution, competition.public_fraction, competition.seed, in_order)
    parsed = _parse(name, source, catalog, split, skip_unlabelled=skip_unlabelled)
    table = versions.continuing(name, parsed.table, earlier, source.scratch_file())
    if name == "test" and is_predicted and table.info.same_rows_as != catalog.table(name).rows_key:
        raise versions.other_rows(table, catalog.table(name))
    _check(name, parsed, catalog, solution, confirmed=confirmed)
    if is_predicted or not table.info.was_reordered:
        parsed = replace(parsed, table=table)
    if name == EXTRA:
        parsed = replace(
            parsed, table=without_repeats(catalog.with_table(name, table), source.scratch_file())
        )
    if name == "test":
        catalog.with_table(name, parsed.table).public_column()
    scorer = Scorer()
    if name == "solution":
        with access.read() as scope:
            board.judge_all(scope, scorer, parsed.table)
    files = {
        "original": catalog.folder.stage(upload.path),
        "parsed": catalog.folder.stage(parsed.table.path),
    }
    alone = None if name == "solution" else _table_alone(source, parsed.table.info)
    files["shared"] = catalog.folder.stage(alone) if alone else files["original"]
    return CheckedTable(name, parsed, files, catalog, scorer, confirmed)


def _ids_in_public_order(catalog: Catalog) -> pl.Series:
    order = replace(catalog, solution=None).public_order()
    assert order is not None
    return catalog.table("test").ids().gather(order.argsort(kind="stable"))


def _table_alone(source: Source, info: TableInfo) -> Path | None:
    if not may_hold_more(source.path):
        return None
    return table_alone(source, [*info.id_columns, *(each.column for each in info.targets)])


def _parse(
    name: TableName, source: Source, catalog: Catalog, split: DefaultSplit, *, skip_unlabelled: bool
) -> ParsedTable:
    out, roles = (
        source.scratch_file(),
        replace(
            catalog.roles, other_classes=_other_classes(name, catalog), is_partial=name == EXTRA
        ),
    )
    if name == "solution":
        return parse_solution(source, roles, split, out)
    others = catalog.infos(other for other in FEATURE_TABLES if other != name)
    labels = catalog.tables.get("train_labels")
    return parse_data_table(
        name, source, roles, others, out, labels, skip_unlabelled=skip_unlabelled
    )


def _other_classes(name: TableName, catalog: Catalog) -> tuple[str, ...]:
    """The classes of the other labelled table, or else those that the sample's columns name."""
    if len(catalog.roles.targets) > 1:
        return ()
    other = (
        next(iter(catalog.infos(["train"])), None)
        if name in ("solution", EXTRA)
        else catalog.solution
    )
    classes, sample = (
        (other and other.targets[0].classes) or [],
        catalog.tables.get("sample_submission"),
    )
    columns = sample.info.prediction_columns if sample else []
    return tuple(columns if len(columns) > max(len(classes), 2) else classes)


def _check(
    name: TableName,
    parsed: ParsedTable,
    catalog: Catalog,
    solution: StoredTable | None,
    *,
    confirmed: bool,
) -> None:
    check_against_others(name, parsed, catalog, solution, confirmed=confirmed)
    if not confirmed and (solution := parsed.table if name == "solution" else solution):
        require_no_leak(name, catalog.with_table(name, parsed.table), solution)


def store(scope: Scope, upload: CheckedTable) -> TableRead:
    name, catalog, before = upload.name, load_catalog(scope), upload.checked_against
    require_may_upload(scope, name)
    _require_replaceable(scope, name)
    if (catalog.roles, catalog.declared_public_fraction) != (
        before.roles,
        before.declared_public_fraction,
    ):
        raise ConflictError("The competition's rules changed meanwhile. Send the table again.")
    if catalog.versions != before.versions:  # Tables are often uploaded side by side.
        read_from = {"solution": "solution", "train": "train_labels"}.get(name, "")
        if catalog.versions.get(read_from) != before.versions.get(read_from):
            raise ConflictError(
                f"Another `{read_from}` was stored meanwhile. Send this table again."
            )
        _check(name, upload.parsed, catalog, current_solution(scope), confirmed=upload.confirmed)
    if name == "test" and name in catalog.tables:
        if (
            _has_submissions(scope)
            and upload.parsed.table.info.same_rows_as != catalog.table(name).rows_key
        ):
            raise ConflictError("A submission was stored meanwhile. Send this table again.")
        versions.keep_probes(scope, catalog, upload.parsed.table)
    warnings = _consequences(scope, name, catalog, upload.parsed.table)
    if name == "solution" and scope.competition.hosted:
        warnings += board.rescore(scope, upload.scorer, upload.parsed.table)
    elif name == "solution":
        warnings += board.take_over_scoring(scope)

    for file in upload.files.values():
        scope.folder.keep(file)
    if current := table_rows(scope).get(name):
        current.is_current = False
    latest = select(func.max(Table.version)).filter_by(
        competition_id=scope.competition.id, name=name
    )
    row = Table(
        competition_id=scope.competition.id,
        name=name,
        version=(scope.session.scalar(latest) or 0) + 1,
        is_current=True,
        original_digest=upload.files["original"].digest,
        shared_digest=upload.files["shared"].digest,
        parsed_digest=upload.files["parsed"].digest,
        info=upload.parsed.table.info.model_dump(),
    )
    scope.session.add(row)
    scope.session.flush()
    stored = view(scope, row)
    stored.warnings = warnings
    return stored


def _consequences(scope: Scope, name: TableName, before: Catalog, new: StoredTable) -> list[str]:
    """Say what a table means for the files that the ledger has."""
    files = select(func.count()).where(scope.own(Submission), Submission.deleted_at.is_(None))
    if name == "sample_submission" and (count := scope.session.scalar(files)):
        return [
            f"{count:,} files are older than this sample. Download them again to have its shape:"
            " the dashboard and `leadline download` give it, and so does `?shape=current`."
        ]
    if name == EXTRA and new.info.skipped_rows:
        return [
            f"Left out {new.info.skipped_rows:,} rows that repeat training rows or have no target."
        ]
    if new.info.was_reordered and not any(each.was_reordered for each in before.infos([name])):
        return ["Its rows are in a new order, so from now on arrays of predictions need ids."]
    validated = files.where(Submission.out_of_fold.is_not(None))
    old = before.tables.get("train") if name == "train" else None
    if old and new.info.same_rows_as != old.rows_key and scope.session.scalar(validated):
        return [
            "The ids or targets differ from the last version's, so out-of-fold predictions for that"
            " one are no longer used. "
            + (
                "Those for the earlier version that has these rows count again."
                if new.info.same_rows_as
                else f"To add rows and keep them, upload those as `{EXTRA}`."
            )
        ]
    return []


def may_upload(scope: Scope) -> bool:
    """All teams share the tables, so a member may change them only if that can hurt no rival."""
    if scope.is_admin or scope.competition.hosted or scope.identity.member is None:
        return scope.is_admin
    return affects_no_rival(scope)


def require_may_upload(scope: Scope, name: TableName) -> None:
    if not (scope.is_admin if name == "solution" else may_upload(scope)):
        raise ForbiddenError(
            "Only the admin can upload this table. In an external competition, members of the"
            " admin's team or of the only other one can upload any but `solution`."
        )


def _live(scope: Scope) -> Select[int]:
    return select(Submission.id).filter_by(competition_id=scope.competition.id, deleted_at=None)


def _has_submissions(scope: Scope) -> bool:
    return bool(scope.session.scalar(_live(scope).limit(1))) or has_entries(scope)


def _require_replaceable(scope: Scope, name: TableName) -> None:
    train = table_rows(scope).get("train") if name == "train_labels" else None
    if train and stored_table(scope, train).info.joins_labels:
        raise ConflictError(
            "`train` has taken its targets from these labels. Delete it first, and upload"
            " it again after."
        )
    if name == "solution" and not scope.competition.hosted:
        scored = Submission.public_score.is_not(None) | Submission.private_score.is_not(None)
        if scope.session.scalar(
            _live(scope).where(scored, Submission.team_id == ADMIN_TEAM_ID).limit(1)
        ):
            raise ConflictError(
                "Your team has reported scores from outside, so this competition cannot be hosted"
                " here. Take those back, or make a new competition for the solution."
            )


def visible_rows(scope: Scope) -> dict[str, Table]:
    rows = table_rows(scope)
    return {name: row for name, row in rows.items() if scope.is_admin or name != "solution"}


def find(scope: Scope, name: TableName) -> Table:
    if (row := visible_rows(scope).get(name)) is None:
        raise NotFoundError(f"There is no `{name}` table to show.")
    return row


def view(scope: Scope, row: Table) -> TableRead:
    info = stored_table(scope, row).info
    target = info.targets[0] if len(info.targets) == 1 else None
    return TableRead(
        name=row.name,
        version=row.version,
        rows=info.rows,
        skipped_rows=info.skipped_rows,
        columns=len(info.types),
        types=load_catalog(scope).types(row.name) if row.name in FEATURE_TABLES else {},
        classes=target.classes if target else None,
        positive_class=target.positive_class if target else None,
        created_at=row.created_at,
    )


def file_to_download(access: Access, name: TableName) -> Path:
    """The upload itself, but for teams only the table out of an archive that holds more."""
    with access.read() as scope:
        row, folder = find(scope, name), scope.folder
        info = stored_table(scope, row).info
    if scope.is_admin:
        return folder.fetch(row.original_digest)
    if row.shared_digest:
        return folder.fetch(row.shared_digest)
    original = folder.fetch(row.original_digest)
    # Release 0.1.0 stored only the upload, so the first download by a team looks into it.
    with access.backend.storage.scratch() as scratch:
        source = Source(original, scratch, table_limits(access.backend.settings))
        alone = _table_alone(source, info)
        staged = alone and folder.stage(alone)
        digest = staged.digest if staged else row.original_digest
        with access.write() as scope:
            if staged:
                folder.keep(staged)
            scope.session.get_one(Table, row.id).shared_digest = digest
    return folder.fetch(digest)


def delete(scope: Scope, name: TableName) -> None:
    """Its files stay for the results that came from it."""
    row = find(scope, name)
    _require_replaceable(scope, name)
    if name == "test" and _has_submissions(scope):
        raise ConflictError("Submissions predict the test table's rows, so it cannot be deleted.")
    if name == "solution" and has_entries(scope):
        raise ConflictError(
            "The board has entries, so the solution can be replaced but not deleted."
        )
    row.is_current = False
    scope.competition.hosted &= name != "solution"
