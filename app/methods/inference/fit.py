"""One Bayesian fit to the training rows and to every scored file.

A score is not quite linear in the coefficients, so the fit goes in rounds. Each expands the scores
about the posterior so far, and then sweeps.
"""

from dataclasses import dataclass

import numpy as np

from app.methods.arrays import Floats, Mask, Progress
from app.methods.inference.gaussian import Gaussian, Observations, inverse_root
from app.methods.inference.labels import FIRST_SIGNAL_VARIANCE, Belief
from app.methods.inference.measurements import Gauge, Measurements
from app.methods.inference.problem import Problem, Scores
from app.methods.inference.propagation import Propagation

_FIRST_SWEEPS = 3
_ROUNDS = 4
_SWEEPS = 5
_CONTRADICTION = 5.5
_MOST_CONTRADICTIONS = 5
_SCORES_FOR_A_SCALE = 20


@dataclass(frozen=True)
class Posterior:
    problem: Problem
    propagation: Propagation
    belief: Belief
    gauge: Gauge
    measurements: Measurements
    noise: Floats
    trusted: Mask
    residuals: Floats
    """What each score exceeds its expected value by."""
    whiten: Floats
    """It turns the trusted scores into ones with independent noise of variance 1."""

    @property
    def gaussian(self) -> Gaussian:
        return self.propagation.gaussian

    def predictions(self) -> Floats:
        return self.problem.file(self.belief)

    def contradictions(self) -> dict[int, float]:
        """The scores that were left out, by position, each with the value that the others imply."""
        implied = (
            self.measurements.expected + self.noise @ self.whiten.T @ self.whiten @ self.residuals
        )
        return {
            int(at): float(self.problem.shown(implied)[at]) for at in np.flatnonzero(~self.trusted)
        }

    def observations(self) -> Observations:
        """The trusted scores, to first order about the posterior mean."""
        rows = self.whiten @ self.measurements.slopes
        return Observations(rows, self.whiten @ self.residuals + rows @ self.gaussian.mean)

    def surprises(self) -> Floats:
        """How many deviations each trusted score lies from what all else predicts for it."""
        lenient, slopes = self.propagation.lenient(self.observations()), self.measurements.slopes
        precision = self.whiten.T @ self.whiten
        residuals = self.residuals - slopes @ (lenient.mean - self.gaussian.mean)
        sharpness = precision.diagonal() - lenient.row_variances(precision @ slopes)
        surprises: Floats = precision @ residuals / np.sqrt(np.maximum(sharpness, 1e-9))
        return surprises


def whitener(noise: Floats, trusted: Mask) -> Floats:
    whiten = np.zeros((trusted.sum(), len(trusted)))
    whiten[:, trusted] = inverse_root(noise[np.ix_(trusted, trusted)])
    return whiten


def fit_posterior(
    problem: Problem,
    scores: Scores,
    *,
    train_weight: float | None = None,
    progress: Progress = lambda _: None,
) -> Posterior:
    """A score that contradicts all else is left out, and the fit is made again without it."""
    gauge, powers = Gauge(problem, scores.files), _powers(problem, train_weight)
    trusted = np.ones(len(scores.files), dtype=bool)
    for _ in range(_MOST_CONTRADICTIONS):
        posterior = _fit(problem, scores, gauge, trusted, powers, progress)
        surprises = np.abs(posterior.surprises())
        # Where the model is rough, every score surprises, and only one that stands out is suspect.
        usual = (
            np.median(surprises[trusted]) / 0.6745 if trusted.sum() >= _SCORES_FOR_A_SCALE else 1
        )
        if not trusted.any() or surprises.max() < _CONTRADICTION * max(usual, 1):
            return posterior
        trusted = trusted & (np.arange(len(trusted)) != surprises.argmax())
        del posterior  # Its matrices are large.
    return _fit(problem, scores, gauge, trusted, powers, progress)


def _powers(problem: Problem, train_weight: float | None) -> tuple[float, float]:
    """The training rows' and the scores' powers. Whichever side is over its weight is weakened."""
    if train_weight is None or train_weight == 1:
        return 1, 1
    ratio = train_weight / (1 - train_weight) * problem.public_rows / len(problem.train)
    return min(ratio, 1), 1 / max(ratio, 1)


def _fit(
    problem: Problem,
    scores: Scores,
    gauge: Gauge,
    trusted: Mask,
    powers: tuple[float, float],
    progress: Progress,
) -> Posterior:
    train_power, score_power = powers
    propagation = Propagation(problem.train, problem.test, problem.label_model(), train_power)
    seen = problem.measured(scores.centres)
    rounding = problem.rounding_variance(scores.centres, scores.widths)

    flat = propagation.labels.belief(
        np.full(len(problem.test), propagation.labels.intercept), FIRST_SIGNAL_VARIANCE
    )
    blind = whitener(gauge.measure(flat).noise(rounding) / score_power, trusted)

    def expanded() -> Posterior:
        belief = propagation.belief()
        measurements = gauge.measure(belief)
        noise = measurements.noise(rounding) / score_power
        residuals, whiten = seen - measurements.expected, whitener(noise, trusted)
        return Posterior(
            problem, propagation, belief, gauge, measurements, noise, trusted, residuals, whiten
        )

    for done in range(_ROUNDS + 1):
        if done and trusted.any():
            _observe(expanded(), blind)
        for _ in range(_SWEEPS if done else _FIRST_SWEEPS):
            propagation.sweep()
        progress((done + 1) / (_ROUNDS + 2))
    return expanded()


def _observe(posterior: Posterior, blind: Floats) -> None:
    """`blind` whitens the scores as one would who knew nothing of the signal.

    The noise is smallest along the true signal, and is worked out along the fitted one, which has
    noise in it. Left alone, that would shrink the fit too little. So the share of the fit that
    stays in the residuals is set to what it would be under noise that does not depend on the fit.
    """
    propagation, known = posterior.propagation, posterior.measurements
    expanded_at, plain = propagation.gaussian.mean, posterior.observations()
    propagation.observe(plain)
    gaussian = propagation.gaussian
    fitted = known.slopes[:, :-1] @ gaussian.mean[:-1]
    blind_share, share = (
        gaussian.row_variances(whiten @ known.slopes).sum() / (np.square(whiten @ fitted).sum() + 1)
        for whiten in (blind, posterior.whiten)
    )
    correction = (blind_share - share) * posterior.whiten @ fitted
    propagation.observe(Observations(plain.rows, plain.values - correction))

    left = posterior.residuals - known.slopes @ (propagation.gaussian.mean - expanded_at)
    drift = (posterior.whiten @ known.drift) @ (posterior.whiten @ left)
    belief = posterior.belief
    propagation.labels.set_total(
        float(belief.signal.var() + belief.unexplained + belief.drift * drift)
    )
