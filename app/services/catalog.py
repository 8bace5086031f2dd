"""A competition's tables at one moment. It needs no database, so a job's process can use it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from threading import Lock

import numpy as np
from cachetools import LRUCache, cached
from sqlalchemy import select, tuple_

from app.db.models import Competition, Table
from app.errors import ConflictError
from app.methods.scoring import METRICS
from app.services.backend import Scope
from app.storage import Folder
from app.tables.column_types import settle
from app.tables.ids import IdIndex
from app.tables.labels import find_positive_class, merge_classes, output_spellings
from app.tables.names import pair_names
from app.tables.predictions import Form, Template
from app.tables.source import ColumnType
from app.tables.stored import StoredTable, TableInfo
from app.tables.task import Task

FEATURE_TABLES = ("train", "test", "events")
_CACHED_TABLES = 8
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
    task: Task
    folder: Folder
    versions: dict[str, int]
    tables: dict[str, StoredTable]
    """All but the solution, which only the scorer opens."""
    solution: TableInfo | None
    """Its description, without the classes that only private rows have."""
    declared_public_fraction: float | None

    @property
    def hosted(self) -> bool:
        return self.solution is not None

    @property
    def public_fraction(self) -> float | None:
        if self.solution and self.solution.has_usage:
            return (self.solution.public_rows or 0) / self.solution.rows
        return self.declared_public_fraction

    @property
    def public_rows(self) -> float | None:
        if self.solution:
            return self.solution.public_rows
        # However small the share, a score comes from a row at least.
        return self.public_fraction and max(self.public_fraction * self.table("test").info.rows, 1)

    def table(self, name: str) -> StoredTable:
        if name not in self.tables:
            raise ConflictError(f"The competition has no `{name}` table yet. Upload it first.")
        return self.tables[name]

    def with_table(self, name: str, table: StoredTable) -> "Catalog":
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

    def classes(self) -> list[str] | None:
        """Those of the training rows and the public rows, in the former's spelling."""
        infos = [*self.infos(["train"]), *filter(None, [self.solution])]
        return merge_classes(*(info.classes or [] for info in infos)) or None

    def positive_class(self) -> str | None:
        """Of two classes, the one whose probability a single column holds."""
        classes = self.classes() or []
        if len(classes) != 2 or self.task.metric.predicts == "label":
            return None
        # An older training table keeps the choice that held when it was uploaded.
        chosen = next((info.positive_class for info in self.infos(["train"])), None)
        return find_positive_class(classes, chosen or self.task.positive_class)

    def form(self) -> Form:
        task, classes, positive = self.task, self.classes(), self.positive_class()
        takes_labels, sample = task.metric.predicts == "label", self.tables.get("sample_submission")
        id_column, columns, position = task.id_column, [task.target], 0
        if sample:
            id_column = sample.info.id_column or task.id_column
            columns, position = sample.info.other_columns, list(sample.info.types).index(id_column)
        elif task.metric.predicts == "probability" and classes and not positive:
            columns = classes
        labels = classes if takes_labels else None
        if classes and positive:
            labels = sorted(classes, key=lambda name: name == positive)
        spellings = {}
        if takes_labels or not sample:
            in_train, in_sample = (
                self.tables[name].info.spellings if name in self.tables else {}
                for name in ("train", "sample_submission")
            )
            spellings = output_spellings(classes or [], in_train, in_sample)
        is_open = self.hosted and (takes_labels or not sample)
        return Form(task, id_column, columns, position, labels, is_open, spellings)

    def test_index(self) -> IdIndex:
        return id_index(self.table("test"))

    def template(self) -> Template:
        if sample := self.tables.get("sample_submission"):
            return Template(
                self.form(), id_index(sample).ids, _test_rows(sample, self.table("test"))
            )
        return Template(self.form(), self.test_index().ids)


def _for_teams(solution: TableInfo) -> TableInfo:
    return solution.model_copy(update={"classes": solution.public_classes, "positive_class": None})


def task_of(competition: Competition) -> Task:
    metric = METRICS[competition.metric]
    return Task(metric, competition.id_column, competition.target, competition.positive_class)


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
        task=task_of(scope.competition),
        folder=scope.folder,
        versions={name: row.version for name, row in rows.items()},
        tables=tables,
        solution=_for_teams(solution.info) if solution else None,
        declared_public_fraction=scope.competition.public_fraction,
    )


@lru_cache(maxsize=_CACHED_TABLES)
def id_index(table: StoredTable) -> IdIndex:
    return IdIndex(table.ids())


@lru_cache(maxsize=_CACHED_TABLES)
def _test_rows(sample: StoredTable, test: StoredTable) -> np.typing.NDArray[np.int64] | None:
    """None if the sample has the test table's order, as it nearly always does."""
    rows = id_index(test).locate(id_index(sample).ids)
    return None if (np.diff(rows) == 1).all() else rows
