"""The Ladder (Blum and Hardt, 2015): show a score only if it clearly beats the team's best."""

import math

from app.methods.arrays import Floats
from app.methods.scoring.metric import Metric

_ROUNDING_ERROR = 1e-12


def climbs(metric: Metric, truth: Floats, new: Floats, best: Floats, step: float | None) -> bool:
    """Whether `new` beats `best` by more than the step.

    With no fixed step, it is the standard error of the paired difference between the two files.
    """
    gain = metric.sign * (metric.score(truth, new) - metric.score(truth, best))
    if step is None:
        differences = metric.influence(truth, new) - metric.influence(truth, best)
        step = float(differences.std()) / math.sqrt(max(len(truth) - 1, 1))
    return gain > step + _ROUNDING_ERROR
