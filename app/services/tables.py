"""Uploading, listing and deleting a competition's tables."""

from dataclasses import dataclass, replace
from pathlib import Path

from sqlalchemy import func, select

from app.db.models import Submission, Table
from app.errors import ConflictError, NotFoundError
from app.schemas.tables import TableRead
from app.services import board
from app.services.backend import Access, Scope
from app.services.catalog import (
    FEATURE_TABLES,
    Catalog,
    load_catalog,
    stored_table,
    table_rows,
)
from app.services.competitions import has_entries
from app.services.consistency import check_against_others
from app.services.leaks import require_no_leak
from app.services.scorer import Scorer, current_solution
from app.services.uploads import Upload
from app.storage import StagedFile
from app.tables.data_tables import parse_data_table
from app.tables.grid import Grid
from app.tables.solution import DefaultSplit, parse_solution
from app.tables.source import Source, table_limits
from app.tables.stored import StoredTable, TableName
from app.tables.unpack import file_format, table_alone


@dataclass(frozen=True)
class ParsedTable:
    name: TableName
    table: StoredTable
    grid: Grid
    original: StagedFile
    parsed: StagedFile
    checked_against: Catalog
    scorer: Scorer
    confirmed: bool


def parse(access: Access, name: TableName, upload: Upload, *, confirmed: bool) -> ParsedTable:
    """All the slow work of an upload, done before the write lock is taken."""
    with access.read() as scope:
        require_replaceable(scope, name)
        catalog, competition = load_catalog(scope), scope.competition
        solution = current_solution(scope)
    source = upload.source(table_limits(access.backend.settings))
    split = DefaultSplit(solution, competition.public_fraction, competition.seed)
    table, grid = _parse(name, source, catalog, split)
    _check(name, table, grid, catalog, solution, confirmed=confirmed)
    scorer = Scorer()
    if name == "solution":
        with access.read() as scope:
            board.judge_all(scope, scorer, table)
    original, parsed = catalog.folder.stage(upload.path), catalog.folder.stage(table.path)
    return ParsedTable(name, table, grid, original, parsed, catalog, scorer, confirmed)


def _parse(
    name: TableName, source: Source, catalog: Catalog, split: DefaultSplit
) -> tuple[StoredTable, Grid]:
    out, task = (
        source.scratch_file(),
        replace(catalog.task, other_classes=_other_classes(name, catalog)),
    )
    if name == "solution":
        info, grid = parse_solution(source, task, split, out)
    else:
        others = catalog.infos(other for other in FEATURE_TABLES if other != name)
        info, grid = parse_data_table(name, source, task, others, out)
    return StoredTable(out, info), grid


def _other_classes(name: TableName, catalog: Catalog) -> tuple[str, ...]:
    """The classes that the sample's columns name, or else those of the other labelled table."""
    sample = catalog.tables.get("sample_submission")
    if sample and len(sample.info.other_columns) > 2:
        return tuple(sample.info.other_columns)
    other = catalog.solution if name == "train" else next(iter(catalog.infos(["train"])), None)
    return tuple((other and other.classes) or ())


def _check(
    name: TableName,
    table: StoredTable,
    grid: Grid,
    catalog: Catalog,
    solution: StoredTable | None,
    *,
    confirmed: bool,
) -> None:
    check_against_others(name, table, grid, catalog, solution)
    if not confirmed and (solution := table if name == "solution" else solution):
        require_no_leak(name, catalog.with_table(name, table), solution)


def store(scope: Scope, upload: ParsedTable) -> TableRead:
    name, catalog = upload.name, load_catalog(scope)
    require_replaceable(scope, name)
    before = upload.checked_against
    if (catalog.task, catalog.declared_public_fraction) != (
        before.task,
        before.declared_public_fraction,
    ):
        raise ConflictError("The competition's rules changed meanwhile. Send the table again.")
    if catalog.versions != before.versions:  # Tables are often uploaded side by side.
        if name == "solution" and catalog.versions.get(name) != before.versions.get(name):
            raise ConflictError("Another solution was stored meanwhile. Send this one again.")
        solution = current_solution(scope)
        _check(name, upload.table, upload.grid, catalog, solution, confirmed=upload.confirmed)
    if name == "solution":
        board.rescore(scope, upload.scorer, upload.table)
        scope.competition.hosted = True

    for file in (upload.original, upload.parsed):
        scope.folder.keep(file)
    if current := table_rows(scope).get(name):
        current.is_current = False
    versions = select(func.max(Table.version)).filter_by(
        competition_id=scope.competition.id, name=name
    )
    row = Table(
        competition_id=scope.competition.id,
        name=name,
        version=(scope.session.scalar(versions) or 0) + 1,
        is_current=True,
        original_digest=upload.original.digest,
        parsed_digest=upload.parsed.digest,
        info=upload.table.info.model_dump(),
    )
    scope.session.add(row)
    scope.session.flush()
    return view(scope, row)


def require_replaceable(scope: Scope, name: TableName) -> None:
    live = select(Submission.id).filter_by(competition_id=scope.competition.id, deleted_at=None)
    if name == "test" and (scope.session.scalar(live.limit(1)) or has_entries(scope)):
        raise ConflictError(
            "The test table cannot change once submissions exist, since they predict its rows."
            " Make a new competition."
        )
    if name == "solution" and not scope.competition.hosted:
        scored = Submission.public_score.is_not(None) | Submission.private_score.is_not(None)
        if scope.session.scalar(live.where(scored).limit(1)):
            raise ConflictError(
                "Scores have been reported from outside, so this competition cannot be hosted here."
                " Make a new competition for the solution."
            )


def visible_rows(scope: Scope) -> dict[str, Table]:
    rows = table_rows(scope)
    return {name: row for name, row in rows.items() if scope.team.is_admin or name != "solution"}


def find(scope: Scope, name: TableName) -> Table:
    if (row := visible_rows(scope).get(name)) is None:
        raise NotFoundError(f"There is no `{name}` table to show.")
    return row


def view(scope: Scope, row: Table) -> TableRead:
    info = stored_table(scope, row).info
    return TableRead(
        name=row.name,
        version=row.version,
        rows=info.rows,
        columns=len(info.types),
        types=load_catalog(scope).types(row.name) if row.name in FEATURE_TABLES else {},
        classes=info.classes,
        positive_class=info.positive_class,
        created_at=row.created_at,
    )


def file_to_download(access: Access, name: TableName) -> Path:
    """The upload itself, but for teams only the table out of an archive that holds more."""
    with access.read() as scope:
        row, folder = find(scope, name), scope.folder
        info = stored_table(scope, row).info
    if scope.team.is_admin:
        return folder.fetch(row.original_digest)
    if row.shared_digest:
        return folder.fetch(row.shared_digest)
    original = folder.fetch(row.original_digest)
    if file_format(original) in ("text", "parquet"):
        return original
    with access.backend.storage.scratch() as scratch:
        source = Source(original, scratch, table_limits(access.backend.settings))
        alone = table_alone(source, list(filter(None, [info.id_column, info.target])))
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
    require_replaceable(scope, name)
    if name == "solution" and has_entries(scope):
        raise ConflictError(
            "The board has entries, so the solution can be replaced but not deleted."
        )
    row.is_current = False
    scope.competition.hosted &= name != "solution"
