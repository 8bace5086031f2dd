"""Between a submission's columns and the arrays that the methods take."""

import numpy as np
import polars as pl

from app.db.base import Json
from app.errors import ConflictError
from app.methods.arrays import Floats
from app.services.catalog import Catalog
from app.tables.labels import match_columns
from app.tables.predictions import Predictions


def class_columns(catalog: Catalog) -> list[str]:
    """Under log loss, the classes as files name them. Of two, the positive one comes last."""
    names, positive = catalog.form().columns, catalog.positive_class()
    if len(names) == 1:
        names = catalog.classes() or ["0", "1"]
    if len(names) > 2 or positive is None:
        return names
    column = match_columns([positive], names).get(positive)
    return sorted(names, key=lambda name: name == column)


def as_probabilities(catalog: Catalog, predictions: Predictions) -> Floats:
    """Rows by `class_columns`."""
    frame, classes = predictions.columns, class_columns(catalog)
    if frame.width == 1 and len(classes) == 2:
        positive = frame.to_series().to_numpy()
        return np.column_stack([1 - positive, positive])
    columns = match_columns(classes, frame.columns)
    if len(columns) != len(classes):
        raise ConflictError("A stored file lacks a column for one of today's classes. Delete it.")
    rows = pl.DataFrame([frame.get_column(columns[name]) for name in classes]).to_numpy()
    if frame.width > len(classes):
        # A row that has all its weight on other classes says nothing about these.
        rows = np.where(rows.any(axis=1, keepdims=True), rows, 1.0)
    return rows


def from_probabilities(catalog: Catalog, probabilities: Floats) -> Predictions:
    columns = catalog.form().columns
    if len(columns) == 1:
        return Predictions.single(probabilities[:, 1])
    by_class = dict(zip(class_columns(catalog), probabilities.T, strict=True))
    return Predictions(pl.DataFrame({name: by_class[name] for name in columns}))


def as_vector(catalog: Catalog, predictions: Predictions) -> Floats:
    """One number per row. Where two classes have a column each, it is the positive's share."""
    if predictions.columns.width == 1:
        return predictions.columns.to_series().to_numpy()
    negative, positive = as_probabilities(catalog, predictions).T
    shares: Floats = positive / (negative + positive)
    return shares


def from_vector(catalog: Catalog, values: Floats) -> Predictions:
    if catalog.task.metric.predicts != "probability":
        return Predictions.single(values)
    return from_probabilities(catalog, np.column_stack([1 - values, values]))


def constant_recipe(catalog: Catalog, predictions: Predictions) -> Json | None:
    """A file of constant probabilities tells of the class shares, whoever made it."""
    frame = predictions.columns
    if catalog.task.metric.predicts != "probability" or not predictions.is_constant():
        return None
    if frame.width > len(class_columns(catalog)):  # Its score depends on a class that is unknown.
        return None
    row = as_probabilities(catalog, Predictions(frame.head(1)))[0]
    return {"constant": dict(zip(class_columns(catalog), row.tolist(), strict=True))}
