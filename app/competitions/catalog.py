"""A competition's tables at one moment. It needs no database, so a job's process can use it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from threading import Lock

import numpy as np
import polars as pl
from cachetools import LRUCache, cached
from sqlalchemy import select, tuple_

from app.core.backend import Scope
from app.db.models import Competition, Table
from app.errors import ConflictError, InvalidInputError, quote, quote_some
from app.methods.arrays import Floats
from app.methods.scoring.metric import Metric
from app.methods.scoring.registry import METRICS
from app.storage import Folder
from app.tables.column_types import settle
from app.tables.formats import SubmissionFormat, submission_format
from app.tables.ids import IdIndex
from app.tables.keys import composed_rows, row_numbers
from app.tables.names import Names, pair_names
from app.tables.roles import Roles
from app.tables.source import ColumnType
from app.tables.stored import StoredTable, TableInfo
from app.tables.submission_files import Template
from app.tables.task_types import TaskType

FEATURE_TABLES = ("train", "test", "events")
_CACHED_TABLES = 8
_COLUMNS_OF_AN_ID = 20
"""An id may be made of some of a table's first so many columns."""
_INFOS: LRUCache[object, TableInfo] = LRUCache(64)


@dataclass(frozen=True)
class FeatureColumns:
    train_names: dict[str, str]
    """The test table's numeric features, each with its name in the training table."""
    skipped: dict[str, str]
    """Every other column, with the reason."""
    text: dict[str, str]
    """The text columns among those, with their names in the training table."""


@dataclass(frozen=True)
class Catalog:
    roles: Roles
    folder: Folder
    versions: dict[str, int]
    tables: dict[str, StoredTable]
    """All but the solution, which only the scorer opens."""
    solution: TableInfo | None
    """Its description, without the classes that only private rows have."""
    declared_public_fraction: float | None
    public_by: str | None = None

    @property
    def hosted(self) -> bool:
        return self.solution is not None

    @property
    def public_rows(self) -> float | None:
        if self.solution:
            return self.solution.public_rows
        # However small the share, a score comes from a row at least.
        fraction = self.declared_public_fraction
        return fraction and max(fraction * self.table("test").info.rows, 1)

    def public_column(self) -> str | None:
        """Find the test column that `public_by` names."""
        if self.public_by is None:
            return None
        columns = list(self.table("test").info.types)
        if (name := Names(columns).find(self.public_by)) is None:
            raise InvalidInputError(
                f"`public_by` names {quote(self.public_by)}, which is no column of `test`."
                f" It has {quote_some(columns)}."
            )
        return name

    def public_order(self) -> Floats | None:
        """Rank the test rows by `public_by`. Gaps come last. A Usage column overrides it."""
        if (self.solution and self.solution.has_usage) or (name := self.public_column()) is None:
            return None
        test = self.table("test")
        cells = test.frame({name: test.info.types[name]}).to_series()
        if (
            cells.dtype == pl.String
            and not (numbers := cells.cast(pl.Float64, strict=False)).null_count()
        ):
            cells = numbers  # Ids are kept as text.
        return cells.rank("dense").cast(pl.Float64).fill_null(len(cells) + 1).to_numpy()

    @property
    def has_several_labels(self) -> bool:
        """Whether some training row has more than one label."""
        return any(each.several_labels for info in self.infos(["train"]) for each in info.targets)

    def table(self, name: str) -> StoredTable:
        if name not in self.tables:
            raise ConflictError(f"The competition has no `{name}` table yet. Upload it first.")
        return self.tables[name]

    def with_table(self, name: str, table: StoredTable) -> Catalog:
        if name == "solution":
            return replace(self, solution=_for_teams(table.info))
        return replace(self, tables=self.tables | {name: table})

    def types(self, name: str) -> dict[str, ColumnType]:
        """A table's features, each with its one type across the tables."""
        columns = self.table(name).info.other_columns
        seen: dict[str, list[ColumnType]] = {column: [] for column in columns}
        for info in self.infos(FEATURE_TABLES):
            for column, twin in pair_names(columns, info.other_columns).items():
                seen[column].append(info.types[twin])
        types = {column: settle(types) for column, types in seen.items()}
        if (own := self.table(name).info.id_column) and self._has_dated_ids:
            types[own] = "date"
        return types

    @property
    def _has_dated_ids(self) -> bool:
        """Whether the ids are dates, and so a feature too."""
        return all(info.dated_id for info in self.infos(["train", "test"]))

    def infos(self, names: Iterable[str]) -> list[TableInfo]:
        return [self.tables[name].info for name in names if name in self.tables]

    def feature_columns(self) -> FeatureColumns:
        types = self.types("test")
        types.pop(self.table("test").info.id_column or "", None)
        in_train = (self.tables.get("train") or self.table("test")).info.other_columns
        pairs = pair_names(types, in_train)
        paired = set(pairs.values())
        skipped = {name: "not in the test table" for name in in_train if name not in paired}
        for name, column_type in types.items():
            if name not in pairs:
                skipped[name] = "not in the training table"
            elif column_type != "number":
                skipped[name] = f"{column_type}, not numbers"
        numbers, text = (
            {name: twin for name, twin in pairs.items() if types[name] == wanted}
            for wanted in ("number", "text")
        )
        return FeatureColumns(numbers, skipped, text)

    @cached_property
    def format(self) -> SubmissionFormat:
        train, sample = (
            next(iter(self.infos([name])), None) for name in ("train", "sample_submission")
        )
        return submission_format(self.roles, train, sample, self.solution)

    @property
    def task_types(self) -> Sequence[TaskType]:
        return self.format.task_types

    @property
    def task_type(self) -> TaskType:
        """The first target's, for what works with only one."""
        return self.task_types[0]

    def test_index(self) -> IdIndex:
        return id_index(self.table("test"))

    def row_names(self) -> IdIndex | None:
        """The sample's ids in the test table's order, where that has no ids of its own."""
        sample = self.tables.get("sample_submission")
        return (
            _row_names(sample, self.table("test"))
            if sample and sample.info.numbers_rows and sample.info.id_column
            else None
        )

    def template(self) -> Template:
        """The ids and the order in which a submission is written."""
        test, sample = self.table("test"), self.tables.get("sample_submission")
        if sample is None:
            return Template(self.format, _written_ids(test, self.format.id_columns))
        ids = _written_ids(sample, self.format.id_columns) if sample.info.id_columns else []
        return Template(self.format, ids, _test_rows(sample, test))

    def template_for(self, table: StoredTable) -> Template:
        """The same for other rows, such as the training rows."""
        return Template(self.format, table.written_ids(self.format.id_columns))


