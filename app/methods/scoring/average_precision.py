"""The area under the precision-recall curve, as a sum of steps."""

import numpy as np

from app.methods.arrays import Floats
from app.methods.scoring.metric import Metric, Weights, mean


class AveragePrecision(Metric):
    """The mean, over the positive rows, of the precision among the rows that score as high."""

    name, title = "average_precision", "Average precision"
    task_type, higher_is_better, highest = "scores", True, 1
    needs_two_classes = needs_variation = True

    def score(self, truth: Floats, predictions: Floats, weights: Weights = None) -> float:
        if weights is None:
            # Sorting values is several times faster than ranking rows.
            positives, everyone = np.sort(predictions.compress(truth == 1)), np.sort(predictions)
            found, called = (
                len(each) - np.searchsorted(each, positives) for each in (positives, everyone)
            )
            return float(np.mean(found / called))
        order = np.argsort(-predictions)
        ordered, weights = -predictions[order], weights[order]
        hits = weights * (truth[order] == 1)
        last_tied = np.searchsorted(ordered, ordered[hits > 0], "right") - 1
        return min(
            mean(np.cumsum(hits)[last_tied] / np.cumsum(weights)[last_tied], hits[hits > 0]), 1.0
        )
