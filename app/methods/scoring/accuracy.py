"""The share of rows with the right label, over all rows or class by class."""

import numpy as np

from app.methods.arrays import Floats
from app.methods.decisions import DecisionRule, Merit
from app.methods.scoring.confusion import ClassCounts
from app.methods.scoring.metric import MeanMetric, Metric, ScoreMeasure, Weights


class Accuracy(MeanMetric):
    """The share of rows with the right label."""

    name, title = "accuracy", "Accuracy"
    task_type, higher_is_better, highest = "labels", True, 1
    evidence = ScoreMeasure("confusion")

    def row_scores(self, truth: Floats, predictions: Floats) -> Floats:
        return np.equal(truth, predictions).astype(np.float64)

    def fit_rule(self, outputs: Floats, targets: Floats, merit: Merit) -> DecisionRule:
        """The likeliest class is the best guess, so a threshold would only fit noise."""
        return self.usual_rule


class BalancedAccuracy(Metric):
    """The mean recall of the classes that the rows have."""

    name, title = "balanced_accuracy", "Balanced accuracy"
    task_type, higher_is_better, highest = "labels", True, 1
    evidence = ScoreMeasure("confusion")

    def score(self, truth: Floats, predictions: Floats, weights: Weights = None) -> float:
        actual, _, correct = ClassCounts.of(truth, predictions, weights)
        return float(np.mean(correct[actual > 0] / actual[actual > 0]))
