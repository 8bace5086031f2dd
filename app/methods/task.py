"""What a model predicts for one target, and how that is judged.

A model's outputs are a matrix with a row for each row: a probability for each class, or a single
value. Of two classes, the positive one comes last.
"""

from dataclasses import dataclass

import numpy as np

from app.methods.arrays import Floats
from app.methods.decisions import expected_class
from app.methods.scoring.metric import Metric, Weights, mean


@dataclass(frozen=True)
class Task:
    metric: Metric
    classes: int
    """Zero if the target is a value."""

    @property
    def is_regression(self) -> bool:
        return not self.classes

    @property
    def judges_order(self) -> bool:
        """Whether only the order of the positive class's scores counts."""
        return self.metric.task_type == "scores"

    @property
    def judges_labels(self) -> bool:
        return self.metric.task_type in ("labels", "ordinal", "ranked_labels")

    @property
    def width(self) -> int:
        return self.classes or 1

    def ideal(self, targets: Floats) -> Floats:
        """The outputs that are exactly right."""
        if self.is_regression:
            return targets[:, None]
        return np.equal.outer(targets, np.arange(self.classes)).astype(np.float64)

    def baseline(self, targets: Floats) -> Floats:
        """The output of one who sees no features. No class is ruled out."""
        if self.is_regression:
            return np.array([targets.mean()])
        counts = np.maximum(np.bincount(targets.astype(np.intp), minlength=self.classes), 0.5)
        shares: Floats = counts / counts.sum()
        return shares

    def widened(self, values: Floats) -> Floats:
        """Make outputs from one number per row: a value, or the positive class's probability."""
        return values[:, None] if self.is_regression else np.column_stack([1 - values, values])

    def can_score(self, targets: Floats, weights: Weights = None) -> bool:
        return self.metric.can_score(targets, weights)

    def score(self, targets: Floats, outputs: Floats, weights: Weights = None) -> float:
        """Score outputs by the metric, under its usual decision rule."""
        return self.metric.score(targets, self.metric.usual_rule.decide(outputs), weights)

    def squared_error(self, targets: Floats, outputs: Floats, weights: Weights = None) -> float:
        if self.metric.task_type == "ordinal":
            return mean(np.square(expected_class(outputs) - targets), weights)
        return mean(np.square(outputs - self.ideal(targets)).sum(axis=1), weights)

    def merit(self, targets: Floats, outputs: Floats, weights: Weights = None) -> float:
        """What tuning raises. Labels' scores move in jumps, so the squared error stands in."""
        if weights is not None and not weights.any():
            weights = None
        if self.judges_labels or not self.can_score(targets, weights):
            return -self.squared_error(targets, outputs, weights)
        return self.metric.sign * self.score(targets, outputs, weights)
