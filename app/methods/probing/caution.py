"""Keeping a blend from being worse than the team's best file.

The posterior mean is best on average. But before probes have measured a large step away from that
file, the step is a gamble. So the blend goes only as far as it is unlikely to lose by it.
"""

from dataclasses import dataclass

import numpy as np

from app.methods.arrays import Floats
from app.methods.inference.beliefs import Belief
from app.methods.inference.corrections.model import CorrectedModel
from app.methods.inference.data import Files
from app.methods.inference.forecast import private_scores
from app.methods.inference.posterior import Posterior

_SHARES = (1.0, 0.7, 0.45, 0.25, 0.1, 0.0)
_HARMLESS = 0.015
"""A loss that is larger by this share counts as no worse."""
_SURE, _BLIND = 1.3, 1.5
"""In deviations."""


@dataclass(frozen=True)
class Blend:
    beliefs: list[Belief]
    predictions: Floats
    weights: Floats
    """The members'."""
    share: float = 1
    """How much of the way from the best file to the posterior mean it goes."""
    changed_labels: int | None = None


def cautious_blend(posterior: Posterior) -> Blend:
    model = posterior.model
    if not isinstance(model, CorrectedModel):
        return Blend(posterior.beliefs, posterior.predictions(), np.zeros(0))
    if (best := model.start.best_scored) is None:
        return Blend(posterior.beliefs, posterior.predictions(), model.weights)
    targets, place = model.targets, model.start.members[best].scored_at
    assert place is not None
    theirs = posterior.scores.files.at(place)

    def blend(share: float) -> Blend:
        beliefs = model.towards(best, share)
        weights = share * model.weights + (1 - share) * (np.arange(len(model.weights)) == best)
        file = targets.file(beliefs, posterior.rules) if share else theirs
        changed = int((file != theirs).sum()) if targets.measure == "confusion" else None
        return Blend(beliefs, file, weights, share, changed)

    longest = model.measured_share(best)
    blends = [blend(share * longest) for share in _SHARES]
    expected, covariance = private_scores(
        posterior, Files.of([each.predictions for each in blends])
    )
    deviations = np.sqrt(
        np.maximum(covariance.diagonal() - 2 * covariance[-1] + covariance[-1, -1], 0)
    )
    # One score shows that a file differs from what was expected, but only several show how.
    sure = _SURE + _BLIND / posterior.trusted.sum()
    worst = expected + np.sign(expected[-1] - targets.perfect) * sure * deviations
    losses = np.abs(targets.shown(worst) - targets.shown(np.array([targets.perfect])))
    return blends[int(np.argmax(losses <= (1 + _HARMLESS) * losses[-1]))]
