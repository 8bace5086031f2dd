"""Between a competition's files and the arrays that models take: classes become indices."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from app.errors import ConflictError
from app.methods.arrays import Floats
from app.methods.validation.goal import Goal
from app.services.catalog import Catalog
from app.services.probabilities import as_probabilities, class_columns, from_probabilities
from app.tables.labels import match_columns, match_labels, merge_classes
from app.tables.predictions import Predictions
from app.tables.stored import StoredTable


@dataclass(frozen=True)
class Coding:
    catalog: Catalog
    classes: list[str]

    @classmethod
    def of(cls, catalog: Catalog, files: Sequence[Predictions] = ()) -> Self:
        """Files add their own labels where any label may be predicted."""
        predicts, known = catalog.task.metric.predicts, catalog.classes()
        if predicts == "label" and (catalog.hosted or not known):
            labels = (file.columns.to_series().unique() for file in files)
            return cls(catalog, merge_classes(known or [], *labels))
        return cls(catalog, [] if predicts == "value" else class_columns(catalog))

    @property
    def goal(self) -> Goal:
        return Goal(self.catalog.task.metric, len(self.classes))

    def targets(self, train: StoredTable) -> Floats:
        info = train.info
        if info.classes is None or (info.positive_class and len(self.classes) == 2):
            return train.truth()
        assert info.target is not None
        return self._indices(train.text(info.target), match_columns(info.classes, self.classes))

    def _indices(self, labels: pl.Series, classes: dict[str, str]) -> Floats:
        index = {name: at for at, name in enumerate(self.classes)}
        found = {label: float(index[name]) for label, name in classes.items()}
        return labels.replace_strict(found, default=None, return_dtype=pl.Float64).to_numpy()

    def matrix(self, predictions: Predictions) -> Floats:
        """A row with no prediction has NaN."""
        column = predictions.columns.to_series()
        match self.goal.metric.predicts:
            case "probability":
                rows = as_probabilities(self.catalog, predictions)
                return np.asarray(rows / rows.sum(axis=1, keepdims=True))
            case "label":
                labels = column.drop_nulls().unique().to_list()
                if len(classes := match_labels(labels, self.classes)) < len(labels):
                    raise ConflictError(
                        "A stored file has a label that is no class now. Delete it."
                    )
                indices = self._indices(column, classes)
                return self.goal.ideal(indices) + 0 * indices[:, None]
        return self.goal.widened(column.to_numpy())

    def predictions(self, matrix: Floats) -> Predictions:
        match self.goal.metric.predicts:
            case "probability":
                made = from_probabilities(self.catalog, np.clip(matrix, 0, 1))
            case "label":
                best = pl.Series(matrix.argmax(axis=1)).scatter(
                    np.flatnonzero(np.isnan(matrix[:, 0])), None
                )
                return Predictions.single(pl.Series(self.classes).gather(best))
            case _:
                made = Predictions.single(matrix[:, -1])
        return Predictions(made.columns.fill_nan(None))
