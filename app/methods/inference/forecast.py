"""Forecasts of any file's public and private score."""

from dataclasses import dataclass

import numpy as np

from app.methods.arrays import Floats
from app.methods.inference.data import Files
from app.methods.inference.measurements import Gauge, Measurements
from app.methods.inference.posterior import Posterior

_DEVIATIONS_FOR_90_PERCENT = 1.645
_LARGEST_LOG_WEIGHT = 5


@dataclass(frozen=True)
class Intervals:
    """One 90% interval per file."""

    mean: Floats
    low: Floats
    high: Floats

    def of(self, file: int) -> dict[str, float]:
        return {name: float(values[file]) for name, values in vars(self).items()}


@dataclass(frozen=True)
class ScoreIntervals:
    public: Intervals
    private: Intervals
    nonlinear_shares: Floats


def forecast(posterior: Posterior, files: Files) -> ScoreIntervals:
    data, known = posterior.data, posterior.measurements
    gauge = Gauge(data, files)
    public = gauge.measure(posterior.belief)
    shared = posterior.whiten @ known.covariance(public)
    # Expanding to first order, a file fitted to the public rows would seem to gain without limit.
    # So score it exactly, on rows reweighted to look like the public ones, and expand from there.
    weights, mean = _like_the_public_rows(posterior)
    centre, known_centre = (
        each.reading.under(posterior.belief, weights, mean) for each in (gauge, posterior.gauge)
    )
    left = posterior.residuals + known.expected - known_centre
    public_intervals = _intervals(
        posterior, public, shared, centre + shared.T @ (posterior.whiten @ left)
    )

    private = gauge.measure(posterior.belief, len(data.test) - data.public_rows or len(data.test))
    shared = posterior.whiten @ known.covariance(
        private, same_rows=data.public_rows >= len(data.test)
    )
    centre = private.expected + shared.T @ (posterior.whiten @ posterior.residuals)
    if data.is_regression and data.public_rows:
        # The noise was measured about a fit to the public rows, which flatters it (Mallows' Cp).
        fitted = posterior.gaussian.row_variances(posterior.observations().rows).sum()
        centre += 2 * fitted * posterior.belief.unexplained / data.public_rows
    return ScoreIntervals(
        public_intervals, _intervals(posterior, private, shared, centre), gauge.nonlinear_shares
    )


def _like_the_public_rows(posterior: Posterior) -> tuple[Floats, Floats]:
    """The least tilt of the rows' weights and mean targets that explains the residual scores."""
    data, known, belief = posterior.data, posterior.measurements, posterior.belief
    multipliers = (posterior.whiten.T @ (posterior.whiten @ posterior.residuals)).astype(np.float32)
    size = np.sqrt(len(data.test) / (data.public_rows or 1))
    push = size * (multipliers @ known.labels) / np.sqrt(belief.variance)
    log_weights, mean = posterior.propagation.labels.tilt(belief, push)
    log_weights += size * np.sqrt(max(1 - size**-2, 0)) * (multipliers @ known.luck)
    weights = np.exp(np.clip(log_weights, -_LARGEST_LOG_WEIGHT, _LARGEST_LOG_WEIGHT))
    return weights / weights.mean(), mean


def _intervals(
    posterior: Posterior, measured: Measurements, shared: Floats, centre: Floats
) -> Intervals:
    """`shared` is the covariance of the files' noise with that of the whitened scores."""
    data = posterior.data
    slopes = measured.slopes - shared.T @ (posterior.whiten @ posterior.measurements.slopes)
    own_noise = np.maximum(measured.variances() - np.square(shared).sum(axis=0), measured.floor)
    reach = _DEVIATIONS_FOR_90_PERCENT * np.sqrt(
        posterior.gaussian.row_variances(slopes) + own_noise
    )
    limits = data.metric.lowest, data.metric.highest
    return Intervals(*(np.clip(data.shown(centre + side * reach), *limits) for side in (0, -1, 1)))
