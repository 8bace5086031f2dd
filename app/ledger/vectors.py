"""Between a submission and the one number for each row that probing works with."""

from app.competitions.catalog import Catalog
from app.db.base import Json
from app.methods.arrays import Floats, named
from app.tables.predictions import Predictions


def as_vector(catalog: Catalog, predictions: Predictions) -> Floats:
    """Each row's value, or its score or share for the positive class."""
    if (scored := predictions.scored).width == 1:
        return scored.to_series().to_numpy()
    return catalog.task_type.outputs(predictions)[:, -1]


def from_vector(catalog: Catalog, values: Floats) -> Predictions:
    return catalog.task_type.predictions(catalog.task_type.task.widened(values), values)


def constant_recipe(catalog: Catalog, predictions: Predictions) -> Json | None:
    """A file of constant probabilities tells of the class shares, whoever made it."""
    task_type, *others = catalog.task_types
    if others or task_type.metric.task_type != "probabilities" or not predictions.is_constant():
        return None
    if predictions.scored.width > len(task_type.classes):  # Its score depends on an unknown class.
        return None
    row = task_type.outputs(Predictions(predictions.columns.head(1)))[0]
    return {"constant": named(task_type.classes, row)}
