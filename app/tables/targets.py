"""Targets that a table does not simply have in one full column."""

from dataclasses import replace

import numpy as np
import polars as pl

from app.errors import InvalidInputError, quote, refuse
from app.tables.grid import Grid
from app.tables.labels import canonical, match_columns, sort_classes
from app.tables.numbers import is_missing, read_finite
from app.tables.roles import Roles


def one_hot_labels(
    grid: Grid, columns: list[str], roles: Roles, needed: pl.Series | None = None
) -> tuple[pl.Series, list[str]]:
    """Read each row's class from a column for each class, and list the classes."""
    indicators, faults = read_finite(grid, columns, needed=needed)
    matrix, target = pl.DataFrame(indicators).to_numpy(), roles.targets[0]
    bad = ~pl.Series(np.isin(matrix, (0, 1)).all(axis=1) & (matrix.sum(axis=1) == 1))
    message = f"With no {quote(target)} column, a row needs 1 for its class and 0 for the rest."
    bad = bad if needed is None else bad & needed
    if faults := faults or grid.faults_at(bad, columns[0], message):
        raise refuse(*faults)
    class_of = {
        column: name for name, column in match_columns(roles.other_classes, columns).items()
    }
    names = pl.Series(class_of.get(column) or canonical(column) for column in columns)
    return names.gather(matrix.argmax(axis=1)), sort_classes(names)


def labelled_rows_of(grid: Grid, columns: list[str], roles: Roles) -> Grid:
    """Leave out the rows with an empty target, or with a zero that the metric cannot take."""
    is_number, domain = roles.metric.task_type == "regression", roles.metric.valid_targets
    cells = map(grid.text, columns)
    unusable = [is_missing(cell) if is_number else cell.is_null() for cell in cells]
    if domain and domain.excludes(np.zeros(1)).all():
        unusable += (grid.plain_numbers(column).eq_missing(0) for column in columns)
    kept = grid.cells.filter(~pl.any_horizontal(unusable))
    if not (height := kept.select(pl.len()).collect().item()):
        raise InvalidInputError(f"No row has a target in {quote(columns[0])}.")
    return grid if height == grid.height else replace(grid, cells=kept, height=height)
