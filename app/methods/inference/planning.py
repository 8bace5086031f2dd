"""Choosing the probes that teach the most.

A probe is the best file so far, nudged along one direction of the features. Rows whose target is
already clear then barely move its score, so it measures the direction with less noise than the
direction itself would as a file. The directions are those along which the public rows can still
most reduce the variance of the predictions.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import eigh

from app.methods.arrays import Floats, Integers, Singles
from app.methods.inference.data import Files
from app.methods.inference.gaussian import Gaussian, Observations
from app.methods.inference.measurements import Gauge, Measurements
from app.methods.inference.posterior import Posterior, whitener

_MOST_FEATURES = 400
_STEP, _LARGEST_STEP = 0.4, 4.0
_STEP_OVER_ROUNDING = 3
# A sparse prior has more surprises than a normal one. Mixing several top directions, and evening
# out the variances a little, puts more features into each probe and finds those sooner.
_DIRECTIONS_MIXED = 3
_EVENING = 0.3
_RIDGE = 0.02
_GAIN_ROWS = 2000


@dataclass(frozen=True)
class ProbePlan:
    files: list[Floats]
    gains: list[float]
    """The improvement in private score that each is expected to bring, after those before it."""
    remaining_gain: float
    """What is expected from learning all else that the public rows could tell."""


@dataclass(frozen=True)
class _Outlook:
    """What will be known once the pending probes are scored."""

    known: Measurements
    whiten: Floats
    rows: Floats
    gaussian: Gaussian


def plan_probes(posterior: Posterior, pending: Files, count: int, seed: int) -> ProbePlan:
    data, belief = posterior.data, posterior.belief
    outlook = _outlook(posterior, pending)
    information = belief.slope**2 / belief.variance
    weights = np.sqrt(information / information.sum()).astype(np.float32)
    random = np.random.default_rng([seed, len(outlook.rows)])
    nudges, learnable = _directions(posterior, outlook, weights, count, random)

    step = _step(posterior, nudges[0])
    # With few features, further probes repeat a direction with a longer step.
    steps = step * np.sqrt(np.arange(1, -(-count // len(nudges)) + 1))
    files = [
        data.file(belief, sign * size * nudge)
        for size in steps
        for nudge in nudges
        for sign in (1, -1)
    ]
    chosen, reductions = _choose(posterior, outlook, files, weights, count)
    totals = [0, *np.cumsum(reductions), max(learnable, sum(reductions))]
    *gains, remaining = np.abs(
        np.diff([_best_score(posterior, total) for total in totals])
    ).tolist()
    return ProbePlan([files[index] for index in chosen], gains, remaining)


def _outlook(posterior: Posterior, pending: Files) -> _Outlook:
    data, known, whiten = posterior.data, posterior.measurements, posterior.whiten
    if len(pending):
        known += Gauge(data, pending).measure(posterior.belief)
        rounding = data.rounding_variance(data.shown(known.expected), data.score_width)
        whiten = whitener(
            known.noise(rounding), np.r_[posterior.trusted, np.ones(len(pending), bool)]
        )
    rows = whiten @ known.slopes
    return _Outlook(
        known, whiten, rows, posterior.propagation.given(Observations(rows, np.zeros(len(rows))))
    )


def _what_counts(posterior: Posterior, changes: Singles, weights: Singles) -> tuple[Floats, Floats]:
    """The covariance of changes to the signal (rows by changes), and the part that can score."""
    changes = changes * weights[:, None]
    covariance = (changes.T @ changes).astype(np.float64)
    if posterior.data.evidence.measure != "auc":
        return covariance, covariance
    # Shifting or stretching the signal changes no rank.
    idle = np.linalg.qr(np.c_[weights, weights * posterior.belief.signal])[0].astype(np.float32)
    along = (idle.T @ changes).astype(np.float64)
    return covariance, covariance - along.T @ along


def _directions(
    posterior: Posterior,
    outlook: _Outlook,
    weights: Singles,
    count: int,
    random: np.random.Generator,
) -> tuple[Floats, float]:
    """Standardised nudges, and the variance that the public rows could still explain."""
    data, belief, variances = posterior.data, posterior.belief, outlook.gaussian.variances
    chosen: Integers = np.sort(np.argsort(-variances[:-1], kind="stable")[:_MOST_FEATURES])
    chosen = np.r_[chosen, len(variances) - 1]
    size = len(chosen)
    test = data.test if size == len(variances) else data.test[:, chosen]
    picks = np.zeros((len(variances), size))
    picks[chosen, np.arange(size)] = 1
    of_slopes = outlook.gaussian.times(picks)[chosen]

    covariance, stakes = _what_counts(posterior, test, weights)
    everything = data.public_rows * np.mean(belief.slope**2 / belief.variance) * covariance
    # All probes share the public rows, so what earlier ones drew from them cannot be drawn again.
    values, vectors = np.linalg.eigh(
        everything - outlook.rows[:, chosen].T @ outlook.rows[:, chosen]
    )
    left = (vectors * np.maximum(values, 0)) @ vectors.T
    learnable = np.sum(
        stakes * (of_slopes - np.linalg.solve(np.eye(size) + of_slopes @ left, of_slopes))
    )

    evening = (of_slopes.diagonal() / np.median(of_slopes.diagonal())) ** (-_EVENING / 2)
    response = left @ (of_slopes * np.outer(evening, evening))
    ridge = _RIDGE * (everything + 1e-3 * everything.diagonal().max() * np.eye(size))
    top = min(_DIRECTIONS_MIXED * count, size - 1)
    _, best = eigh(
        response @ stakes @ response.T,
        response @ left + left + ridge,
        subset_by_index=(size - top, size - 1),
    )
    mixed = best @ np.linalg.qr(random.standard_normal((top, min(count, top))))[0]
    nudges = (test @ mixed.astype(np.float32)).T.astype(np.float64)
    nudges -= nudges.mean(axis=1, keepdims=True)
    return nudges / np.maximum(nudges.std(axis=1, keepdims=True), 1e-30), float(learnable)


def _step(posterior: Posterior, nudge: Floats) -> float:
    """A short step is the least noisy, but the board's decimals must still show its effect."""
    data, belief = posterior.data, posterior.belief
    pair = Files.of([data.file(belief, sign * _STEP * nudge) for sign in (1, -1)])
    measured = Gauge(data, pair).measure(belief)
    effect = np.linalg.norm(measured.labels[0] - measured.labels[1]) / 2
    rounding = data.rounding_variance(data.shown(measured.expected), data.score_width)
    needed = _STEP * _STEP_OVER_ROUNDING * np.sqrt(rounding.mean()) / max(effect, 1e-30)
    return float(np.clip(needed, _STEP, _LARGEST_STEP))


