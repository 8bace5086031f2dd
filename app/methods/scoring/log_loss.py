"""Log loss as Kaggle computes it: each row is divided by its sum, then clipped."""

import math

import numpy as np

from app.methods.arrays import Floats
from app.methods.scoring.metric import MeanMetric, ScoreMeasure

CLIP = 1e-15


def row_losses(truth: Floats, predictions: Floats) -> Floats:
    if predictions.ndim == 1:
        of_truth = np.where(truth == 1, predictions, 1 - predictions)
    else:
        rows = np.arange(len(truth))
        of_truth = predictions[rows, truth.astype(np.intp)] / predictions.sum(axis=1)
    clipped: Floats = np.clip(of_truth, CLIP, 1 - CLIP)
    return -np.log(clipped)


class LogLoss(MeanMetric):
    """Minus the mean logarithm of the true class's probability."""

    name, title = "log_loss", "Log loss"
    task_type, higher_is_better = "probabilities", False
    # The ceiling is rounded up because a board may round the worst score upwards.
    highest = math.ceil(-math.log(CLIP))
    evidence = ScoreMeasure("log_loss")

    def row_scores(self, truth: Floats, predictions: Floats) -> Floats:
        return row_losses(truth, predictions)
