"""Area under the ROC curve, with a tied pair counting half."""

from typing import Any

import numpy as np

from app.methods.arrays import Floats, Integers
from app.methods.scoring.metric import Metric, ScoreMeasure, Weights, mean


def auc(truth: Floats, predictions: Floats) -> float:
    """The share of (positive, negative) pairs that are in the right order.

    >>> auc(np.array([0, 0, 1, 1]), np.array([0.1, 0.4, 0.4, 0.8]))
    0.875
    """
    # Sorting values is several times faster than ranking rows, and sorted keys search fastest.
    positives = np.sort(predictions.compress(truth == 1))
    negatives = np.sort(predictions.compress(truth != 1))
    return int(_twice_below(negatives, positives).sum()) / (2 * len(positives) * len(negatives))


def column_aucs(truth: Floats, matrix: Floats) -> Floats:
    return np.array([auc(truth, column) for column in matrix.T])


def centred_ranks(values: Floats, weights: Weights = None) -> Floats:
    """The share of values below each, with ties counting half, minus one half.

    >>> centred_ranks(np.array([7, 3, 7, 9]))
    array([ 0.   , -0.375,  0.   ,  0.375])
    """
    order, ranks = np.argsort(values), np.empty(len(values))
    ordered = values[order]
    edges = np.flatnonzero(np.r_[True, ordered[1:] != ordered[:-1], True])
    below = edges if weights is None else np.r_[0, np.cumsum(weights[order])][edges]
    middles = (below[:-1] + below[1:]) / (2 * below[-1]) - 0.5
    ranks[order] = middles if len(middles) == len(values) else np.repeat(middles, np.diff(edges))
    return ranks


def delong_influence(truth: Floats, predictions: Floats) -> Floats:
    """Each row's centred share of correctly ordered pairs, over its class's share of rows."""
    order = np.argsort(predictions)
    positive_rows, negative_rows = order[truth[order] == 1], order[truth[order] != 1]
    positives, negatives = predictions[positive_rows], predictions[negative_rows]
    beats = _twice_below(negatives, positives) / (2 * len(negatives))
    beaten = 1 - _twice_below(positives, negatives) / (2 * len(positives))
    influence = np.empty(len(truth))
    influence[positive_rows] = (beats - beats.mean()) * len(truth) / len(positives)
    influence[negative_rows] = (beaten - beaten.mean()) * len(truth) / len(negatives)
    return influence


def _twice_below(ordered: Floats, values: Floats) -> Integers:
    """Twice the count of `ordered` below each value, plus the count equal to it."""
    below = np.searchsorted(ordered, values, "left")
    twice = 2 * below
    tied = np.flatnonzero(ordered.take(below, mode="clip") == values)
    twice[tied] = below[tied] + np.searchsorted(ordered, values[tied], "right")
    return twice


class Auc(Metric):
    """The area under the ROC curve."""

    name, title = "auc", "AUC"
    task_type, higher_is_better, highest = "scores", True, 1
    needs_two_classes = needs_variation = True
    evidence = ScoreMeasure("auc")

    def score(self, truth: Floats, predictions: Floats, weights: Weights = None) -> float:
        if weights is None:
            return auc(truth, predictions)
        ranks = centred_ranks(predictions, weights)
        positive, negative = (mean(ranks, weights * part) for part in (truth == 1, truth != 1))
        return float(np.clip(0.5 + positive - negative, 0, 1))

    def pseudo_values(self, truth: Floats, predictions: Floats, weights: Weights = None) -> Floats:
        if weights is None:
            return delong_influence(truth, predictions)
        return super().pseudo_values(truth, predictions, weights)


def _gini_of(aucs: Any) -> Any:
    return 2 * aucs - 1


def _auc_of(ginis: Any) -> Any:
    return (ginis + 1) / 2


class Gini(Metric):
    """The normalised Gini coefficient of two classes: twice the AUC, minus one."""

    name, title = "gini", "Gini"
    task_type, higher_is_better, lowest, highest = "scores", True, -1, 1
    needs_two_classes = needs_variation = True
    evidence = ScoreMeasure("auc", _auc_of, _gini_of)

    def score(self, truth: Floats, predictions: Floats, weights: Weights = None) -> float:
        return float(_gini_of(Auc().score(truth, predictions, weights)))

    def pseudo_values(self, truth: Floats, predictions: Floats, weights: Weights = None) -> Floats:
        return 2 * Auc().pseudo_values(truth, predictions, weights)
