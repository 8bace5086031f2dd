"""What a reader must know about the competition, and reading the target accordingly."""

from dataclasses import dataclass
from typing import cast

import polars as pl

from app.errors import Fault, quote, quote_some, refuse
from app.methods.scoring.metric import Metric
from app.tables.grid import Grid
from app.tables.labels import merge_classes, read_labels, require_positive_class
from app.tables.numbers import read_finite

LARGEST_VALUE = 1e100
"""Squares and sums of anything smaller stay finite."""


@dataclass(frozen=True)
class Task:
    metric: Metric
    id_column: str
    target: str
    positive_class: str | None = None
    other_classes: tuple[str, ...] = ()
    """Those of the other tables. A table that has only two of many classes is not binary."""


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


def range_faults(
    grid: Grid,
    column: str,
    values: pl.Series,
    low: float = -LARGEST_VALUE,
    high: float = LARGEST_VALUE,
) -> list[Fault]:
    lowest, highest = cast("tuple[float, float]", (values.min() or 0, values.max() or 0))
    faults = []
    if lowest < low:
        limit = (
            "negative, which a probability cannot be" if low == 0 else f"below the limit, {low:g}"
        )
        faults += grid.faults_at(
            values.is_finite() & (values < low), column, f"{{value}} is {limit}."
        )
    if highest > high:
        limit = "1, which a probability cannot be" if high == 1 else f"the limit, {high:g}"
        faults += grid.faults_at(
            values.is_finite() & (values > high), column, f"{{value}} is above {limit}."
        )
    return faults


def read_target(grid: Grid, column: str, task: Task, needed: pl.Series | None = None) -> Target:
    if task.metric.predicts == "value":
        (values,), faults = read_finite(grid, [column], needed=needed)
        if faults := faults + range_faults(grid, column, values):
            raise refuse(*faults)
        return Target(values)
    return classified(grid, *read_labels(grid, column, needed=needed), column, task)


def classified(
    grid: Grid, labels: pl.Series, classes: list[str], column: str, task: Task
) -> Target:
    if len(classes) == 1:
        message = f"Every row has the class {quote(classes[0])}. At least two classes are needed."
        raise refuse(Fault(message, column=column))
    if len(classes) > 2 and task.metric.predicts == "rank":
        rarest = labels.drop_nulls().value_counts(sort=True).item(-1, 0)
        message = f"AUC needs two classes, and there are {len(classes)}: {quote_some(classes)}."
        raise refuse(grid.faults_at(labels == rarest, column, message)[0])
    is_one_of_many = (
        task.metric.predicts == "probability"
        and len(merge_classes(classes, task.other_classes)) > 2
    )
    if len(classes) > 2 or is_one_of_many or task.metric.predicts == "label":
        return Target(labels, classes)
    return Target(labels, classes, require_positive_class(classes, task.positive_class, column))
