"""The metrics of errors in proportion to the target."""

import numpy as np

from app.methods.arrays import Floats
from app.methods.decisions import DecisionRule, Merit, Values, fit_line
from app.methods.scoring.absolute_errors import Mae
from app.methods.scoring.metric import Domain, MeanMetric, Metric, RootMeanMetric, Surrogate
from app.methods.scoring.squared_errors import Rmse
from app.methods.transforms import Logarithm

_LEAST_TARGET = 1e-40
"""The squared ratio of the largest value to anything smaller could be infinite."""


def _is_zero(values: Floats) -> object:
    return np.abs(values) < _LEAST_TARGET


_NOT_ZERO = Domain(_is_zero, "is zero, and an error cannot be a share of zero. Remove the row")


class _Proportional(MeanMetric):
    """Proportions are differences of logarithms, so that is the scale to learn on."""

    task_type, higher_is_better = "regression", False
    on_logarithms: type[Metric] = Mae

    def surrogate(self, targets: Floats, classes: int) -> Surrogate | None:
        if targets.min() < 0:
            return None
        offset = 0 if targets.min() > 0 else 1
        return Surrogate(Logarithm(offset), self.on_logarithms())

    def fit_rule(self, outputs: Floats, targets: Floats, merit: Merit) -> DecisionRule:
        floor = 0 if targets.min() >= 0 else -np.inf
        return fit_line(outputs, targets, merit, Values(floor))


class Mape(_Proportional):
    """Mean absolute percentage error, as a fraction."""

    name, title = "mape", "MAPE"
    valid_targets, quantile = _NOT_ZERO, 0.5

    def row_scores(self, truth: Floats, predictions: Floats) -> Floats:
        return np.abs((predictions - truth) / truth)


class Smape(_Proportional):
    """Symmetric MAPE, from 0 to 200. A zero that is predicted as zero has no error."""

    name, title = "smape", "SMAPE"
    highest, quantile = 200, 0.5

    def row_scores(self, truth: Floats, predictions: Floats) -> Floats:
        sizes = np.abs(truth) + np.abs(predictions)
        return 200 * (np.abs(predictions - truth) / np.where(sizes > 0, sizes, 1))


class Rmspe(RootMeanMetric, _Proportional):
    """Root mean squared percentage error, as a fraction."""

    name, title = "rmspe", "RMSPE"
    valid_targets, on_logarithms = _NOT_ZERO, Rmse

    def row_scores(self, truth: Floats, predictions: Floats) -> Floats:
        return np.square((predictions - truth) / truth)
