"""Refusing a table that teams can download if it gives the solution away.

Contents are compared, not names, on a sample of the rows that the table shares with the solution.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np
import polars as pl

from app.competitions.catalog import Catalog
from app.competitions.extra_rows import EXTRA
from app.errors import Fault, quote, refuse
from app.methods.arrays import Floats, Hashes, Integers, Mask
from app.methods.leakage import is_patterned, same_classes, same_values
from app.tables.ids import UNKNOWN, IdIndex, joined
from app.tables.labels import canonical
from app.tables.names import Names, pair_names
from app.tables.solution import IGNORED, PRIVATE, PUBLIC, USAGE, USAGES
from app.tables.source import ColumnType
from app.tables.stored import StoredTable

_SAMPLED_ROWS = 2000
_COMPARED_FEATURES = 30
_MOST_CLASS_COLUMNS = 200
_FEW_VALUES = 50
_FEW_ROWS = 10
_ODDS_FOR_A_FEATURE = 10_000
_ODDS_FOR_A_TARGET = 25
"""Labels or predictions for the very rows of the solution are suspect on far less evidence."""
_SHARE_OF_THE_TEST_ROWS = 0.5
_UNIT = r"^[^\d.+-]+|\D+$|[ ']"


def require_no_leak(uploaded: str, catalog: Catalog, solution: StoredTable) -> None:
    """Check what the upload could have changed. The catalog has the uploaded table in it."""
    names = {"solution": list(catalog.tables), "test": ["test", "train", EXTRA]}.get(
        uploaded, [uploaded]
    )
    is_ranked = catalog.roles.metric.task_type == "ranked_labels"
    targets = [_Answers(solution, at, is_ranked) for at in range(len(solution.info.targets))]
    for name, answers in product(filter(catalog.tables.__contains__, names), targets):
        for column, secret in _leaks(name, catalog, answers):
            fix = "Remove the column" if name in ("test", "events") else "Send the right file"
            message = (
                f"{fix if name == uploaded else f'Replace `{name}` first'}: teams can download"
                f" `{name}`, and its column {quote(column)} gives away {secret}."
                " If they are meant to have it, pass `?confirm=true`."
            )
            raise refuse(Fault(message, column=column))


@dataclass(frozen=True)
class _Answers:
    solution: StoredTable
    at: int
    """Which of its targets."""
    is_ranked: bool
    """Whether a cell may have several labels. The first then stands for them all."""

    @cached_property
    def index(self) -> IdIndex:
        return IdIndex(self.solution.ids())

    @cached_property
    def targets(self) -> Floats:
        return self.solution.truth(self.at)

    @cached_property
    def parts(self) -> dict[str, Mask]:
        return {part: self.solution.equals(USAGE, part) for part in (PUBLIC, PRIVATE, IGNORED)}

    def sample(self, solution_rows: Integers) -> Integers:
        """Some of the table's rows that have a scored row in the solution, the rare kinds too."""
        _, rows = np.unique(solution_rows, return_index=True)
        rows = rows[(solution_rows[rows] != UNKNOWN) & ~self.parts[IGNORED][solution_rows[rows]]]
        targets, is_public = (
            self.targets[solution_rows[rows]],
            self.parts[PUBLIC][solution_rows[rows]],
        )
        unusual = targets != np.median(targets) if len(rows) else is_public
        kinds = (rows[kind] for kind in (is_public, ~is_public, unusual))
        return np.unique(np.concatenate([_spread(each) for each in kinds]))


def _spread(rows: Integers) -> Integers:
    if len(rows) <= _SAMPLED_ROWS:
        return rows
    return np.random.default_rng(0).choice(rows, _SAMPLED_ROWS, replace=False)


