"""Scoring predictions against a solution. Nothing else reads the solution's targets."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import polars as pl

from app.errors import ConflictError, quote_some
from app.methods.arrays import Floats, Integers
from app.methods.probing.rehearsal import Truth
from app.methods.scoring.ladder import climbs
from app.services.backend import Scope
from app.services.catalog import Catalog, id_index, load_catalog, stored_table, table_rows
from app.services.probabilities import class_columns
from app.tables.labels import match_columns, match_labels
from app.tables.predictions import Predictions
from app.tables.solution import PRIVATE, PUBLIC, USAGE
from app.tables.stored import StoredTable

_CACHED_SOLUTIONS = 8


def current_solution(scope: Scope) -> StoredTable | None:
    row = table_rows(scope).get("solution")
    return stored_table(scope, row) if row else None


@dataclass(frozen=True)
class File:
    """Predictions that are loaded only if their score is not known yet."""

    digest: str
    load: Callable[[], Predictions]


@dataclass(frozen=True)
class _Part:
    test_rows: Integers
    truth: Floats

    def of(self, predictions: Floats) -> Floats:
        # Each class's column is contiguous, so taking from one at a time is the quick way.
        return predictions.T.take(self.test_rows, axis=-1).T


@lru_cache(maxsize=_CACHED_SOLUTIONS)
def _parts(solution: StoredTable, test: StoredTable) -> tuple[_Part, _Part]:
    """The public and the private rows, in the test table's order."""
    test_rows = id_index(test).locate(solution.ids())
    truth = np.empty(len(test_rows))
    truth[test_rows] = solution.truth()
    public, private = (
        np.sort(test_rows[solution.equals(USAGE, part)]) for part in (PUBLIC, PRIVATE)
    )
    return _Part(public, truth[public]), _Part(private, truth[private])


def truth_for_rehearsal(scope: Scope, versions: Mapping[str, int]) -> Truth:
    """The one way out for the targets, and it is the admin's alone."""
    assert scope.team.is_admin
    rows = table_rows(scope, versions)
    solution, test = (stored_table(scope, rows[name]) for name in ("solution", "test"))
    targets, masks = np.zeros(test.info.rows), np.zeros((2, test.info.rows), dtype=bool)
    for part, mask in zip(_parts(solution, test), masks, strict=True):
        targets[part.test_rows], mask[part.test_rows] = part.truth, True
    return Truth(targets, *masks)


def prepare_scoring(scope: Scope) -> None:
    """Fill the caches, so that the first submission is scored as quickly as any."""
    solution, test = current_solution(scope), load_catalog(scope).tables.get("test")
    if solution and test:
        _parts(solution, test)


class Scorer:
    """It remembers its answers. Ask before taking the write lock, and again, freely, inside it."""

    def __init__(self) -> None:
        self._scores: dict[object, tuple[float, float | None]] = {}
        self._climbs: dict[object, bool] = {}

    def scores(
        self, catalog: Catalog, solution: StoredTable, file: File
    ) -> tuple[float, float | None]:
        """Public and private, unrounded."""
        key = (solution.file, file.digest)
        if key not in self._scores:
            metric = catalog.task.metric
            values = _as_array(file.load(), solution, catalog)
            public, private = (
                metric.score(part.truth, part.of(values)) if len(part.truth) else None
                for part in _parts(solution, catalog.table("test"))
            )
            assert public is not None
            self._scores[key] = public, private
        return self._scores[key]

    def climbs(
        self, catalog: Catalog, solution: StoredTable, file: File, best: File, step: float | None
    ) -> bool:
        key = (solution.file, file.digest, best.digest, step)
        if key not in self._climbs:
            metric, (public, _) = catalog.task.metric, _parts(solution, catalog.table("test"))
            new, old = (
                public.of(_as_array(each.load(), solution, catalog)) for each in (file, best)
            )
            self._climbs[key] = climbs(metric, public.truth, new, old, step)
        return self._climbs[key]


def _as_array(predictions: Predictions, solution: StoredTable, catalog: Catalog) -> Floats:
    """The predictions as the metric takes them, for this solution's classes."""
    frame, info, classes = predictions.columns, solution.info, solution.info.classes or []
    if catalog.task.metric.predicts == "label":
        labels = frame.to_series()
        matched = match_labels(labels.unique(), classes)
        index_of = {name: float(index) for index, name in enumerate(classes)}
        indexes = {label: index_of[name] for label, name in matched.items()}
        return labels.replace_strict(indexes, default=-1.0, return_dtype=pl.Float64).to_numpy()
    if frame.width == 1:
        values = frame.to_series().to_numpy()
        if info.positive_class or not classes:
            return values
        if len(pair := class_columns(catalog.with_table("solution", solution))) == 2:
            frame = pl.DataFrame(dict(zip(pair, (1 - values, values), strict=True)))
    classes = sorted(classes, key=lambda name: name == info.positive_class)
    columns = match_columns(classes, frame.columns)
    if lacking := [name for name in info.public_classes or [] if name not in columns]:
        raise ConflictError(
            f"A stored submission has no column for the classes {quote_some(lacking)},"
            " so the solution cannot score it."
        )
    # A class that only private rows have may get no probability. One that never occurs in the
    # solution still counts towards each row's sum.
    never = np.zeros(frame.height)
    used = [frame.get_column(columns[name]) if name in columns else never for name in classes]
    unused = map(frame.get_column, sorted(set(frame.columns) - set(columns.values())))
    return np.array([*used, *unused]).T
