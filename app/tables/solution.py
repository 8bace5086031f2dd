"""Parsing a solution: the true targets, and which rows are public."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from app.errors import Fault, InvalidInputError, quote, refuse
from app.tables.data_tables import read_rows
from app.tables.frames import sink_parquet, text_key, value_key
from app.tables.grid import Grid
from app.tables.ids import UNKNOWN, IdIndex, check_ids, loosened
from app.tables.labels import canonical, sort_classes
from app.tables.names import Names
from app.tables.numbers import read_finite
from app.tables.source import Source
from app.tables.stored import StoredTable, TableInfo
from app.tables.task import Target, Task, classified, read_target, require_column

ID, TARGET, USAGE = "id", "target", "usage"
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


def parse_solution(
    source: Source, task: Task, split: DefaultSplit, out: Path
) -> tuple[TableInfo, Grid]:
    grid = read_rows(source, task.id_column, task.target, USAGE)
    id_column = require_column(grid, task.id_column)
    check_ids(grid, id_column)
    ids = grid.series(grid.text(id_column))
    # The target itself may be called weight or usage.
    target_column = grid.names.find(task.target)
    extras = Names(name for name in grid.columns if name not in (id_column, target_column))
    if weight := extras.find("weight", "weights"):
        raise refuse(grid.header_fault("Rows cannot be weighted. Remove the column.", weight))
    if usage_column := extras.find(USAGE):
        usage, has_usage = _read_usage(grid, usage_column), True
    elif split.earlier and (kept := _earlier_usage(ids, split.earlier)) is not None:
        usage, has_usage = kept, split.earlier.info.has_usage
    else:
        usage, has_usage = _drawn_usage(ids, split.public_fraction, split.seed), False
    others = [column for column in grid.columns if column not in (id_column, usage_column)]
    if not (usage == PUBLIC).any():
        raise InvalidInputError("No row is public. Mark some as Public, or raise the fraction.")
    target = _read_truth(grid, others, task, needed=usage != IGNORED)
    if task.metric.predicts == "rank":
        _require_both_classes(target.values, usage)

    key = value_key if target.classes is None else text_key
    sink_parquet(pl.LazyFrame({text_key(0): ids, key(1): target.values, text_key(2): usage}), out)
    info = TableInfo(
        rows=grid.height,
        types={ID: "text", TARGET: "text" if target.classes else "number", USAGE: "text"},
        id_column=ID,
        target=TARGET,
        classes=target.classes,
        positive_class=target.positive_class,
        public_rows=int((usage == PUBLIC).sum()),
        has_usage=has_usage,
    )
    if target_column is None and len(others) > 1:  # The header names the classes, not the rows.
        return info.model_copy(update={"public_classes": info.classes}), grid
    return with_public_classes(StoredTable(out, info)), grid


def with_public_classes(solution: StoredTable) -> TableInfo:
    """The solution's description, with the classes that teams may know of."""
    info = solution.info
    if info.classes is None:
        return info
    public = sort_classes(solution.text(TARGET).filter(solution.equals(USAGE, PUBLIC)).unique())
    # A probability of one class means nothing without the other.
    known = info.classes if info.positive_class and len(public) == 1 else public
    return info.model_copy(update={"public_classes": known})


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


def _drawn_usage(ids: pl.Series, public_fraction: float | None, seed: int) -> pl.Series:
    """Draw the public rows from the ids and the seed alone, whatever the file's order."""
    if public_fraction is None:
        raise InvalidInputError(
            "Nothing says which rows are public. Add a Usage column to the solution,"
            " or set the competition's `public_fraction`."
        )
    # NumPy keeps a bit generator's raw stream the same across versions, but not its shuffles.
    drawn = np.argsort(np.random.PCG64(seed).random_raw(len(ids)))
    public = np.zeros(len(ids), dtype=bool)
    public[loosened(ids).arg_sort().to_numpy()[drawn[: round(public_fraction * len(ids))]]] = True
    return pl.Series([PRIVATE, PUBLIC]).gather(public.astype(np.uint32))


def _read_truth(grid: Grid, columns: list[str], task: Task, needed: pl.Series) -> Target:
    if column := grid.names.find(task.target):
        return read_target(grid, column, task, needed)
    if len(columns) == 1:
        return read_target(grid, columns[0], task, needed)
    if len(columns) < 2 or task.metric.predicts != "probability":
        raise refuse(grid.missing_column(task.target))

    indicators, faults = read_finite(grid, columns, needed=needed)
    matrix = pl.DataFrame(indicators).to_numpy()
    one_hot = np.isin(matrix, (0, 1)).all(axis=1) & (matrix.sum(axis=1) == 1)
    message = (
        f"With no {quote(task.target)} column, a row needs 1 for its class and 0 for the rest."
    )
    if faults := faults or grid.faults_at(~pl.Series(one_hot) & needed, columns[0], message):
        raise refuse(*faults)
    classes = pl.Series(map(canonical, columns))
    labels = classes.gather(matrix.argmax(axis=1))
    return classified(grid, labels, sort_classes(classes), task.target, task)


def _require_both_classes(labels: pl.Series, usage: pl.Series) -> None:
    for part in (PUBLIC, PRIVATE):
        if labels.filter(usage == part).n_unique() == 1:
            message = f"The {part} rows have one class, so their AUC is undefined. Split them anew."
            raise refuse(Fault(message))
