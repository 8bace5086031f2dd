"""The F-scores: harmonic means of precision and recall."""

import numpy as np
from pydantic import Field

from app.methods.arrays import Floats
from app.methods.options import Options
from app.methods.scoring.accuracy import Accuracy
from app.methods.scoring.confusion import ClassCounts
from app.methods.scoring.metric import Metric, ScoreMeasure, Weights


class FOptions(Options):
    beta: float = Field(
        default=1, gt=0, le=100, description="Recall counts so many times as much as precision."
    )


def _by_class(counts: ClassCounts, beta: float) -> Floats:
    """Each class's F-score, and NaN for one that is neither present nor predicted."""
    total = beta**2 * counts.actual + counts.predicted
    scores: Floats = np.divide(
        (1 + beta**2) * counts.correct, total, out=np.full(len(total), np.nan), where=total > 0
    )

    return scores


class F1(Metric):
    """The F-score of the positive class."""

    name, title, options_model = "f1", "F1", FOptions
    task_type, higher_is_better, highest = "labels", True, 1
    evidence = ScoreMeasure("confusion")
    needs_two_classes = True

    def score(self, truth: Floats, predictions: Floats, weights: Weights = None) -> float:
        scores = _by_class(ClassCounts.of(truth, predictions, weights), self.options.beta)
        return min(float(np.nan_to_num(scores[1])), 1.0)


class F1Macro(Metric):
    """The mean F-score of the classes that are present or predicted."""

    name, title, options_model = "f1_macro", "Macro F1", FOptions
    task_type, higher_is_better, highest = "labels", True, 1
    evidence = ScoreMeasure("confusion")

    def score(self, truth: Floats, predictions: Floats, weights: Weights = None) -> float:
        scores = _by_class(ClassCounts.of(truth, predictions, weights), self.options.beta)
        return min(float(np.nanmean(scores)), 1.0)


class F1Micro(Accuracy):
    """The F-score of all classes pooled. With one label a row, that is the accuracy."""

    name, title, options_model = "f1_micro", "Micro F1", FOptions
