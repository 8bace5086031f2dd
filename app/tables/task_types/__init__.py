"""Task types: how each kind of target, and of prediction, is read, checked, encoded and written."""

from app.methods.scoring.metric import TaskTypeName
from app.tables.task_types.base import TaskType
from app.tables.task_types.labels import Labels, Ordinal
from app.tables.task_types.numbers import BinaryScores, Regression
from app.tables.task_types.probabilities import ClassProbabilities
from app.tables.task_types.ranked_labels import RankedLabels

TASK_TYPES: dict[TaskTypeName, type[TaskType]] = {
    "regression": Regression,
    "scores": BinaryScores,
    "probabilities": ClassProbabilities,
    "labels": Labels,
    "ordinal": Ordinal,
    "ranked_labels": RankedLabels,
}

__all__ = ["TASK_TYPES", "TaskType"]
