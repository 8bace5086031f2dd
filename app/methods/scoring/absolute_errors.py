"""The metrics of absolute errors, under which a quantile scores best."""

from collections.abc import Mapping
from functools import partial

import numpy as np
from pydantic import Field

from app.methods.arrays import Floats
from app.methods.options import Options
from app.methods.scoring.metric import MeanMetric, Metric, ScoreMeasure, Weights


class Mae(MeanMetric):
    """Mean absolute error."""

    name, title = "mae", "MAE"
    task_type, higher_is_better, quantile = "regression", False, 0.5
    evidence = ScoreMeasure("quantile_error", partial(np.multiply, 0.5), partial(np.multiply, 2))

    def row_scores(self, truth: Floats, predictions: Floats) -> Floats:
        return np.abs(predictions - truth)


class MedianAe(Metric):
    """Median absolute error."""

    name, title = "median_ae", "Median absolute error"
    task_type, higher_is_better, quantile = "regression", False, 0.5

    def score(self, truth: Floats, predictions: Floats, weights: Weights = None) -> float:
        errors = np.abs(predictions - truth)
        if weights is None:
            return float(np.median(errors))
        order = np.argsort(errors)
        below = np.cumsum(weights[order])
        # Where the halves balance exactly, it is the mean of the errors on either side.
        middle = np.searchsorted(below, below[-1] / 2 * np.array([1 - 1e-12, 1 + 1e-12]))
        return float(errors[order[middle]].mean())


class PinballOptions(Options):
    quantile: float = Field(default=0.5, gt=0, lt=1, description="The quantile to be predicted.")


class Pinball(MeanMetric):
    """The pinball loss of a quantile."""

    name, title, options_model = "pinball", "Pinball loss", PinballOptions
    task_type, higher_is_better = "regression", False
    evidence = ScoreMeasure("quantile_error")

    def __init__(self, options: Mapping[str, object] | None = None) -> None:
        super().__init__(options)
        self.quantile = self.options.quantile

    def row_scores(self, truth: Floats, predictions: Floats) -> Floats:
        shortfalls, quantile = truth - predictions, self.options.quantile
        losses: Floats = np.maximum(quantile * shortfalls, (quantile - 1) * shortfalls)
        return losses