def _leaks(name: str, catalog: Catalog, answers: _Answers) -> Iterator[tuple[str, str]]:
    """Each column that gives something away, with what that is."""
    table = catalog.table(name)
    features = [*table.info.other_columns, *table.info.unnamed_columns]
    features += filter(None, [table.info.weight_column])
    if (usage := Names(table.info.other_columns).find(USAGE)) and _has_usages(table, usage):
        yield usage, "which rows are public"
    for solution_rows in _pairings(name, catalog, answers):
        if not len(rows := answers.sample(solution_rows)):
            continue
        shared = _SharedRows(table, rows, answers, solution_rows[rows])
        labels = (
            features
            if name == "sample_submission"
            else [each.column for each in table.info.targets]
        )
        if name != "events" and (column := shared.answers_in(labels, _ODDS_FOR_A_TARGET)):
            yield column, "the answers"
        odds = _ODDS_FOR_A_FEATURE * len(features)
        if column := shared.answers_in(features, odds):
            yield column, "the answers"
        if column := shared.split_in(features, odds):
            yield column, "which rows are public"


def _has_usages(table: StoredTable, column: str) -> bool:
    cells = table.text(column).drop_nulls().unique().str.to_lowercase()
    return bool(len(cells) and cells.is_in(list(USAGES)).all())


def _pairings(name: str, catalog: Catalog, answers: _Answers) -> Iterator[Integers]:
    """Each way in which a team could tell the solution's row for the table's rows."""
    table, test = catalog.table(name), catalog.tables.get("test")
    by_id, keys = None, catalog.roles.id_columns
    if table.info.id_columns:
        by_id = answers.index.locate(table.ids())
    elif keys and len(columns := pair_names(keys, table.info.types)) == len(keys):
        ids = pl.select(joined(pl.lit(table.text(column)) for column in columns.values()))
        by_id = answers.index.locate(ids.to_series().fill_null(""))
    elif table.info.rows == len(answers.index):
        by_id = np.arange(table.info.rows)
    if name in ("train", EXTRA) and test and (hashes := _feature_hashes(catalog, table)):
        (in_train, in_test), given_ids = hashes, by_id
        of_test = answers.index.locate(test.ids())
        if by_id is not None and is_patterned(table.truth(answers.at)):
            # Ids may start again in each table, and sorted or alternating targets then agree.
            of_solution, known = np.zeros(len(answers.index), np.uint64), by_id != UNKNOWN
            of_solution[of_test] = in_test
            if np.count_nonzero(of_solution[by_id[known]] == in_train[known]) < known.sum() / 2:
                by_id = None
        # Real tables share some rows by chance, but not most of them, nor with their ids.
        train_rows, test_rows = _same_rows(in_train, in_test)
        has_same_id = given_ids is not None and given_ids[train_rows] == of_test[test_rows]
        if (
            len(test_rows) > _SHARE_OF_THE_TEST_ROWS * len(in_test)
            or np.sum(has_same_id) > _FEW_ROWS
        ):
            by_features = np.full(len(in_train), UNKNOWN)
            by_features[train_rows] = of_test[test_rows]
            yield by_features
    if by_id is not None:
        yield by_id


