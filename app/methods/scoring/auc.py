"""Area under the ROC curve, with a tied pair counting half."""

import numpy as np

from app.methods.arrays import Floats, Integers
from app.methods.scoring.metric import Metric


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


def centred_ranks(values: Floats) -> Floats:
    """The share of values below each, with ties counting half, minus one half.

    >>> centred_ranks(np.array([7, 3, 7, 9]))
    array([ 0.   , -0.375,  0.   ,  0.375])
    """
    order, ranks = np.argsort(values), np.empty(len(values))
    ordered = values[order]
    edges = np.flatnonzero(np.r_[True, ordered[1:] != ordered[:-1], True])
    middles = (edges[:-1] + edges[1:]) / (2 * len(values)) - 0.5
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


AUC = Metric("auc", "rank", True, 1.0, auc, delong_influence)
