"""One file's predictions beside the truth, for one target or several."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from app.methods.arrays import Floats
from app.methods.scoring.metric import Metric, Weights


@dataclass(frozen=True)
class Evaluation:
    metric: Metric
    targets: Sequence[tuple[Floats, Floats]]
    """The truth and the predictions of each target, as `Metric.score` takes them."""
    weights: Weights = None

    @property
    def is_defined(self) -> bool:
        return all(self.metric.can_score(truth, self.weights) for truth, _ in self.targets)

    def score(self) -> float:
        return float(np.mean([self.metric.score(*each, self.weights) for each in self.targets]))

    def pseudo_values(self) -> Floats:
        values: Floats = np.mean(
            [self.metric.pseudo_values(*each, self.weights) for each in self.targets], axis=0
        )
        return values

    def gain_over(self, other: Evaluation) -> float:
        return self.metric.sign * (self.score() - other.score())

    def error_of_gain(self, other: Evaluation) -> float:
        """Give the standard error of the paired difference from a file of the same rows."""
        differences = self.pseudo_values() - other.pseudo_values()
        return float(differences.std()) / math.sqrt(max(len(differences) - 1, 1))
