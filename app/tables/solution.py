"""Parsing a solution: the true targets, their weights, and which rows are public."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from app.errors import Fault, InvalidInputError, refuse
from app.tables.frames import sink_parquet, text_key, value_key
from app.tables.grid import Grid
from app.tables.ids import UNKNOWN, IdIndex, check_ids, loosened
from app.tables.keys import numbering_column, row_numbers, with_id, with_row_numbers
from app.tables.labels import match_columns, sort_classes
from app.tables.names import Names
from app.tables.numbers import read_weights
from app.tables.reader import read_rows
from app.tables.roles import Roles
from app.tables.source import ColumnType, Source
from app.tables.stored import ParsedTable, StoredTable, TableInfo
from app.tables.targets import one_hot_labels
from app.tables.task_types import TASK_TYPES
from app.tables.task_types.base import Target

ID, TARGET, USAGE, WEIGHT = "id", "target", "usage", "weight"
PUBLIC, PRIVATE, IGNORED = "public", "private", "ignored"
USAGES = {
    **{usage: usage for usage in (PUBLIC, PRIVATE, IGNORED)},
    "publictest": PUBLIC,
    "privatetest": PRIVATE,
}


@dataclass(frozen=True)
class DefaultSplit:
    """What decides the public rows of a solution that has no Usage column."""

    earlier: StoredTable | None
    """The solution that is being corrected."""
    public_fraction: float | None
    seed: int
    in_order: Callable[[], pl.Series] | None = None
    """Gives the test rows' ids, if the first of them are to be public and not random ones."""


def parse_solution(source: Source, roles: Roles, split: DefaultSplit, out: Path) -> ParsedTable:
    file = read_rows(source, *roles.id_columns, *roles.targets, USAGE)
    grid, id_column, taken = _with_ids(file, roles)
    ids = grid.series(grid.text(id_column))
    # A target may itself be called weight or usage.
    named = {file.names.find(target) for target in roles.targets}
    weight_column = file.require_column(roles.weight_column) if roles.weight_column else None
    extras = Names(set(file.columns) - {*taken, *named, weight_column})
    if stray := extras.find("weight", "weights"):
        message = "To have the rows weighted, set the competition's `weight_column`. Or remove it."
        raise refuse(grid.header_fault(message, stray))
    if usage_column := extras.find(USAGE):
        usage, has_usage = _read_usage(grid, usage_column), True
    elif split.earlier and (kept := _earlier_usage(ids, split.earlier)) is not None:
        usage, has_usage = kept, split.earlier.info.has_usage
    else:
        usage, has_usage = _drawn_usage(ids, split), False
    if not (usage == PUBLIC).any():
        raise InvalidInputError("No row is public. Mark some as Public, or raise the fraction.")

    needed = usage != IGNORED
    others = [name for name in file.columns if name not in (*taken, usage_column, weight_column)]
    targets = _read_targets(grid, others, roles, needed)
    weights = read_weights(grid, weight_column, needed) if weight_column else None
    names = [TARGET, *(f"{TARGET} {number}" for number in range(2, len(targets) + 1))]
    columns = {
        ID: ids,
        **{name: each.values for name, each in zip(names, targets, strict=True)},
        USAGE: usage,
    }
    columns |= {} if weights is None else {WEIGHT: weights}
    types: dict[str, ColumnType] = {
        name: "text" if each.dtype == pl.String else "number" for name, each in columns.items()
    }
    stored = {
        (text_key if types[name] == "text" else value_key)(at): each
        for at, (name, each) in enumerate(columns.items())
    }
    sink_parquet(pl.LazyFrame(stored), out)
    info = TableInfo(
        rows=grid.height,
        types=types,
        id_column=ID,
        targets=[
            each.info.model_copy(update={"column": name})
            for name, each in zip(names, targets, strict=True)
        ],
        weight_column=None if weights is None else WEIGHT,
        public_rows=int((usage == PUBLIC).sum()),
        has_usage=has_usage,
    )
    solution = StoredTable(out, with_public_classes(StoredTable(out, info)))
    _require_defined_scores(solution, roles)
    return ParsedTable(solution, grid, id_column)


def _with_ids(file: Grid, roles: Roles) -> tuple[Grid, str, list[str]]:
    """The grid with one column of ids, that column's name, and the file's columns behind it."""
    if roles.id_columns:
        columns = list(map(file.require_column, roles.id_columns))
        grid, id_column = with_id(file, columns)
        check_ids(grid, id_column)
        return grid, id_column, columns
    column = numbering_column(file, [*roles.targets, USAGE, roles.weight_column or USAGE])
    if column and row_numbers(file.series(file.text(column))) is None:
        message = (
            "The rows are known by their numbers, and these are not consecutive ones. Correct"
            " or remove the column."
        )
        raise refuse(file.header_fault(message, column))
    return *with_row_numbers(file, column, file.height), list(filter(None, [column]))


