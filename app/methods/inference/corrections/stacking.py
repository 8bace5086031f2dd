"""What the training rows say of members: their weights, and the noise that is left."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.special import expit, softmax

from app.methods.arrays import Floats, Integers, Singles
from app.methods.inference.beliefs import Errors
from app.methods.inference.targets import Target, Targets
from app.methods.scoring.auc import centred_ranks

_WEIGHT_DEVIATION = 0.45
_STRETCH_DEVIATION, _LEVEL_DEVIATION = 0.3, 1.0
_MOST_LEVELS = 30
_STEPS = 12
_LONGEST_STEP = 2.0
_KINK = 0.1
_QUANTILES = 512
_FAR_APART, _NOISIEST = 5, 50


@dataclass(frozen=True)
class Stack:
    """A signal is `level + stretch * mean + weights @ members`. The weights sum to 1."""

    weights: Floats
    covariance: Floats
    stretch: float
    levels: Floats

    def signal(self, members: Singles) -> Floats:
        weights = self.weights + self.stretch / len(self.weights)
        return np.tensordot(weights.astype(np.float32), members, 1) + self.levels[:, None]


def fit_stack(
    targets: Targets, members: Singles, rows: Integers, power: float, *, calibrate: bool
) -> Stack:
    """Fit by Newton's method under a normal prior about equal weights.

    `members` are by outputs by these training `rows`, each of which counts `power` times.
    """
    count, outputs, _ = members.shape
    mean = members.mean(axis=0)
    levels = np.eye(outputs, dtype=np.float32)[: outputs * (calibrate and outputs <= _MOST_LEVELS)]
    columns = np.concatenate(
        [members - mean, mean[None][: int(calibrate)], levels[:, :, None] + 0 * mean]
    )
    deviations = np.r_[
        np.full(count, _WEIGHT_DEVIATION / max(count / 3, 1) ** 0.25),
        [_STRETCH_DEVIATION] * calibrate,
        [_LEVEL_DEVIATION] * len(levels),
    ]
    found = np.zeros(len(columns))
    for _ in range(_STEPS):
        signal = mean + np.tensordot(found.astype(np.float32), columns, 1)
        pull, stiffness = -found / deviations**2, np.diag(deviations**-2.0)
        for target, own in zip(targets.each, targets.slices, strict=True):
            gradient, root = _newton_terms(target, signal[own], columns[:, own], rows)
            root = root.reshape(len(root), -1).astype(np.float64)
            pull += power * np.tensordot(columns[:, own], gradient, 2)
            stiffness += power * root @ root.T
        step = np.linalg.solve(stiffness, pull)
        moved = np.sqrt(np.square(np.tensordot(step, columns, 1)).mean())
        is_classes = not targets.each[0].task.is_regression
        found += step / (max(moved / _LONGEST_STEP, 1) if is_classes else 1)
        if moved < 1e-3:
            break
    centring = np.eye(count) - 1 / count
    return Stack(
        centring @ found[:count] + 1 / count,
        centring @ np.linalg.inv(stiffness)[:count, :count] @ centring,
        float(found[count]) if calibrate else 0.0,
        found[-outputs:] if len(levels) else np.zeros(outputs),
    )


def _newton_terms(
    target: Target, signal: Singles, columns: Singles, rows: Integers
) -> tuple[Floats, Floats | Singles]:
    """The log likelihood's slope by the signal, and the columns times its curvature's root."""
    task, truth = target.task, target.standardised(target.train[rows])
    if task.classes > 2:
        chances = softmax(signal, axis=0)
        centred = columns - (columns * chances).sum(axis=1, keepdims=True)
        return task.ideal(truth).T - chances, centred * np.sqrt(chances)
    if task.classes:
        chances = expit(signal)
        return truth - chances, columns * np.sqrt(chances * (1 - chances))
    errors = truth - signal
    if (quantile := task.metric.quantile) is None:
        # Models differ most where their errors are largest, which makes those rows tell less.
        stakes = np.square(columns).sum(axis=0) + 1e-30
        noise = max(np.average(errors**2, weights=stakes), np.mean(errors**2), 1e-12)
        return errors / noise, columns / np.sqrt(noise)
    signs = quantile - (errors < 0)
    loss = max(float(np.mean(signs * errors)), 1e-6)
    weights = np.abs(signs) / np.maximum(np.abs(errors), _KINK * loss) / loss
    return weights * errors, columns * np.sqrt(weights)


@dataclass(frozen=True)
class Noise:
    """A value's errors about the stack, as validation shows them."""

    variance: float
    relative_deviation: float
    """That of `variance`, as an estimate."""
    errors: Errors
    shape: Floats
    """How noisy each test row is beside the others."""

    @classmethod
    def learn(cls, errors: Floats, validated: Sequence[Any], test: Sequence[Any]) -> Self:
        """Both sequences have a signal and the members' disagreement, which foretell the noise."""
        variance = max(float(np.square(errors).mean()), 1e-10)
        known, new = _ranked(validated), _ranked(test)
        sizes = np.log(np.abs(errors) + 0.2 * np.sqrt(variance))
        ridge = known.T @ known + np.eye(known.shape[1])
        slopes = np.linalg.solve(ridge, known.T @ (sizes - sizes.mean()))
        standard = errors / np.exp(known @ slopes) / np.sqrt(variance)
        standard /= np.sqrt(max(np.square(standard).mean(), 1e-10))
        # Where the members are far apart, some are far off, and any may be.
        apart = np.square(test[1])
        far = 2 * np.maximum(apart - _FAR_APART * apart.mean(), 0) / variance
        shape = np.sqrt(np.exp(2 * new @ slopes) + np.minimum(far, _NOISIEST))
        # With the shape, the kurtosis must account for all the spread of the squared errors.
        whole = max(np.mean(errors**4) / variance**2, 3)
        kurtosis = max(whole * np.mean(shape**2) ** 2 / np.mean(shape**4), 2)
        quantiles = np.quantile(standard, (np.arange(_QUANTILES) + 0.5) / _QUANTILES)
        relative = float(np.sqrt((whole - 1) / len(errors)))
        return cls(variance, relative, Errors(quantiles, float(kurtosis)), shape)


def _ranked(predictors: Sequence[Floats]) -> Floats:
    """Ranks, since fold models and final ones disagree by different amounts."""
    ranks = [2 * centred_ranks(each) for each in predictors]
    powers = np.column_stack([each**power for each in ranks for power in (1, 2, 3)])
    return np.asarray(powers - powers.mean(axis=0))
