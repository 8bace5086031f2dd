"""One Bayesian fit to the training rows and to every scored file.

A score is not quite linear in the coefficients, so the fit goes in rounds. Each expands the scores
about the posterior so far, and then sweeps.
"""

from concurrent.futures import ThreadPoolExecutor

import numpy as np

from app.methods.arrays import Floats, Mask, Progress
from app.methods.inference.contradictions import surprises, without_contradictions
from app.methods.inference.data import InferenceData, Scores
from app.methods.inference.gaussian import Observations
from app.methods.inference.labels import FIRST_SIGNAL_VARIANCE
from app.methods.inference.measurements import Gauge
from app.methods.inference.posterior import Posterior, whitener
from app.methods.inference.propagation import Propagation

_FIRST_SWEEPS = 3
_ROUNDS, _MOST_ROUNDS = 4, 12
_SWEEPS = 5


def fit_posterior(
    data: InferenceData,
    scores: Scores,
    *,
    train_weight: float | None = None,
    progress: Progress = lambda _: None,
) -> Posterior:
    """A score that contradicts all else is left out, and the fit is made again without it."""
    gauge, powers = Gauge(data, scores.files), _powers(data, train_weight)
    return without_contradictions(
        lambda trusted: _fit(data, scores, gauge, trusted, powers, progress), len(scores.files)
    )


def _powers(data: InferenceData, train_weight: float | None) -> tuple[float, float]:
    """The training rows' and the scores' powers. Whichever side is over its weight is weakened."""
    if train_weight is None or train_weight == 1:
        return 1, 1
    ratio = train_weight / (1 - train_weight) * data.public_rows / len(data.train)
    return min(ratio, 1), 1 / max(ratio, 1)


def _fit(
    data: InferenceData,
    scores: Scores,
    gauge: Gauge,
    trusted: Mask,
    powers: tuple[float, float],
    progress: Progress,
) -> tuple[Posterior, Floats]:
    train_power, score_power = powers
    propagation = Propagation(data.train, data.test, data.label_model(), train_power)
    seen = data.measured(scores.centres)
    rounding = data.rounding_variance(scores.centres, scores.widths)

    flat = propagation.labels.belief(
        np.full(len(data.test), propagation.labels.intercept), FIRST_SIGNAL_VARIANCE
    )
    beside = ThreadPoolExecutor(1)
    blind = beside.submit(
        lambda: whitener(gauge.measure(flat).noise(rounding) / score_power, trusted)
    )
    beside.shutdown(wait=False)

    def expanded() -> Posterior:
        belief = propagation.belief()
        measurements = gauge.measure(belief)
        noise = measurements.noise(rounding) / score_power
        residuals, whiten = seen - measurements.expected, whitener(noise, trusted)
        return Posterior(
            data,
            propagation,
            propagation.gaussian.mean,
            belief,
            gauge,
            measurements,
            noise,
            trusted,
            residuals,
            whiten,
        )

    done = 0
    while True:
        for _ in range(_SWEEPS if done else _FIRST_SWEEPS):
            propagation.sweep()
        posterior = expanded()
        if not done:
            at_first = surprises(posterior, propagation.given(posterior.observations()))
        progress(min((done + 1) / (_ROUNDS + 2), 1))
        misfit = np.square(posterior.whiten @ posterior.residuals)
        settled = misfit.sum() <= len(misfit) + 2 * np.sqrt(len(misfit))
        if done >= (_ROUNDS if settled else _MOST_ROUNDS):
            return posterior, at_first
        if trusted.any():
            _observe(posterior, blind.result())
        done += 1
        del posterior  # Its matrices are large.


def _observe(posterior: Posterior, blind: Floats) -> None:
    """`blind` whitens the scores as one would who knew nothing of the signal.

    The noise is smallest along the true signal, and is worked out along the fitted one, which has
    noise in it. Left alone, that would shrink the fit too little. So the share of the fit that
    stays in the residuals is set to what it would be under noise that does not depend on the fit.
    """
    propagation, known = posterior.propagation, posterior.measurements
    plain = posterior.observations()
    propagation.observe(plain)
    gaussian = propagation.gaussian
    fitted = known.slopes[:, :-1] @ gaussian.mean[:-1]
    blind_share, share = (
        gaussian.row_variances(whiten @ known.slopes).sum() / (np.square(whiten @ fitted).sum() + 1)
        for whiten in (blind, posterior.whiten)
    )
    correction = (blind_share - share) * posterior.whiten @ fitted
    propagation.observe(Observations(plain.rows, plain.values - correction))

    left = posterior.residuals - known.slopes @ (propagation.gaussian.mean - posterior.expanded_at)
    drift = (posterior.whiten @ known.drift) @ (posterior.whiten @ left)
    belief = posterior.belief
    propagation.labels.set_total(
        float(belief.signal.var() + belief.unexplained + belief.drift * drift)
    )
