"""The linear stacker. With a single member, it calibrates that member.

Values are added up with non-negative weights and a bias. So are the logarithms of probabilities,
which is a logistic regression on the members' log odds.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import log_softmax, softmax

from app.methods.arrays import Floats
from app.methods.task import Task

_LEAST_PROBABILITY = 1e-7
_PULL_ROWS = 1.0
"""Weights are drawn towards an even mean, and biases towards none, as if by this many rows."""
_LEAST_LONE_WEIGHT = 0.01


@dataclass(frozen=True)
class LinearStack:
    task: Task
    weights: Floats
    bias: Floats

    def combine(self, members: Floats) -> Floats:
        """Combine an array of members by rows by classes."""
        signal: Floats = np.tensordot(self.weights, _signals(members, self.task), 1) + self.bias
        return signal if self.task.is_regression else softmax(signal, axis=1)


def _signals(members: Floats, task: Task) -> Floats:
    return members if task.is_regression else np.log(np.maximum(members, _LEAST_PROBABILITY))


def fit_stack(
    members: Floats, targets: Floats, task: Task, row_weights: Floats | None = None
) -> LinearStack:
    from scipy.optimize import minimize

    count, signals, ideal = len(members), _signals(members, task), task.ideal(targets)
    centre, scale = (targets.mean(), targets.std() or 1) if task.is_regression else (0, 1)
    signals, ideal = (signals - centre) / scale, (ideal - centre) / scale
    even = np.r_[np.full(count, 1 / count), np.zeros(task.width)]
    # The pull is in units of the loss, which is small where the members are nearly right.
    miss = np.abs(signals.mean(axis=0) - ideal).mean() + 1e-9 if task.is_regression else 1

    counts = np.ones((len(targets), 1))
    if row_weights is not None and row_weights.any():
        counts = row_weights[:, None] / row_weights.mean()

    def loss(parameters: Floats) -> tuple[float, Floats]:
        signal = np.tensordot(parameters[:count], signals, 1) + parameters[count:]
        if not task.is_regression:
            logs = log_softmax(signal, axis=1)
            losses, slopes = -logs * ideal, np.exp(logs) - ideal
        elif (quantile := task.metric.quantile) is not None:
            # This is twice the pinball loss, with its corner rounded off.
            sizes, tilt = np.hypot(errors := (signal - ideal) / miss, 0.01), 1 - 2 * quantile
            losses, slopes = sizes + tilt * errors, (errors / sizes + tilt) / miss
        else:
            losses, slopes = np.square(errors := (signal - ideal) / miss) / 2, errors / miss
        total, slopes = (counts * losses).sum(), counts * slopes
        gradient = np.r_[np.tensordot(signals, slopes, 2), slopes.sum(axis=0)]
        pull = parameters - even
        total += _PULL_ROWS * pull @ pull / 2
        return total / len(targets), (gradient + _PULL_ROWS * pull) / len(targets)

    bounds = [(_LEAST_LONE_WEIGHT * (count == 1), np.inf)] * count + [
        (-np.inf, np.inf)
    ] * task.width
    found = minimize(loss, even, jac=True, method="L-BFGS-B", bounds=bounds).x
    weights = found[:count]
    return LinearStack(task, weights, scale * found[count:] + centre * (1 - weights.sum()))
