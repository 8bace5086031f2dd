"""Log loss as Kaggle computes it: each row is divided by its sum, then clipped."""

import math

import numpy as np

from app.methods.arrays import Floats
from app.methods.scoring.metric import Metric

CLIP = 1e-15


def row_losses(truth: Floats, predictions: Floats) -> Floats:
    if predictions.ndim == 1:
        of_truth = np.where(truth == 1, predictions, 1 - predictions)
    else:
        rows = np.arange(len(truth))
        of_truth = predictions[rows, truth.astype(np.intp)] / predictions.sum(axis=1)
    clipped: Floats = np.clip(of_truth, CLIP, 1 - CLIP)
    return -np.log(clipped)


def log_loss(truth: Floats, predictions: Floats) -> float:
    return float(row_losses(truth, predictions).mean())


# The ceiling is rounded up because a board may round the worst score upwards.
LOG_LOSS = Metric(
    "log_loss", "probability", False, math.ceil(-math.log(CLIP)), log_loss, row_losses
)
