"""What a reader must know about the competition, and reading the target accordingly."""

from dataclasses import dataclass

import polars as pl

from app.errors import Fault, quote, quote_some, refuse
from app.methods.scoring.metric import Metric
from app.tables.grid import Grid
from app.tables.labels import positive_class, read_labels
from app.tables.numbers import read_finite

LARGEST_VALUE = 1e100
"""Squares and sums of anything smaller stay finite."""


@dataclass(frozen=True)
class Task:
    metric: Metric
    id_column: str
    target: str
    positive_class: str | None = None


@dataclass(frozen=True)
class Target:
    values: pl.Series
    """Class names, or numbers."""
    classes: list[str] | None = None
    positive_class: str | None = None


def require_column(grid: Grid, *spellings: str) -> str:
    if (column := grid.names.find(*spellings)) is None:
        raise refuse(grid.missing_column(spellings[0]))
    return column


def oversize_faults(grid: Grid, column: str, values: pl.Series) -> list[Fault]:
    message = f"{{value}} is too large to score. The limit is {LARGEST_VALUE:g}."
    return grid.faults_at(values.is_finite() & (values.abs() > LARGEST_VALUE), column, message)


def read_target(grid: Grid, column: str, task: Task, needed: pl.Series | None = None) -> Target:
    if task.metric.predicts == "value":
        (values,), faults = read_finite(grid, [column], needed=needed)
        if faults := faults + oversize_faults(grid, column, values):
            raise refuse(*faults)
        return Target(values)
    return classified(*read_labels(grid, column, needed=needed), column, task)


def classified(labels: pl.Series, classes: list[str], column: str, task: Task) -> Target:
    if len(classes) == 1:
        message = f"Every row has the class {quote(classes[0])}. At least two classes are needed."
        raise refuse(Fault(message, column=column))
    if len(classes) > 2 and task.metric.predicts == "rank":
        message = f"AUC needs two classes, and there are {len(classes)}: {quote_some(classes)}."
        raise refuse(Fault(message, column=column))
    if len(classes) > 2 or task.metric.predicts == "label":
        return Target(labels, classes)
    return Target(labels, classes, positive_class(classes, task.positive_class, column))
