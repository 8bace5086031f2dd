"""Forecasts of any file's public and private score."""

import numpy as np
from scipy.special import expit, logit

from app.methods.arrays import Floats
from app.methods.inference.beliefs import BinaryBelief
from app.methods.inference.class_readings import AucReading
from app.methods.inference.data import Files
from app.methods.inference.intervals import Forecasts, ScoreDistribution
from app.methods.inference.measurements import Gauge, Measurements
from app.methods.inference.posterior import Posterior

_LARGEST_LOG_WEIGHT = 5


def forecast(posterior: Posterior, files: Files) -> Forecasts:
    model, known, whiten = posterior.model, posterior.measurements, posterior.whiten
    board, gauge = model.board, Gauge(model, files, model.board.public)
    public = gauge.measure(model)
    shared = whiten @ known.covariance(public)
    centre, left = public.expected, posterior.residuals
    if model.targets.measure == "auc" and len(model.targets.each) == 1:
        # To first order, a file fitted to the public rows would seem to gain without limit. So it
        # is scored exactly on rows reweighted to look like the public ones, and expanded there.
        centre, known_centre = _like_the_public_rows(posterior, gauge, posterior.gauge)
        left = left + known.expected - known_centre
    of_public = _distribution(
        posterior, centre + shared.T @ (whiten @ left), _covariance(posterior, public, shared)
    )

    if board.private.pool is not board.public.pool:
        gauge = Gauge(model, files, board.private)
    private = gauge.measure(model, part=board.private)
    shared = whiten @ known.covariance(private)
    centre = private.expected + shared.T @ (whiten @ posterior.residuals)
    bias, loadings = model.private_error(posterior, private)
    covariance = _covariance(posterior, private, shared) + loadings @ loadings.T
    return Forecasts(of_public, _distribution(posterior, centre + bias, covariance))


def private_scores(posterior: Posterior, files: Files) -> tuple[Floats, Floats]:
    """The mean and covariance of what files measure on the private rows, but for unseen drift."""
    measured = Gauge(posterior.model, files, posterior.model.board.private).measure(posterior.model)
    of_fit = measured.slopes @ posterior.gaussian.times(measured.slopes.T)
    return measured.expected, of_fit + measured.covariance(measured)


def _like_the_public_rows(posterior: Posterior, *gauges: Gauge) -> list[Floats]:
    """Score under the least tilt of the rows' weights and labels that explains the residuals."""
    known, part = posterior.measurements, posterior.measurements.part
    (belief,) = posterior.model.beliefs(part.pool)
    assert isinstance(belief, BinaryBelief)
    multipliers = (posterior.whiten.T @ (posterior.whiten @ posterior.residuals)).astype(np.float32)
    push = (
        np.sqrt(part.pool.size / part.scored)
        * (multipliers @ known.labels)
        / np.sqrt(belief.variance)
    )
    odds = logit(belief.mean)
    log_weights = np.logaddexp(0, odds + push) - np.logaddexp(0, odds) - push * belief.mean
    log_weights += np.sqrt(part.pool.size) * part.shared_luck(part) * (multipliers @ known.luck)
    weights = np.exp(np.clip(log_weights, -_LARGEST_LOG_WEIGHT, _LARGEST_LOG_WEIGHT))
    readings = [each for gauge in gauges for each in gauge.readings if isinstance(each, AucReading)]
    return [each.under(weights, expit(odds + push)) for each in readings]


def _covariance(posterior: Posterior, measured: Measurements, shared: Floats) -> Floats:
    """`shared` is the covariance of the files' noise with that of the whitened scores."""
    slopes = measured.slopes - shared.T @ (posterior.whiten @ posterior.measurements.slopes)
    own = measured.noise(0) - shared.T @ shared
    own[np.diag_indices_from(own)] = np.maximum(own.diagonal(), measured.floor)
    of_prior = slopes @ posterior.model.prior_error()
    return np.asarray(own + of_prior @ of_prior.T + slopes @ posterior.gaussian.times(slopes.T))


def _distribution(posterior: Posterior, centre: Floats, covariance: Floats) -> ScoreDistribution:
    targets = posterior.model.targets
    return ScoreDistribution(
        targets.metric, centre, covariance, targets.shown, targets.is_long_tailed
    )
