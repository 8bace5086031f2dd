"""One Bayesian fit to the training rows and to every scored file.

A score is not quite linear in the coefficients, so the fit goes in rounds. Each expands the scores
about the posterior so far.
"""

import numpy as np

from app.methods.arrays import Floats, Mask, Progress
from app.methods.effort import unreported
from app.methods.inference.bounds import impossible
from app.methods.inference.contradictions import surprises, without_contradictions
from app.methods.inference.data import Scores
from app.methods.inference.measurements import Gauge
from app.methods.inference.model import Model
from app.methods.inference.posterior import Posterior

_ROUNDS, _MOST_ROUNDS = 4, 12


def powers(train_weight: float | None, train_rows: int, public_rows: float) -> tuple[float, float]:
    """The training rows' and the scores' powers. Whichever side is over its weight is weakened."""
    if train_weight is None or train_weight == 1:
        return 1, 1
    ratio = train_weight / (1 - train_weight) * public_rows / train_rows
    return min(ratio, 1), 1 / max(ratio, 1)


def fit_posterior(
    model: Model, scores: Scores, power: float = 1, progress: Progress = unreported
) -> Posterior:
    """A score that contradicts all else is left out, and the fit is made again without it."""
    gauge = Gauge(model, scores.files, model.board.public)

    def fit(trusted: Mask) -> tuple[Posterior, Floats]:
        fitted, done = model.fresh(), 0
        while True:
            posterior = Posterior(
                fitted, scores, gauge, trusted, power, fitted.gaussian.mean, gauge.measure(fitted)
            )
            if not done:
                at_first = surprises(posterior, fitted.given(posterior.observations()))
            progress(min((done + 1) / (_ROUNDS + 2), 1))
            misfit = np.square(posterior.whiten @ posterior.residuals)
            settled = misfit.sum() <= len(misfit) + 2 * np.sqrt(len(misfit))
            if done >= (_ROUNDS if settled else _MOST_ROUNDS):
                return posterior, at_first
            fitted.update(posterior)
            done += 1
            del posterior  # Its matrices are large.

    return without_contradictions(fit, ~impossible(model, gauge, scores))
