"""Scoring predictions against a solution. Nothing else reads the solution's targets."""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from app.competitions.catalog import Catalog, id_index, load_catalog, stored_table, table_rows
from app.competitions.truth import TrueRows, for_metric
from app.core.backend import Scope
from app.errors import ConflictError
from app.methods.probing.rehearsal import Truth
from app.methods.scoring.evaluation import Evaluation
from app.methods.scoring.ladder import climbs
from app.tables.predictions import Predictions
from app.tables.solution import PRIVATE, PUBLIC, USAGE
from app.tables.stored import StoredTable
from app.tables.task_types import TaskType

_CACHED_SOLUTIONS = 8


def current_solution(scope: Scope) -> StoredTable | None:
    row = table_rows(scope).get("solution")
    return stored_table(scope, row) if row else None


@dataclass(frozen=True)
class ScorableFile:
    """Predictions that are loaded only if their score is not known yet."""

    digest: str
    load: Callable[[], Predictions]


@lru_cache(maxsize=_CACHED_SOLUTIONS)
def _parts(solution: StoredTable, test: StoredTable, task_type: type[TaskType]) -> list[TrueRows]:
    """The public and the private rows, in the test table's order."""
    test_rows, parts = id_index(test).locate(solution.ids()), []
    own_rows = np.empty(len(test_rows), dtype=np.int64)
    own_rows[test_rows] = np.arange(len(test_rows))
    for part in (PUBLIC, PRIVATE):
        rows = np.sort(test_rows[solution.equals(USAGE, part)])
        parts.append(TrueRows.of(solution, task_type, own_rows[rows], rows))
    return parts


def truth_for_rehearsal(scope: Scope, versions: Mapping[str, int]) -> Truth:
    """The one way out for the targets, and it is the admin's alone."""
    assert scope.is_admin
    rows = table_rows(scope, versions)
    solution, test = (stored_table(scope, rows[name]) for name in ("solution", "test"))
    task_types = load_catalog(scope, versions).task_types
    targets, masks = (
        np.zeros((len(task_types), test.info.rows)),
        np.zeros((2, test.info.rows), bool),
    )
    for part, mask in zip(_parts(solution, test, type(task_types[0])), masks, strict=True):
        mask[part.rows] = True
        for own, truth, task_type, info in zip(
            targets, part.targets, task_types, solution.info.targets, strict=True
        ):
            own[part.rows] = task_type.positions_of(info, truth)
    return Truth(targets[0] if len(targets) == 1 else targets.T, *masks)


def prepare_scoring(scope: Scope) -> None:
    """Fill the caches, so that the first submission is scored as quickly as any."""
    solution, catalog = current_solution(scope), load_catalog(scope)
    if solution and "test" in catalog.tables:
        _parts(solution, catalog.table("test"), type(catalog.task_type))


class Scorer:
    """It remembers its answers. Ask before taking the write lock, and again, freely, inside it."""

    def __init__(self) -> None:
        self._scores: dict[object, tuple[float, float | None]] = {}
        self._climbs: dict[object, bool] = {}

    def scores(
        self, catalog: Catalog, solution: StoredTable, file: ScorableFile
    ) -> tuple[float, float | None]:
        """Give the public and the private score, unrounded."""
        key = (solution.file, file.digest)
        if key not in self._scores:
            public, *private = (_finite(each) for each in _evaluations(catalog, solution, file))
            self._scores[key] = public, next(iter(private), None)
        return self._scores[key]

    def climbs(
        self,
        catalog: Catalog,
        solution: StoredTable,
        file: ScorableFile,
        best: ScorableFile,
        step: float | None,
    ) -> bool:
        key = (solution.file, file.digest, best.digest, step)
        if key not in self._climbs:
            new, old = (next(_evaluations(catalog, solution, each)) for each in (file, best))
            self._climbs[key] = climbs(new, old, step)
        return self._climbs[key]


def _evaluations(
    catalog: Catalog, solution: StoredTable, file: ScorableFile
) -> Iterator[Evaluation]:
    """The file on the public rows, and then on the private ones if there are any."""
    task_types = catalog.with_table("solution", solution).task_types
    predictions = for_metric(task_types, file.load(), solution)
    for part in _parts(solution, catalog.table("test"), type(task_types[0])):
        if len(part.rows):
            yield part.evaluate(task_types, predictions)


def _finite(evaluation: Evaluation) -> float:
    """A host's own metric may break its contract, and NaN must not reach the board."""
    if not math.isfinite(score := evaluation.score()):
        raise ConflictError(
            f"The metric `{evaluation.metric.name}` gave no finite score for this file."
        )
    return score
