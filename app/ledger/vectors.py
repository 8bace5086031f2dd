"""Between a submission and the arrays that probing works with."""

from collections.abc import Sequence

import numpy as np

from app.competitions.catalog import Catalog
from app.db.base import Json
from app.methods.arrays import Floats, named
from app.tables.predictions import Predictions
from app.tables.task_types import TaskType


def as_vector(catalog: Catalog, predictions: Predictions) -> Floats:
    """Give what the board scores: a number a row for each target, or a probability a class.

    The number is a value, the positive class's score or probability, or a label's position.
    """
    targets = predictions.without_probabilities().split(len(catalog.task_types))
    parts = list(map(_as_scored, catalog.task_types, targets, strict=True))
    return parts[0] if len(parts) == 1 else np.column_stack(parts)


def _as_scored(task_type: TaskType, predictions: Predictions) -> Floats:
    if task_type.holds_text:
        return np.asarray(task_type.outputs(predictions).argmax(axis=1), dtype=np.float64)
    if (scored := predictions.scored).width == 1:
        return scored.to_series().to_numpy()
    outputs = task_type.outputs(predictions)
    return outputs if outputs.shape[1] > 2 else outputs[:, -1]


def from_vector(
    catalog: Catalog, file: Floats, outputs: Sequence[Floats] | None = None
) -> Predictions:
    """Undo `as_vector`. Labels keep the `outputs` that they were made from, if given."""
    task_types, parts = catalog.task_types, []
    for at, (task_type, own) in enumerate(
        zip(task_types, [file] if len(task_types) == 1 else file.T, strict=True)
    ):
        if not task_type.holds_text:
            parts.append(
                task_type.predictions(own if own.ndim == 2 else task_type.task.widened(own), own)
            )
        elif outputs:
            parts.append(task_type.predictions(outputs[at], own))
        else:
            parts.append(
                task_type.predictions(task_type.task.ideal(own), own).without_probabilities()
            )
    return Predictions.join(parts)


def as_outputs(catalog: Catalog, predictions: Predictions) -> list[Floats]:
    targets = zip(catalog.task_types, predictions.split(len(catalog.task_types)), strict=True)
    return [task_type.outputs(own) for task_type, own in targets]


def from_outputs(catalog: Catalog, outputs: Sequence[Floats]) -> Predictions:
    """Decide each target by the metric's usual rule. A row of NaN has no prediction."""
    parts = []
    for task_type, own in zip(catalog.task_types, outputs, strict=True):
        decisions = task_type.metric.usual_rule.decide(np.nan_to_num(own)).copy()
        decisions[np.isnan(own[:, 0])] = np.nan
        parts.append(task_type.predictions(own, decisions))
    return Predictions.join(parts)


def constant_recipe(catalog: Catalog, predictions: Predictions) -> Json | None:
    """A file of constant probabilities tells of the class shares, whoever made it."""
    task_type, *others = catalog.task_types
    if others or task_type.metric.task_type != "probabilities" or not predictions.is_constant():
        return None
    if predictions.scored.width > len(task_type.classes):  # Its score depends on an unknown class.
        return None
    row = task_type.outputs(Predictions(predictions.columns.head(1)))[0]
    return {"constant": named(task_type.classes, row)}
