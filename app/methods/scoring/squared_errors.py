"""The metrics of squared errors, under which the mean scores best."""

import math
import sys

import numpy as np

from app.methods.arrays import Floats
from app.methods.decisions import DecisionRule, Values
from app.methods.scoring.metric import (
    Domain,
    MeanMetric,
    Metric,
    RootMeanMetric,
    ScoreMeasure,
    Surrogate,
    Weights,
    mean,
)
from app.methods.transforms import Logarithm


def _is_negative(values: Floats) -> object:
    return values < 0


def _root(squares: Floats) -> object:
    return np.sqrt(np.maximum(squares, 0))


def _complement(shares: Floats) -> object:
    return 1 - shares


class Mse(MeanMetric):
    """Mean squared error."""

    name, title = "mse", "MSE"
    task_type, higher_is_better = "regression", False
    evidence = ScoreMeasure("squared_error")

    def row_scores(self, truth: Floats, predictions: Floats) -> Floats:
        return np.square(predictions - truth)


class Rmse(RootMeanMetric, Mse):
    """Root mean squared error."""

    name, title = "rmse", "RMSE"
    evidence = ScoreMeasure("squared_error", np.square, _root)


class Rmsle(RootMeanMetric):
    """Root mean squared error of the logarithms of one plus each value."""

    name, title = "rmsle", "RMSLE"
    task_type, higher_is_better = "regression", False
    valid_targets = valid_predictions = Domain(_is_negative, "is negative, which RMSLE cannot take")
    evidence = ScoreMeasure("squared_log_error", np.square, _root)

    def row_scores(self, truth: Floats, predictions: Floats) -> Floats:
        return np.asarray(np.square(np.log1p(predictions) - np.log1p(truth)))

    def surrogate(self, targets: Floats, classes: int) -> Surrogate:
        return Surrogate(Logarithm(offset=1), Rmse())

    @property
    def usual_rule(self) -> DecisionRule:
        return Values(floor=0)


class R2(Metric):
    """The share of the targets' variance that the predictions explain."""

    name, title = "r2", "R²"
    task_type, higher_is_better, lowest, highest = "regression", True, -math.inf, 1
    needs_variation = True
    evidence = ScoreMeasure("relative_error", _complement, _complement)

    def score(self, truth: Floats, predictions: Floats, weights: Weights = None) -> float:
        variance = mean(np.square(truth - mean(truth, weights)), weights)
        unexplained = mean(np.square(predictions - truth), weights) / (variance or math.ulp(0))
        return 1 - min(unexplained, sys.float_info.max)
