"""Finding the scores that no file could have got.

A value's error is a distance from the targets. By the triangle inequality, files that are near each
other have nearly the same error, and files that are far apart cannot both have a small one.
"""

import numpy as np

from app.methods.arrays import Floats, Integers, Mask
from app.methods.inference.beliefs import ValueBelief
from app.methods.inference.data import Files, Scores
from app.methods.inference.measurements import Gauge
from app.methods.inference.model import Model
from app.methods.inference.value_readings import ValueReading

_ANCHORS = 6
_SLACK = 1.25
"""The public rows are a sample, so a distance on them can be so many times shorter or longer."""
# So many times less error than validation's takes a leak, and then more than any leak gives.
_ASTONISHING, _UNHEARD_OF = 300, 5000
_UNLIKE = 0.25
_SKILLED, _CLEARLY, _SUPERB = 0.15, 0.05, 0.4
"""In AUC above one half."""


def impossible(model: Model, gauge: Gauge, scores: Scores) -> Mask:
    targets = model.targets
    is_bounded = targets.reading_type.error_power or targets.measure == "auc"
    if not (is_bounded and len(targets.each) == 1 and len(scores.files)):
        return np.zeros(len(scores.files), dtype=bool)
    if targets.measure == "auc":
        return _impossible_aucs(model, gauge, scores)
    return _impossible_errors(model.fresh(), gauge, scores)


def _usual(model: Model, gauge: Gauge) -> float:
    """What the model's own file is expected to measure."""
    beliefs = model.beliefs(gauge.part.pool)
    best = Files.of([model.targets.file(beliefs, model.targets.rules(beliefs))])
    return float(Gauge(model, best, gauge.part, is_cut=True).measure(model).expected[0])


def _impossible_aucs(model: Model, gauge: Gauge, scores: Scores) -> Mask:
    """A file that beats a good model must agree with it somewhat."""
    if not model.is_validated:
        return np.zeros(len(scores.files), dtype=bool)
    model = model.fresh()
    skill, expected = _usual(model, gauge) - 0.5, gauge.measure(model).expected - 0.5
    claimed = model.targets.measured(scores.centres) - 0.5
    is_better = claimed > min(skill + _CLEARLY, _SUPERB)
    return np.asarray((skill > _SKILLED) & (expected < _UNLIKE * skill) & is_better)


def _impossible_errors(model: Model, gauge: Gauge, scores: Scores) -> Mask:
    targets, (reading,), (belief,) = model.targets, gauge.readings, model.beliefs(gauge.part.pool)
    assert isinstance(reading, ValueReading)
    assert isinstance(belief, ValueBelief)
    root, scored = 1 / reading.error_power, gauge.part.scored
    ends = [targets.measured(scores.centres + side * scores.widths) for side in (-1, 1)]
    least, most = np.maximum([np.minimum(*ends), np.maximum(*ends)], 0) ** root
    usual, slack = _usual(model, gauge) ** root, _SLACK * (1 + 3 / np.sqrt(scored))

    _, far = reading.distances(None, belief, scored)
    # A few rows can be far easier than the rest, and later ones easier still.
    easier = (1.3 if model.is_validated else np.inf) * (1 + 10 / np.sqrt(scored))
    found: Mask = (most < usual / easier - slack * far) | (least > _ASTONISHING * (usual + far))
    # A file that is nearly the truth lies as far from the model as the truth does.
    found |= most < usual / np.where(far < usual / 2, _ASTONISHING, _UNHEARD_OF)

    anchors = np.flatnonzero(~found)[-_ANCHORS:]
    clashes = np.zeros((len(found), len(anchors)), dtype=bool)
    for at, anchor in enumerate(anchors.tolist()):
        near, apart = reading.distances(anchor, belief, scored)
        gap = np.maximum(least - most[anchor], least[anchor] - most)
        clashes[:, at] = ~found & ((gap > slack * apart) | (most + most[anchor] < near / slack))
    oddness = np.abs(np.log((most + 1e-300) / np.hypot(usual, far)))
    return found | _worst_offenders(clashes, anchors, oddness)


def _worst_offenders(clashes: Mask, anchors: Integers, oddness: Floats) -> Mask:
    """Drop the score with the most clashes until none is left. Of equals, drop the odder one."""
    dropped = np.zeros(len(clashes), dtype=bool)
    while clashes.any():
        dropped[np.lexsort((oddness, clashes.sum(axis=1)))[-1]] = True
        clashes = clashes & ~dropped[:, None] & ~dropped[anchors]
    return dropped