def with_public_classes(solution: StoredTable) -> TableInfo:
    """The solution's description, with the classes that teams may know of."""
    targets = []
    for target in solution.info.targets:
        if target.classes and target.public_classes is None:
            cells = solution.text(target.column).filter(solution.equals(USAGE, PUBLIC)).unique()
            public = sort_classes(
                cells.str.split(" ").explode() if target.several_labels else cells
            )
            # A probability of one class means nothing without the other.
            known = target.classes if target.positive_class and len(public) == 1 else public
            target = target.model_copy(update={"public_classes": known})
        targets.append(target)
    return solution.info.model_copy(update={"targets": targets})


def _read_usage(grid: Grid, column: str) -> pl.Series:
    usage = grid.series(grid.text(column).str.to_lowercase().replace_strict(USAGES, default=None))
    if faults := grid.faults_at(
        usage.is_null(), column, "{value} is not Public, Private or Ignored."
    ):
        raise refuse(*faults)
    return usage


def _earlier_usage(ids: pl.Series, earlier: StoredTable) -> pl.Series | None:
    """Each row's part in the earlier solution, or None if that had other rows."""
    rows = IdIndex(earlier.ids()).locate(ids)
    if len(rows) != earlier.info.rows or (rows == UNKNOWN).any():
        return None
    return earlier.text(USAGE).gather(rows)


def _drawn_usage(ids: pl.Series, split: DefaultSplit) -> pl.Series:
    """Draw the public rows from the ids and the seed alone, whatever the file's order."""
    if split.public_fraction is None:
        raise InvalidInputError(
            "Nothing says which rows are public. Add a Usage column to the solution,"
            " or set the competition's `public_fraction`."
        )
    if split.in_order:
        # A row that the test table lacks is refused later, with its line.
        rows = np.argsort(IdIndex(split.in_order()).locate(ids), kind="stable")
    else:
        # NumPy keeps a bit generator's raw stream the same across versions, but not its shuffles.
        drawn = np.argsort(np.random.PCG64(split.seed).random_raw(len(ids)))
        rows = loosened(ids).arg_sort().to_numpy()[drawn]
    public = np.zeros(len(ids), dtype=bool)
    public[rows[: round(split.public_fraction * len(ids))]] = True
    return pl.Series([PRIVATE, PUBLIC]).gather(public.astype(np.uint32))


def _read_targets(grid: Grid, columns: list[str], roles: Roles, needed: pl.Series) -> list[Target]:
    task_type, (first, *others) = TASK_TYPES[roles.metric.task_type], roles.targets
    found = (
        match_columns(roles.targets, columns) if others else {first: grid.names.find(first) or ""}
    )
    if not others and not found[first]:
        if len(columns) > 1 and roles.metric.task_type == "probabilities":
            return [_read_one_hot(grid, columns, roles, needed)]
        found = {first: columns[0]} if len(columns) == 1 else {}
    if lacking := [name for name in roles.targets if name not in found]:
        raise refuse(*map(grid.missing_column, lacking))
    return [task_type.read_target(grid, found[name], roles, needed) for name in roles.targets]


def _read_one_hot(grid: Grid, columns: list[str], roles: Roles, needed: pl.Series) -> Target:
    labels, classes = one_hot_labels(grid, columns, roles, needed)
    target = roles.targets[0]
    info = TASK_TYPES["probabilities"].checked_classes(grid, target, roles, labels, classes)
    # Here the header names the classes, so they do not depend on the private rows.
    return Target(labels, info.model_copy(update={"public_classes": classes}))


def _require_defined_scores(solution: StoredTable, roles: Roles) -> None:
    weights, metric = solution.weights(), roles.metric
    for part in (PUBLIC, PRIVATE):
        rows = solution.equals(USAGE, part)
        own_weights = None if weights is None else weights[rows]
        if not rows.any():
            continue
        if own_weights is not None and not own_weights.any():
            raise refuse(Fault(f"The {part} rows all have the weight zero. Split them anew."))
        for at, target in enumerate(solution.info.targets):
            if not metric.can_score(solution.truth(at)[rows], own_weights):
                message = (
                    f"The {part} rows have one {'class' if target.classes else 'value'}, so their"
                    f" {metric.title} is undefined. Split them anew."
                )
                raise refuse(Fault(message, column=roles.targets[at]))
