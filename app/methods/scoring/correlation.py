"""The correlation between predictions and targets. A constant file has none, and scores zero."""

import math

import numpy as np

from app.methods.arrays import Floats
from app.methods.scoring.auc import centred_ranks
from app.methods.scoring.metric import Metric, Weights, mean


class Pearson(Metric):
    """Pearson's correlation."""

    name, title = "pearson", "Pearson correlation"
    task_type, higher_is_better, lowest, highest = "regression", True, -1, 1
    needs_variation = True

    def score(self, truth: Floats, predictions: Floats, weights: Weights = None) -> float:
        if not self.can_score(predictions, weights):
            return 0.0
        one, other = ((each - mean(each, weights)) / np.ptp(each) for each in (truth, predictions))
        spread = math.sqrt(mean(one * one, weights) * mean(other * other, weights))
        return float(np.clip(mean(one * other, weights) / spread, -1, 1)) if spread else 0.0


class Spearman(Pearson):
    """Spearman's correlation: that of the ranks, with ties averaged."""

    name, title = "spearman", "Spearman correlation"

    def score(self, truth: Floats, predictions: Floats, weights: Weights = None) -> float:
        return super().score(
            centred_ranks(truth, weights), centred_ranks(predictions, weights), weights
        )
