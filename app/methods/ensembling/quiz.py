"""Quiz blending, from the Netflix Prize: a regression on targets that are never seen.

It is the posterior with no training rows and no corrections but the members' weights.
"""

import numpy as np

from app.methods.arrays import Floats, Singles
from app.methods.inference.beliefs import NORMAL_ERRORS
from app.methods.inference.board import Board
from app.methods.inference.corrections.model import CorrectedModel
from app.methods.inference.corrections.stacking import Noise
from app.methods.inference.corrections.start import Start
from app.methods.inference.data import Files, Scores
from app.methods.inference.fit import fit_posterior
from app.methods.inference.targets import Target, Targets
from app.methods.task import Task

_WEIGHT_DEVIATION, _EXPLAINED = 0.5, 0.3


def quiz_weights(
    task: Task, files: Floats, centres: Floats, widths: Floats, public_rows: float
) -> tuple[Floats, list[int]]:
    """Find weights that sum to 1 for files (by test rows), from the intervals of their scores.

    Also give the places of any scores that contradict the rest, and were left out.
    """
    count, rows = files.shape
    target = Target(task, files.ravel()[::count])
    targets, signals = Targets([target]), target.standardised(files)[:, None].astype(np.float32)
    scores = Scores(Files.of(list(files), foreign=True), centres, widths, float(widths.min()))

    def fit_from(first: int) -> tuple[Floats, list[int]]:
        start = _start(signals, first, max(float(targets.measured(centres)[first]), 1e-12))
        model = CorrectedModel(targets, None, Board.drawn(rows, public_rows, rows), start)
        posterior = fit_posterior(model, scores)
        assert isinstance(posterior.model, CorrectedModel)
        return posterior.model.weights, list(posterior.contradictions())

    # One typo can be the lowest score, but hardly the middle one.
    order = np.argsort(centres, kind="stable").tolist()
    weights, typos = fit_from(middle := order[(count - 1) // 2])
    best = next((at for at in order if at not in typos), middle)
    return (weights, typos) if best == middle else fit_from(best)


def _start(signals: Singles, first: int, variance: float) -> Start:
    """A step from the first file can explain only a part of its error, however long it is."""
    count, _, rows = signals.shape
    signal, every = signals[first].astype(np.float64), np.eye(count)
    steps = every - every[first]
    differences = signals[:, 0] - signal
    sizes, directions = np.linalg.eigh(differences @ differences.T / rows)
    reach = _EXPLAINED * np.sqrt(variance / np.maximum(sizes, 1e-300))
    return Start(
        members=[],
        signals=signals,
        weights=every[first],
        directions={"members": steps.T @ directions * np.minimum(reach, _WEIGHT_DEVIATION)},
        validated=signal,
        noises=[Noise(variance, 1, NORMAL_ERRORS, np.ones(rows))],
        rows=np.arange(0),
        held_out=np.zeros((1, 0)),
        best_scored=None,
        signal=signal,
    )
