"""Quiz blending, from the Netflix Prize: a regression on targets that are never seen.

It is the posterior with no training rows and no corrections but the members' weights.
"""

import numpy as np

from app.methods.arrays import Floats
from app.methods.inference.beliefs import NORMAL_ERRORS
from app.methods.inference.board import Board
from app.methods.inference.corrections.model import CorrectedModel
from app.methods.inference.corrections.stacking import Noise
from app.methods.inference.corrections.start import Start
from app.methods.inference.data import Files, Scores
from app.methods.inference.fit import fit_posterior
from app.methods.inference.targets import Target, Targets
from app.methods.task import Task

_WEIGHT_DEVIATION = 0.5


def quiz_weights(
    task: Task, files: Floats, centres: Floats, widths: Floats, public_rows: float
) -> tuple[Floats, list[int]]:
    """Find weights that sum to 1 for files (by test rows), from the intervals of their scores.

    Also give the places of any scores that contradict the rest, and were left out.
    """
    count, rows = files.shape
    target = Target(task, files.ravel()[::count])
    targets, signals = Targets([target]), target.standardised(files)[:, None].astype(np.float32)
    # One typo can be the lowest score, but hardly the middle one.
    first, every = int(np.argsort(centres)[(count - 1) // 2]), np.eye(count)
    variance = max(float(targets.measured(centres)[first]), 1e-12)
    signal = signals[first].astype(np.float64)
    start = Start(
        members=[],
        signals=signals,
        weights=every[first],
        directions={"members": _WEIGHT_DEVIATION * (every - 1 / count)},
        validated=signal,
        noises=[Noise(variance, 1, NORMAL_ERRORS, np.ones(rows))],
        rows=np.arange(0),
        held_out=np.zeros((1, 0)),
        best_scored=None,
        signal=signal,
    )
    model = CorrectedModel(targets, None, Board.drawn(rows, public_rows, rows), start)
    scores = Scores(Files.of(list(files), foreign=True), centres, widths, float(widths.min()))
    posterior = fit_posterior(model, scores)
    assert isinstance(posterior.model, CorrectedModel)
    return posterior.model.weights, list(posterior.contradictions())
