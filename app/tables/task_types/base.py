"""What every task type does, and the part that those with classes share."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import ClassVar, NamedTuple, Self

import numpy as np
import polars as pl

from app.errors import ConflictError, Fault, quote, quote_some, refuse
from app.methods.arrays import Floats
from app.methods.scoring.metric import Metric
from app.methods.task import Task
from app.tables.grid import Grid
from app.tables.labels import (
    match_columns,
    merge_classes,
    read_labels,
    require_positive_class,
    word_spellings,
)
from app.tables.predictions import COMPANION, Predictions
from app.tables.roles import Roles
from app.tables.stored import StoredTable, TargetInfo


class Target(NamedTuple):
    values: pl.Series
    """Class names, or numbers."""
    info: TargetInfo


class ParsedPredictions(NamedTuple):
    """One target's predictions in the file's order. They mean nothing if there are faults."""

    predictions: Predictions
    columns: Sequence[str]
    faults: list[Fault]

    @classmethod
    def failed(cls, faults: list[Fault]) -> Self:
        return cls(Predictions(pl.DataFrame()), [], faults)


@dataclass(frozen=True)
class TaskType(ABC):
    """One target of a competition, as its tables describe it.

    Predictions have three forms, and a task type converts between them: the columns of a user's
    file, the stored `Predictions`, and arrays. The arrays are a model's outputs (see `Task`) or
    what the metric takes (see `Metric.score`).
    """

    holds_text: ClassVar[bool] = False
    """Whether predictions may be other than numbers."""

    metric: Metric
    target: str
    columns: tuple[str, ...]
    """Those of a submission that the metric reads."""
    known_classes: tuple[str, ...] = ()
    """Those of the training rows and the public rows."""
    positive_class: str | None = None
    takes_other_classes: bool = False
    """On a hosted board, refusing an unknown class would tell that no private row has it."""
    spellings: Mapping[str, str] = field(default_factory=dict)
    """How to write a class, where that differs from its name."""
    companion: str | None = None
    """A further column that the sample has: a label beside a probability, or the reverse."""

    @classmethod
    def read_target(
        cls, grid: Grid, column: str, roles: Roles, needed: pl.Series | None = None
    ) -> Target:
        """Read and check a table's target. Rows that are not `needed` may lack one."""
        labels, classes = read_labels(grid, column, needed=needed)
        spellings = word_spellings(grid.series(grid.text(column)))
        target = cls.checked_classes(grid, column, roles, labels, classes)
        return Target(labels, target.model_copy(update={"spellings": spellings}))

    @classmethod
    def checked_classes(
        cls, grid: Grid, column: str, roles: Roles, labels: pl.Series, classes: list[str]
    ) -> TargetInfo:
        metric = roles.metric
        if roles.is_partial:
            return TargetInfo(column=column, classes=classes)
        if len(classes) == 1:
            message = (
                f"Every row has the class {quote(classes[0])}. At least two classes are needed."
            )
            raise refuse(Fault(message, column=column))
        takes_one_number = metric.task_type == "probabilities" and len(roles.targets) > 1
        if len(classes) > 2 and (metric.needs_two_classes or takes_one_number):
            rarest = labels.drop_nulls().value_counts(sort=True).item(-1, 0)
            message = (
                f"{metric.title} needs two"
                f" classes{' in each of several targets' * takes_one_number},"
                f" and there are {len(classes)}: {quote_some(classes)}."
            )
            raise refuse(grid.faults_at(labels == rarest, column, message)[0])
        is_binary = metric.needs_two_classes or (
            metric.task_type == "probabilities"
            and len(merge_classes(classes, roles.other_classes)) == 2
        )
        positive = (
            require_positive_class(classes, roles.positive_class, column) if is_binary else None
        )
        return TargetInfo(column=column, classes=classes, positive_class=positive)

    @cached_property
    def classes(self) -> list[str]:
        """The classes of a model's outputs, in order. Of two, the positive one comes last."""
        return sorted(self.known_classes, key=lambda name: name == self.positive_class)

    @property
    def task(self) -> Task:
        return Task(self.metric, len(self.classes))

    def with_classes_of(self, files: Sequence[Predictions]) -> Self:
        """Take in the labels that these files have and the tables do not."""
        return self

    def training_targets(self, train: StoredTable, at: int) -> Floats:
        """The training rows' values, or their positions among `classes`."""
        return self.positions_of(train.info.targets[at], train.truth(at))

    def positions_of(self, info: TargetInfo, truth: Floats) -> Floats:
        """Renumber a table's own classes as `classes` has them. Values stay as they are."""
        if info.classes is None:
            return truth
        position = {name: float(index) for index, name in enumerate(self.classes)}
        ours = match_columns(info.classes, self.classes)
        if lacking := [name for name in info.classes if name not in ours]:
            raise ConflictError(f"No model can predict the classes {quote_some(lacking)}.")
        theirs = np.array([position[ours[name]] for name in info.ordered_classes])
        targets: Floats = theirs[truth.astype(np.intp)]
        return targets

    @abstractmethod
    def read(self, grid: Grid, free: Sequence[str]) -> ParsedPredictions:
        """Find this target's predictions among the `free` columns, and name all their faults."""

    def has_unknown_labels(self, predictions: Predictions) -> bool:
        """Whether it predicts a label that teams have seen in no table."""
        return False

    def find_column(self, grid: Grid) -> str | None:
        return grid.names.find(self.columns[0], self.target)

    def write(self, predictions: Predictions) -> list[pl.Series]:
        """Name and spell the stored columns as a file has them."""
        name = self.columns[0] if len(self.columns) == 1 else self.target
        return [
            self.spelt(predictions.scored.to_series()).alias(name),
            *self.companions(predictions),
        ]

    def with_its_columns(self, predictions: Predictions) -> Predictions:
        """Convert predictions that were stored under another sample, if they lack a column."""
        lacks_companion = self.companion and COMPANION not in predictions.columns
        if not lacks_companion and predictions.scored.width == len(self.columns):
            return predictions
        outputs = self.outputs(predictions)
        # Labels stay as they were decided.
        labels = self.outputs(predictions.without_probabilities()).argmax(axis=1)
        return self.predictions(outputs, labels.astype(np.float64))

    def spelt(self, column: pl.Series) -> pl.Series:
        return (
            column.replace(self.spellings)
            if self.spellings and column.dtype == pl.String
            else column
        )

    def companions(self, predictions: Predictions) -> list[pl.Series]:
        if not (self.companion and COMPANION in predictions.columns):
            return []
        return [self.spelt(predictions.columns[COMPANION]).alias(self.companion)]

    @abstractmethod
    def outputs(self, predictions: Predictions) -> Floats:
        """Turn stored predictions into outputs. A row with no prediction has NaN."""

    @abstractmethod
    def predictions(self, outputs: Floats, decisions: Floats) -> Predictions:
        """Store a model's outputs and its decisions. A row of NaN becomes null."""

    @classmethod
    def truth(cls, table: StoredTable, at: int) -> Floats:
        """A table's targets as the metric takes them. They depend on that table alone."""
        return table.truth(at)

    def for_metric(self, predictions: Predictions, truth: TargetInfo) -> Floats:
        """Stored predictions as the metric takes them, beside the `truth` of that table."""
        return predictions.scored.to_series().to_numpy()

    def paired(self, truth: Floats, predictions: Floats) -> tuple[Floats, Floats]:
        """The last step before the metric, once the rows to be scored have been chosen."""
        return truth, predictions

    def labels_at(self, positions: Floats) -> pl.Series:
        indices = pl.Series(positions).fill_nan(None).cast(pl.UInt32)
        return pl.Series(self.classes, dtype=pl.String).gather(indices)
