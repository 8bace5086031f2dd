"""The counts from which the metrics of labels are made."""

from typing import NamedTuple, Self

import numpy as np

from app.methods.arrays import Floats
from app.methods.scoring.metric import Weights


class ClassCounts(NamedTuple):
    """For each class, the weight of the rows that have it, that predict it, and that do both."""

    actual: Floats
    predicted: Floats
    correct: Floats

    @classmethod
    def of(cls, truth: Floats, predictions: Floats, weights: Weights) -> Self:
        actual, predicted = truth.astype(np.intp), predictions.astype(np.intp)
        classes = max(int(actual.max()), int(predicted.max()), 1) + 1
        hits = actual == predicted if weights is None else (actual == predicted) * weights
        counts = (
            np.bincount(labels, counted, classes).astype(np.float64)
            for labels, counted in ((actual, weights), (predicted, weights), (actual, hits))
        )
        return cls(*counts)