def _choose(
    posterior: Posterior, outlook: _Outlook, files: list[Floats], weights: Singles, count: int
) -> tuple[list[int], list[float]]:
    """Greedily, by the variance that each file's score would explain given all before it."""
    data = posterior.data
    measured = Gauge(data, Files.of(files)).measure(posterior.belief)
    noise = measured.noise(data.rounding_variance(data.shown(measured.expected), data.score_width))
    shared = outlook.whiten @ outlook.known.covariance(measured)
    slopes = measured.slopes - shared.T @ outlook.rows
    responses = outlook.gaussian.times(slopes.T)
    covariance = noise - shared.T @ shared + slopes @ responses
    _, stakes = _what_counts(posterior, data.test @ responses.astype(np.float32), weights)

    chosen, reductions = list[int](), list[float]()
    for _ in range(count):
        gains = np.maximum(stakes.diagonal(), 0) / np.maximum(covariance.diagonal(), measured.floor)
        gains[chosen] = -1
        best = int(gains.argmax())
        chosen.append(best)
        reductions.append(float(gains[best]))
        keep = np.eye(len(files))
        keep[best] -= covariance[best] / max(covariance[best, best], measured.floor[best])
        stakes, covariance = keep.T @ stakes @ keep, keep.T @ covariance @ keep
    return chosen, reductions


def _best_score(posterior: Posterior, explained: float) -> float:
    """The score of the best file, once so much more of the signal's variance is known."""
    data, variance = posterior.data, posterior.propagation.signal_variance()
    signal = posterior.belief.signal[:: max(len(data.test) // _GAIN_ROWS, 1)]
    explained = min(explained, variance)
    spread = np.r_[signal - np.sqrt(explained), signal + np.sqrt(explained)]
    belief = posterior.propagation.labels.belief(spread, variance - explained)
    reading = data.reading_type
    return float(
        data.shown(reading([reading.file(belief)], 1, len(spread)).expand(belief).expected)[0]
    )
