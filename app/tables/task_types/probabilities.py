"""The task type whose predictions are probabilities: the positive class's, or each class's."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import polars as pl

from app.errors import MAX_FAULTS, ConflictError, Fault, quote_some
from app.methods.arrays import Floats
from app.tables.grid import Grid
from app.tables.labels import match_columns, sort_classes
from app.tables.numbers import LARGEST_VALUE, range_faults, read_finite
from app.tables.predictions import ONLY_COLUMN, Predictions
from app.tables.stored import TargetInfo
from app.tables.task_types.base import ParsedPredictions, TaskType
from app.tables.task_types.numbers import with_given_label, with_label

_ROUNDED_SUM = 0.02


def read_probability(grid: Grid, column: str) -> tuple[pl.Series, list[Fault]]:
    (values,), faults = read_finite(grid, [column])
    return values, faults + range_faults(grid, column, values, 0, 1)


def read_class_columns(
    grid: Grid, free: Sequence[str], classes: Sequence[str], *, takes_others: bool
) -> ParsedPredictions:
    """Read a column for each class. The stored columns are named after the classes."""
    matched = match_columns(classes, free)
    found = {name: matched[name] for name in classes if name in matched}
    faults = [grid.missing_column(name) for name in classes if name not in found]
    # Passing over a column of an unknown class would change every row's sum.
    unknown = [
        column
        for column in sorted(set(free) - set(found.values()))
        if grid.series(grid.plain_numbers(column).count()).item()
    ]
    if unknown and takes_others and _sum_to_one(grid, [*found.values(), *unknown]):
        found |= {column: column for column in unknown}
    else:
        message = f"The classes are {quote_some(classes)}. Remove this column"
        message += ", or make each row sum to 1 with it." if takes_others else "."
        faults += [grid.header_fault(message, column) for column in unknown[:MAX_FAULTS]]
    if not found:
        return ParsedPredictions.failed(faults)
    columns = list(found.values())
    values, unreadable = read_finite(grid, columns)
    faults += unreadable
    for column, series in zip(columns, values, strict=True):
        if len(faults) < MAX_FAULTS:
            faults += range_faults(grid, column, series, 0, LARGEST_VALUE)
    frame = pl.DataFrame(dict(zip(found, values, strict=True)))
    if len(found) >= len(classes):
        message = "The row sums to zero. Give at least one class a probability."
        faults += grid.faults_at(frame.sum_horizontal(ignore_nulls=False) == 0, columns[0], message)
    return ParsedPredictions(Predictions(frame), columns, faults)


def _sum_to_one(grid: Grid, columns: list[str]) -> bool:
    sums = pl.sum_horizontal(map(grid.plain_numbers, columns))
    return bool(grid.series(((sums - 1).abs() < _ROUNDED_SUM).all()).item())


def by_class(frame: pl.DataFrame, classes: Sequence[str]) -> Floats:
    """The classes' columns, with each row divided by its sum."""
    columns = match_columns(classes, frame.columns)
    if len(columns) != len(classes):
        raise ConflictError("A stored file lacks a column for one of today's classes. Delete it.")
    rows = pl.DataFrame([frame.get_column(columns[name]) for name in classes]).to_numpy()
    if frame.width > len(classes):
        # A row that has all its weight on other classes says nothing about these.
        rows = np.where(rows.any(axis=1, keepdims=True), rows, 1.0)
    return np.asarray(rows / rows.sum(axis=1, keepdims=True))


class ClassProbabilities(TaskType):
    @property
    def _has_class_columns(self) -> bool:
        """Whether each class has a column, as it does too where only one class is known."""
        return len(self.columns) > 1 or self.columns == self.known_classes

    @cached_property
    def classes(self) -> list[str]:
        """They are named as the columns of a submission are, where each has one."""
        if not self._has_class_columns:
            return super().classes or ["0", "1"]
        positive = self.positive_class if len(self.columns) == 2 else None
        last = positive and match_columns(self.known_classes, self.columns).get(positive)
        return sorted(self.columns, key=lambda name: name == last)

    def read(self, grid: Grid, free: Sequence[str]) -> ParsedPredictions:
        if self._has_class_columns:
            return read_class_columns(
                grid, free, self.columns, takes_others=self.takes_other_classes
            )
        if column := self.find_column(grid):
            values, faults = read_probability(grid, column)
            return with_given_label(
                self, grid, ParsedPredictions(Predictions.single(values), [column], faults)
            )
        if not self.positive_class or len(match_columns(self.classes, free)) != 2:
            return ParsedPredictions.failed([grid.missing_column(self.columns[0])])
        parsed = read_class_columns(grid, free, self.classes, takes_others=self.takes_other_classes)
        if parsed.predictions.columns.width != 2:
            return parsed
        negative, positive = parsed.predictions.columns
        share = Predictions.single(positive / (negative + positive))
        return parsed._replace(predictions=with_label(self, share))

    def write(self, predictions: Predictions) -> list[pl.Series]:
        if (frame := predictions.scored).columns == [ONLY_COLUMN]:
            return super().write(predictions)
        # Equal predictions share one stored file, whose columns may be in any order.
        is_usual = set(frame.columns) == set(self.columns)
        names = self.columns if is_usual else sort_classes(frame.columns)
        return [frame.get_column(name).alias(self.spellings.get(name, name)) for name in names]

    def outputs(self, predictions: Predictions) -> Floats:
        if (frame := predictions.scored).width == 1 and len(self.classes) == 2:
            return self.task.widened(frame.to_series().to_numpy())
        return by_class(frame, self.classes)

    def predictions(self, outputs: Floats, decisions: Floats) -> Predictions:
        outputs = np.clip(outputs, 0, 1)
        if not self._has_class_columns:
            return with_label(self, Predictions.single(pl.Series(outputs[:, 1]).fill_nan(None)))
        columns = dict(zip(self.classes, outputs.T, strict=True))
        return Predictions(
            pl.DataFrame({name: columns[name] for name in self.columns}).fill_nan(None)
        )

    def for_metric(self, predictions: Predictions, truth: TargetInfo) -> Floats:
        frame, classes = predictions.scored, truth.ordered_classes
        if frame.columns == [ONLY_COLUMN]:
            values = frame.to_series().to_numpy()
            if truth.positive_class:
                return values
            if len(self.classes) == 2:
                frame = pl.DataFrame(dict(zip(self.classes, (1 - values, values), strict=True)))
        columns = match_columns(classes, frame.columns)
        if lacking := [name for name in truth.public_classes or classes if name not in columns]:
            raise ConflictError(
                f"A stored submission has no column for the classes {quote_some(lacking)},"
                " so it cannot be scored."
            )
        # A class that only private rows have may get no probability. One that the table lacks
        # still counts towards each row's sum.
        never = np.zeros(frame.height)
        used = [frame.get_column(columns[name]) if name in columns else never for name in classes]
        unused = map(frame.get_column, sorted(set(frame.columns) - set(columns.values())))
        return np.array([*used, *unused]).T