def _for_teams(solution: TableInfo) -> TableInfo:
    targets = [
        each.model_copy(update={"classes": each.public_classes, "positive_class": None})
        for each in solution.targets
    ]
    return solution.model_copy(update={"targets": targets})


def metric_of(competition: Competition) -> Metric:
    if competition.metric not in METRICS:
        raise ConflictError(
            f"The metric {quote(competition.metric)} is not installed here. Install its package"
            " for the API and the workers, and restart them."
        )
    return METRICS[competition.metric](competition.metric_options)


def _roles_of(competition: Competition) -> Roles:
    return Roles(
        metric_of(competition),
        tuple(competition.id_columns),
        tuple(competition.targets),
        competition.weight_column,
        competition.positive_class,
    )


def public_fraction(scope: Scope) -> float | None:
    """The share of public rows. A solution's Usage column overrides the rule."""
    row = table_rows(scope).get("solution") if scope.competition.hosted else None
    if row and (solution := _info(scope, row)).has_usage:
        return (solution.public_rows or 0) / solution.rows
    return scope.competition.public_fraction


def table_rows(scope: Scope, versions: Mapping[str, int] | None = None) -> dict[str, Table]:
    """The current tables, or the given versions of them."""
    wanted = (
        Table.is_current
        if versions is None
        else tuple_(Table.name, Table.version).in_(versions.items())
    )
    rows = scope.session.scalars(
        select(Table).where(Table.competition_id == scope.competition.id, wanted).order_by(Table.id)
    )
    return {row.name: row for row in rows}


@cached(
    _INFOS,
    key=lambda scope, row: (scope.competition.folder, row.id, row.parsed_digest),
    lock=Lock(),
)
def _info(scope: Scope, row: Table) -> TableInfo:
    """A version never changes, and a wide table's takes longer to parse than most requests do."""
    return TableInfo.model_validate(row.info)


def stored_table(scope: Scope, row: Table) -> StoredTable:
    return StoredTable(scope.folder.file(row.parsed_digest), _info(scope, row))


def load_catalog(scope: Scope, versions: Mapping[str, int] | None = None) -> Catalog:
    rows = table_rows(scope, versions)
    tables = {name: stored_table(scope, row) for name, row in rows.items()}
    solution = tables.pop("solution", None)
    return Catalog(
        roles=_roles_of(scope.competition),
        folder=scope.folder,
        versions={name: row.version for name, row in rows.items()},
        tables=tables,
        solution=_for_teams(solution.info) if solution else None,
        declared_public_fraction=scope.competition.public_fraction,
        public_by=scope.competition.public_by,
    )


@lru_cache(maxsize=_CACHED_TABLES)
def id_index(table: StoredTable) -> IdIndex:
    return IdIndex(table.ids(), was_reordered=table.info.was_reordered)


@lru_cache(maxsize=_CACHED_TABLES)
def _test_rows(sample: StoredTable, test: StoredTable) -> np.typing.NDArray[np.int64] | None:
    """Find each sample row's test row, or give None if the order is the same, as is usual."""
    rows, column = None, sample.info.id_column
    if sample.info.numbers_rows and column and row_numbers(ids := sample.text(column)) is None:
        parts = test.info.other_columns[:_COLUMNS_OF_AN_ID]
        rows = composed_rows(ids, test.frame(dict.fromkeys(parts, "text")))
    if rows is None:
        rows = id_index(test).locate(id_index(sample).ids)
    return None if (np.diff(rows) == 1).all() else rows


@lru_cache(maxsize=_CACHED_TABLES)
def _written_ids(table: StoredTable, names: tuple[str, ...]) -> list[pl.Series]:
    return table.written_ids(names)


@lru_cache(maxsize=_CACHED_TABLES)
def _row_names(sample: StoredTable, test: StoredTable) -> IdIndex:
    (names,) = sample.written_ids(["id"])
    rows = _test_rows(sample, test)
    return IdIndex(names if rows is None else names.gather(np.argsort(rows)), "sample submission")
