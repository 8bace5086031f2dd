"""Forecasts under a metric whose scores cannot be read as measurements of the targets.

A file's validation score, its public score and its private one are then three noisy looks at one
true score. The out-of-fold predictions show how that noise is shared between files.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy.special import softmax

from app.methods.arrays import Floats, Mask
from app.methods.inference.intervals import Forecasts, ScoreDistribution
from app.methods.scoring.metric import Metric

# How far test rows may differ from validation, as shares of the loss, each with its prior chance:
# for all files alike, and for each by itself, as when its validation leaks.
_COMMON = {0.02: 0.8, 0.1: 0.15, 0.5: 0.05}
_COMMON_WHEN_LATER = {0.02: 0.1, 0.1: 0.4, 0.5: 0.45, 3: 0.05}
_OWN = {0.005: 0.6, 0.02: 0.3, 0.1: 0.08, 0.5: 0.02}
_ALIKE = 0.7
"""The share of its noise that a file with no validation is taken to share with the rest."""


@dataclass(frozen=True)
class Looks:
    """What is known of one file. It has a validation score, a public one, or both."""

    validation: float | None
    influences: Floats | None
    """Values whose products with another file's are the covariance of their scores on one row."""
    public: tuple[float, float] | None
    """The centre and the width of what the board showed."""


def forecast_from_validation(
    metric: Metric,
    files: Sequence[Looks],
    rows: tuple[float, float, float],
    *,
    is_later: bool,
) -> Forecasts:
    """`rows` counts those of validation, the public ones and the private ones."""
    validation_rows, public_rows, private_rows = rows
    has_validation = np.array([each.validation is not None for each in files])
    scored = np.flatnonzero([each.public is not None for each in files])
    seen, widths = np.reshape([each.public for each in files if each.public], (-1, 2)).T
    prior = np.array([each.validation or 0.0 for each in files])
    prior[scored] = np.where(has_validation[scored], prior[scored], seen)
    best = metric.highest if metric.higher_is_better else metric.lowest
    losses = np.abs(prior - best) if np.isfinite(best) else np.abs(prior)
    # A leak makes a validation loss tiny, and must not make the doubt about it tiny too.
    losses[scored] = np.maximum(losses[scored], np.abs(seen - (best if np.isfinite(best) else 0)))
    losses = np.maximum(losses, np.median(losses) / 2)
    row = _row_covariance(files, has_validation, losses)

    noise = row[np.ix_(scored, scored)] / public_rows + np.diag(widths**2 / 12 + 1e-300)
    heights, means, covariances = [], [], []
    for (common, chance), (own, own_chance) in product(
        (_COMMON_WHEN_LATER if is_later else _COMMON).items(), _OWN.items()
    ):
        apart = np.where(has_validation, max(own, common / 4 * is_later), 1) * losses
        truth = row / validation_rows + np.outer(losses, losses) * common**2 + np.diag(apart**2)
        total, excess = truth[np.ix_(scored, scored)] + noise, seen - prior[scored]
        gain = np.linalg.solve(total, truth[scored]).T
        misfit = excess @ np.linalg.solve(total, excess) + np.linalg.slogdet(total)[1]
        heights.append(np.log(chance * own_chance) - misfit / 2)
        means.append(prior + gain @ excess)
        covariances.append(truth - gain @ truth[scored])
    chances = softmax(heights)
    mean = chances @ means
    # The rare large shifts would set the variance, though they lie outside a 90% interval.
    usual = np.where(chances > 0.06, chances, 0) if chances.max() > 0.06 else chances
    usual /= usual.sum()
    apart = np.array(means) - mean
    covariance = np.tensordot(usual, covariances, 1) + (apart.T * usual) @ apart
    is_long_tailed = metric.task_type == "regression" and not metric.higher_is_better
    public, private = (
        ScoreDistribution(
            metric, mean, covariance + row / max(count, 1), np.positive, is_long_tailed
        )
        for count in (public_rows, private_rows)
    )
    return Forecasts(public, private)


def _row_covariance(files: Sequence[Looks], has_validation: Mask, losses: Floats) -> Floats:
    known = np.array([each.influences for each in files if each.influences is not None])
    usual = known.mean(axis=0)
    size = np.sqrt(np.square(known).sum(axis=1).mean())
    influences = np.tile(
        np.sqrt(_ALIKE) * size * usual / (np.linalg.norm(usual) + 1e-300), (len(files), 1)
    )
    influences[has_validation] = known
    own = np.where(has_validation, 1e-3 * np.square(influences).sum(axis=1), (1 - _ALIKE) * size**2)
    return np.asarray(influences @ influences.T + np.diag(own + (1e-6 * losses) ** 2))