def _feature_hashes(catalog: Catalog, train: StoredTable) -> tuple[Hashes, Hashes] | None:
    """A hash of each training and test row's features, if the tables share any."""
    test, types = catalog.table("test"), catalog.types("test")
    pairs = pair_names(test.info.other_columns, train.info.other_columns)
    if not (some := list(pairs)[:: len(pairs) // _COMPARED_FEATURES + 1]):
        return None
    in_train: dict[str, ColumnType] = {pairs[name]: types[name] for name in some}
    return train.row_hashes(in_train), test.row_hashes({name: types[name] for name in some})


def _same_rows(one: Hashes, other: Hashes) -> tuple[Integers, Integers]:
    """The positions of the hashes that each side has exactly once."""

    def lone(hashes: Hashes) -> Integers:
        return np.flatnonzero(pl.Series(hashes).is_unique().to_numpy())

    ours, theirs = lone(one), lone(other)
    _, here, there = np.intersect1d(one[ours], other[theirs], True, return_indices=True)
    return ours[here], theirs[there]


class _SharedRows:
    """Some of a table's rows, beside what the solution says of them."""

    def __init__(
        self, table: StoredTable, rows: Integers, answers: _Answers, twins: Integers
    ) -> None:
        self._cells = {
            name: cells.str.extract(r"(\S+)")
            if answers.is_ranked and cells.dtype == pl.String
            else cells
            for name, cells in table.cells(rows).items()
        }
        self._targets, self._is_public = answers.targets[twins], answers.parts[PUBLIC][twins]
        self._classes = np.unique(self._targets, return_inverse=True)[1]
        self._count = int(self._classes.max()) + 1
        self._has_classes = answers.solution.info.targets[answers.at].classes is not None

    def split_in(self, columns: Sequence[str], odds: float) -> str | None:
        split = self._is_public.astype(np.int64)
        for name in columns:
            cells = self._cells[name]
            if cells.n_unique() <= 3 and same_classes(_codes(cells), split) > math.log(odds):
                return name
        return None

    def answers_in(self, columns: Sequence[str], odds: float) -> str | None:
        """The first column that has the targets, of all rows or of one part, against such odds."""
        columns = [name for name in columns if name in self._cells]
        for name in columns:
            if self._evidence(self._cells[name]) > math.log(odds):
                return name
        return self._class_columns_in(columns, odds) if self._has_classes else None

    def _evidence(self, cells: pl.Series) -> float:
        found = [0.0]
        if (
            self._has_classes or self._count <= _FEW_VALUES
        ) and cells.n_unique() <= 2 * self._count + 1:
            # An empty cell may be a gap, or may itself stand for a class.
            codes, known = _codes(cells), cells.is_not_null().to_numpy()
            parts = self._parts(known) + (self._parts(known | True) if cells.has_nulls() else [])
            found += (same_classes(codes[rows], self._classes[rows]) for rows in parts)
        if not self._has_classes:
            values = _numbers(cells)
            found += (
                same_values(values[rows], self._targets[rows])
                for rows in self._parts(np.isfinite(values))
            )
        return max(found)

    def _parts(self, known: Mask) -> list[Mask]:
        return [known, known & self._is_public, known & ~self._is_public]

    def _class_columns_in(self, columns: Sequence[str], odds: float) -> str | None:
        """One of a set of columns that each mark the rows of one class, as in a one-hot table."""
        classes = np.unique(self._targets)
        if not 2 < len(classes) <= _MOST_CLASS_COLUMNS:
            return None
        marked: dict[float, str] = {}
        for name in (name for name in columns if self._cells[name].n_unique() == 2):
            codes = _codes(self._cells[name])
            for code in np.unique(codes):
                label = self._targets[codes == code][0]
                if np.array_equal(codes == code, self._targets == label):
                    marked[label] = name
        is_leak = len(marked) >= len(classes) - 1 and same_classes(
            self._classes, self._classes
        ) > math.log(odds)
        return next(iter(marked.values())) if is_leak else None


def _codes(cells: pl.Series) -> Integers:
    if cells.dtype == pl.String:
        cells = cells.replace(
            {each: canonical(each).casefold() for each in cells.drop_nulls().unique()}
        )
    return cells.rank("dense").fill_null(0).cast(pl.Int64).to_numpy()


def _numbers(cells: pl.Series) -> Floats:
    """A sample's cells and amounts such as $12 are kept as text."""
    if cells.dtype != pl.String:
        return cells.to_numpy()
    digits = cells.str.replace_all(_UNIT, "")
    # A comma before three digits marks thousands, and any other is a decimal comma.
    plain = digits.str.replace_all(r",(\d{3})\b", "$1").str.replace(",", ".", literal=True)
    return plain.cast(pl.Float64, strict=False).to_numpy()
