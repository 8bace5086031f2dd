"""Turning a feature into a valid submission under each metric."""

from dataclasses import dataclass

import numpy as np

from app.methods.arrays import Floats
from app.methods.outliers import far_out
from app.methods.probing.features import filled
from app.methods.scoring.metric import Metric

_LOGIT_STEP = 0.5
_VALUE_STEP = 0.3
_LARGEST_LOGIT = 10


@dataclass(frozen=True)
class ProbeScale:
    """Outside AUC, a feature probe is the best constant file, nudged along the feature."""

    centre: float
    step: float
    is_logit: bool
    far_out_as_gaps: bool = False
    """The stored recipes of 0.1.0 lack this field, and their files must not change."""

    @classmethod
    def under(cls, metric: Metric, targets: Floats) -> ProbeScale | None:
        """Choose a feature probe's scale. Under AUC there is none, as the column itself will do."""
        if metric.task_type == "scores":
            return None
        mean = float(targets.mean())
        if metric.task_type == "probabilities":
            logit = float(np.log(mean / (1 - mean)))
            return cls(logit, _LOGIT_STEP, is_logit=True, far_out_as_gaps=True)
        step = _VALUE_STEP * (float(targets.std()) or 1)
        return cls(mean, step, is_logit=False, far_out_as_gaps=True)


def feature_probe(column: Floats, scale: ProbeScale | None) -> Floats:
    if scale and scale.far_out_as_gaps:
        column = np.where(far_out(column), np.nan, column)
    values = filled(column)
    if scale is None:
        return values
    nudge = scale.step * (values - values.mean()) / (values.std() if np.ptp(values) else np.inf)
    if not scale.is_logit:
        nudged: Floats = scale.centre + nudge
        return nudged
    chances: Floats = 1 / (
        1 + np.exp(-scale.centre - np.clip(nudge, -_LARGEST_LOGIT, _LARGEST_LOGIT))
    )
    return chances
