"""Some rows of a labelled table, ready to score predictions against."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from app.methods.arrays import Floats, Integers
from app.methods.scoring.evaluation import Evaluation
from app.tables.predictions import Predictions
from app.tables.stored import StoredTable
from app.tables.task_types import TaskType


@dataclass(frozen=True)
class TrueRows:
    rows: Integers
    """Where they are among a file's predictions."""
    targets: list[Floats]
    weights: Floats | None

    @classmethod
    def of(
        cls, table: StoredTable, task_type: type[TaskType], own_rows: Integers, rows: Integers
    ) -> Self:
        targets = [task_type.truth(table, at)[own_rows] for at in range(len(table.info.targets))]
        weights = table.weights()
        return cls(rows, targets, None if weights is None else weights[own_rows])

    def evaluate(self, task_types: Sequence[TaskType], predictions: Sequence[Floats]) -> Evaluation:
        """Set these rows beside a file's, which come from `for_metric`."""
        # Each class's column is contiguous, so taking from one at a time is the quick way.
        pairs = [
            task_type.paired(truth, values.T.take(self.rows, axis=-1).T)
            for task_type, truth, values in zip(task_types, self.targets, predictions, strict=True)
        ]
        return Evaluation(task_types[0].metric, pairs, self.weights)


def for_metric(
    task_types: Sequence[TaskType], predictions: Predictions, table: StoredTable
) -> list[Floats]:
    """Each target's predictions as the metric takes them, beside that table's truth."""
    parts = zip(task_types, predictions.split(len(task_types)), table.info.targets, strict=True)
    return [task_type.for_metric(own, target) for task_type, own, target in parts]
