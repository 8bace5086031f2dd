"""The task types whose prediction is one number of any size: a value, or a class's score."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import polars as pl

from app.errors import Fault, refuse
from app.methods.arrays import Floats
from app.methods.scoring.metric import Domain
from app.tables.grid import Grid
from app.tables.labels import match_labels
from app.tables.numbers import range_faults, read_finite
from app.tables.predictions import COMPANION, Predictions
from app.tables.roles import Roles
from app.tables.stored import TargetInfo
from app.tables.task_types.base import ParsedPredictions, Target, TaskType

_EXACT_WHOLE_NUMBERS = 2**53


def _read_values(
    grid: Grid, column: str, domain: Domain | None, needed: pl.Series | None = None
) -> tuple[pl.Series, list[Fault]]:
    (values,), faults = read_finite(grid, [column], needed=needed)
    faults += range_faults(grid, column, values)
    if domain:
        outside = pl.Series(domain.excludes(values.to_numpy()))
        bad = outside if needed is None else outside & needed
        faults += grid.faults_at(bad, column, f"{{value}} {domain.reason}.")
    return values, faults


class _OneNumber(TaskType):
    def outputs(self, predictions: Predictions) -> Floats:
        return self.task.widened(predictions.scored.to_series().to_numpy())

    def spelt(self, column: pl.Series) -> pl.Series:
        """Write whole numbers as such under an unknown metric, where they may be labels."""
        if self.metric.is_computable or column.dtype == pl.String:
            return super().spelt(column)
        is_whole = ((column % 1 == 0) & (column.abs() < _EXACT_WHOLE_NUMBERS)).all()
        return column.cast(pl.Int64) if is_whole else column


class Regression(_OneNumber):
    @classmethod
    def read_target(
        cls, grid: Grid, column: str, roles: Roles, needed: pl.Series | None = None
    ) -> Target:
        values, faults = _read_values(grid, column, roles.metric.valid_targets, needed)
        if faults:
            raise refuse(*faults)
        return Target(values, TargetInfo(column=column))

    def read(self, grid: Grid, free: Sequence[str]) -> ParsedPredictions:
        if (column := self.find_column(grid)) is None:
            return ParsedPredictions.failed([grid.missing_column(self.columns[0])])
        values, faults = _read_values(grid, column, self.metric.valid_predictions)
        return ParsedPredictions(Predictions.single(values), [column], faults)

    def predictions(self, outputs: Floats, decisions: Floats) -> Predictions:
        return Predictions.single(pl.Series(decisions).fill_nan(None))


class BinaryScores(_OneNumber):
    """Two classes, of which the positive one should get the higher numbers."""

    @cached_property
    def classes(self) -> list[str]:
        return super().classes or ["0", "1"]

    def read(self, grid: Grid, free: Sequence[str]) -> ParsedPredictions:
        if (column := self.find_column(grid)) is None:
            return ParsedPredictions.failed([grid.missing_column(self.columns[0])])
        (values,), faults = read_finite(grid, [column])
        return with_given_label(
            self, grid, ParsedPredictions(Predictions.single(values), [column], faults)
        )

    def predictions(self, outputs: Floats, decisions: Floats) -> Predictions:
        return with_label(self, Predictions.single(pl.Series(outputs[:, -1]).fill_nan(None)))


def with_label(task_type: TaskType, predictions: Predictions) -> Predictions:
    """Add the likelier of two classes, if the sample has a label beside the number."""
    if not task_type.companion:
        return predictions
    values = predictions.scored.to_series().to_numpy()
    labels = task_type.labels_at(np.where(np.isnan(values), np.nan, values > 0.5))
    return Predictions(predictions.columns.with_columns(labels.alias(COMPANION)))


def with_given_label(
    task_type: TaskType, grid: Grid, parsed: ParsedPredictions
) -> ParsedPredictions:
    """Add labels as `with_label` does, but keep the file's own if it has them."""
    if parsed.faults or not task_type.companion:
        return parsed
    if (column := grid.names.find(task_type.companion)) is None:
        return parsed._replace(predictions=with_label(task_type, parsed.predictions))
    written = grid.series(grid.text(column))
    classes = match_labels(written.drop_nulls().unique(), task_type.classes)
    labels = written.replace_strict(classes, default=None, return_dtype=pl.String)
    return ParsedPredictions(
        Predictions(parsed.predictions.columns.with_columns(labels.alias(COMPANION))),
        [*parsed.columns, column],
        grid.faults_at(labels.is_null(), column, "{value} is not one of the two classes."),
    )
