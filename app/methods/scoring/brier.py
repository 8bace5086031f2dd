"""The squared error of probabilities."""

import numpy as np

from app.methods.arrays import Floats
from app.methods.scoring.metric import MeanMetric, ScoreMeasure


class Brier(MeanMetric):
    """The squared error of the positive class's probability, or the sum over three or more."""

    name, title = "brier", "Brier score"
    task_type, higher_is_better, highest = "probabilities", False, 2
    evidence = ScoreMeasure("brier")

    def row_scores(self, truth: Floats, predictions: Floats) -> Floats:
        if predictions.ndim == 1:
            return np.square(predictions - truth)
        errors = predictions / predictions.sum(axis=1, keepdims=True)
        errors[np.arange(len(truth)), truth.astype(np.intp)] -= 1
        sums: Floats = np.square(errors).sum(axis=1)
        return sums / 2 if predictions.shape[1] == 2 else sums
