"""One probe that tells whether late test rows are public.

It is a copy of another file with only the latest rows changed. If none of those is public, the two
score exactly the same.
"""

import numpy as np

from app.methods.arrays import Floats, Mask
from app.methods.inference.data import Files
from app.methods.inference.measurements import Gauge
from app.methods.inference.posterior import Posterior

_STEPS = (0.5, 1.0, 2.0, 4.0, 8.0)
_MARGIN = 0.1
_COINCIDENCE = 0.002


def late_rows(times: Floats, public_share: float) -> Mask:
    """Those that are surely private if the earliest rows are public. There may be none."""
    ordered = np.sort(times)
    for share in (max(public_share + _MARGIN, 0.6), public_share + _MARGIN / 4):
        if (late := times > ordered[min(int(share * len(times)), len(times) - 1)]).any():
            break
    return np.asarray(late)


def split_probe(posterior: Posterior, twin: Floats, late: Mask) -> Floats:
    """Take the shortest step at which equal scores would be no coincidence."""
    model, targets = posterior.model, posterior.model.targets
    nudge = np.zeros((targets.outputs, len(late)))
    # Of several classes, only one is raised, as raising them all would change nothing.
    nudge[[own.stop - 1 for own in targets.slices]] = 1
    for step in _STEPS:
        file = twin.copy()
        file[late] = posterior.predictions(step * nudge)[late]
        measured = Gauge(model, Files.of([file, twin]), model.board.public).measure(model)
        contrast = np.array([1.0, -1.0])
        deviation = np.sqrt(contrast @ measured.covariance(measured) @ contrast) + 1e-300
        # Under a metric that counts rows, scores come in steps of a row's worth.
        width = np.sqrt(12 * posterior.next_rounding(measured)[0])
        width += (targets.measure == "confusion") / model.board.public.scored
        slopes = (contrast @ measured.slopes)[None]
        deviation = np.hypot(deviation, np.sqrt(posterior.gaussian.row_variances(slopes)[0]))
        distance = contrast @ measured.expected / deviation
        if width / deviation * np.exp(-(distance**2) / 2) < _COINCIDENCE:
            break
    return file
