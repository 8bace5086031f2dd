"""Root mean squared error and mean absolute error."""

import math
import sys

import numpy as np

from app.methods.arrays import Floats
from app.methods.scoring.metric import Metric


def rmse(truth: Floats, predictions: Floats) -> float:
    return math.sqrt(np.square(predictions - truth).mean())


def rmse_influence(truth: Floats, predictions: Floats) -> Floats:
    """Squared errors times the square root's slope at their mean (the delta method)."""
    return np.square(predictions - truth) / (2 * rmse(truth, predictions) or 1)


def absolute_errors(truth: Floats, predictions: Floats) -> Floats:
    return np.abs(predictions - truth)


def mae(truth: Floats, predictions: Floats) -> float:
    return float(absolute_errors(truth, predictions).mean())


RMSE = Metric("rmse", "value", False, sys.float_info.max, rmse, rmse_influence)
MAE = Metric("mae", "value", False, sys.float_info.max, mae, absolute_errors)
