"""The share of rows with the right label."""

import numpy as np

from app.methods.arrays import Floats
from app.methods.scoring.metric import Metric


def hits(truth: Floats, predictions: Floats) -> Floats:
    return np.equal(truth, predictions).astype(np.float64)


def accuracy(truth: Floats, predictions: Floats) -> float:
    return float(hits(truth, predictions).mean())


ACCURACY = Metric("accuracy", "label", True, 1.0, accuracy, hits)
