"""Agreement between labels beyond what chance gives."""

import math

import numpy as np

from app.methods.arrays import Floats
from app.methods.scoring.confusion import ClassCounts
from app.methods.scoring.metric import Metric, ScoreMeasure, Surrogate, Weights, mean
from app.methods.scoring.squared_errors import Rmse
from app.methods.transforms import ClassPositions


def _shares(truth: Floats, predictions: Floats, weights: Weights) -> tuple[Floats, Floats, float]:
    """The classes' actual and predicted shares, and the share of rows on which the two agree."""
    actual, predicted, correct = ClassCounts.of(truth, predictions, weights)
    return actual / actual.sum(), predicted / predicted.sum(), float(correct.sum() / actual.sum())


class Mcc(Metric):
    """Matthews' correlation coefficient. It is zero where either side has only one class."""

    name, title = "mcc", "MCC"
    task_type, higher_is_better, lowest, highest = "labels", True, -1, 1
    evidence = ScoreMeasure("confusion")

    def score(self, truth: Floats, predictions: Floats, weights: Weights = None) -> float:
        actual, predicted, agreement = _shares(truth, predictions, weights)
        spread = math.sqrt((1 - actual @ actual) * (1 - predicted @ predicted))
        return float(np.clip((agreement - actual @ predicted) / spread, -1, 1)) if spread else 0.0


class Kappa(Metric):
    """Cohen's kappa."""

    name, title = "kappa", "Kappa"
    task_type, higher_is_better, lowest, highest = "labels", True, -1, 1
    evidence = ScoreMeasure("confusion")
    needs_variation = True

    def score(self, truth: Floats, predictions: Floats, weights: Weights = None) -> float:
        actual, predicted, agreement = _shares(truth, predictions, weights)
        by_chance = actual @ predicted
        return float(np.clip((agreement - by_chance) / (1 - by_chance), -1, 1))


class QuadraticKappa(Metric):
    """Cohen's kappa for ordered classes, where a miss costs the square of its distance."""

    name, title = "quadratic_kappa", "Quadratic kappa"
    task_type, higher_is_better, lowest, highest = "ordinal", True, -1, 1
    needs_variation = True

    def score(self, truth: Floats, predictions: Floats, weights: Weights = None) -> float:
        """The cost by chance follows from the two sides' moments, with no table of all pairs."""
        centre = mean(truth, weights)
        by_chance = mean(np.square(truth - centre) + np.square(predictions - centre), weights)
        return max(1 - mean(np.square(truth - predictions), weights) / by_chance, -1.0)

    def surrogate(self, targets: Floats, classes: int) -> Surrogate:
        return Surrogate(ClassPositions(classes), Rmse())
