"""Choosing a stacker, its members and its window of recent rows, from held-out predictions."""

from dataclasses import dataclass
from functools import cache
from typing import Literal

import numpy as np

from app.methods.arrays import Floats
from app.methods.ensembling.combiner import Combiner
from app.methods.ensembling.network import fit_network_stack
from app.methods.ensembling.stack import fit_stack
from app.methods.scoring.log_loss import row_losses
from app.methods.task import Task

Stacker = Literal["linear", "network", "both"]

_WINDOWS = (1.0, 0.5, 0.25)
_TRIAL_SHARE = 0.25
_FEWEST_ROWS = 100
_ROWS_FOR_A_NETWORK = 1000
_LEAST_GAIN = 1.0
"""In nats over all rows: what one more weight gains by chance alone (Akaike's criterion)."""


@dataclass(frozen=True)
class Stacked:
    kept: list[int]
    combiner: Combiner
    stacker: Stacker
    window: float
    """The share of the held-out rows, counted from the latest, that the stacker learnt from."""
    shares: Floats
    """The classes' shares among those rows."""
    tuning: list[dict[str, object]]

    def combine(self, members: Floats) -> Floats:
        return self.combiner.combine(members[self.kept])


@dataclass(frozen=True)
class Mean:
    combiners: list[Combiner]

    def combine(self, members: Floats) -> Floats:
        mean: Floats = np.mean([each.combine(members) for each in self.combiners], axis=0)
        return mean


def losses(targets: Floats, predictions: Floats, task: Task) -> Floats:
    """Each row's log loss, or for a value its squared error."""
    if task.is_regression:
        return np.square(predictions[:, 0] - targets)
    return row_losses(targets, predictions)


def linear_loss(members: Floats, targets: Floats, task: Task) -> float:
    if not len(members):
        return float(
            losses(targets, np.tile(task.baseline(targets), (len(targets), 1)), task).mean()
        )
    return float(losses(targets, fit_stack(members, targets, task).combine(members), task).mean())


def contributions(members: Floats, targets: Floats, task: Task) -> Floats:
    """How much higher the linear stacker's loss is without each member."""
    without = [linear_loss(np.delete(members, at, 0), targets, task) for at in range(len(members))]
    whole = linear_loss(members, targets, task)
    return np.array([each - whole for each in without])


def useful_members(members: Floats, targets: Floats, task: Task) -> list[int]:
    """Drop the member that contributes least, until each that is left earns its place."""
    kept = np.flatnonzero(fit_stack(members, targets, task).weights > 0).tolist() or [0]
    unit = 2 * linear_loss(members, targets, task) if task.is_regression else 1
    while len(kept) > 1:
        gains = contributions(members[kept], targets, task)
        if gains.min() * len(targets) > _LEAST_GAIN * unit:
            break
        del kept[gains.argmin()]
    return kept


@dataclass(frozen=True)
class Stacking:
    stacker: Stacker | Literal["auto"]
    hidden_units: int
    stochastic_units: bool
    prune: bool
    in_time_order: bool
    seed: int

    def fit(self, members: Floats, targets: Floats, task: Task) -> Stacked:
        """The rows come earliest first, or else shuffled."""
        kept = useful_members(members, targets, task) if self.prune else list(range(len(members)))
        members, tuning = members[kept], list[dict[str, object]]()
        edge = round((1 - _TRIAL_SHARE) * len(targets))

        @cache
        def fitted(stacker: Stacker, window: float, end: int) -> Combiner:
            rows = slice(round((1 - window) * end), end)
            if stacker == "both":
                return Mean([fitted("linear", window, end), fitted("network", window, end)])
            if stacker == "linear":
                return fit_stack(members[:, rows], targets[rows], task)
            return fit_network_stack(
                members[:, rows],
                targets[rows],
                units=self.hidden_units,
                stochastic=self.stochastic_units,
                seed=self.seed,
            )

        @cache
        def trial(stacker: Stacker, window: float) -> Floats:
            predictions = fitted(stacker, window, edge).combine(members[:, edge:])
            found = losses(targets[edge:], predictions, task)
            tuning.append({"stacker": stacker, "window": window, "loss": float(found.mean())})
            return found

        stackers = self._stackers(len(targets), task)
        stacker, window = stackers[0], _WINDOWS[0]
        if self.in_time_order and (
            windows := [each for each in _WINDOWS if each * edge >= _FEWEST_ROWS]
        ):
            window = windows[_clear_winner([trial(stacker, each) for each in windows])]
        if len(stackers) > 1:
            stacker = stackers[_clear_winner([trial(each, window) for each in stackers])]
        shares = task.baseline(targets[round((1 - window) * len(targets)) :])
        return Stacked(kept, fitted(stacker, window, len(targets)), stacker, window, shares, tuning)

    def _stackers(self, rows: int, task: Task) -> list[Stacker]:
        """The favourite first."""
        if self.stacker != "auto":
            return [self.stacker]
        if task.is_regression or rows < _ROWS_FOR_A_NETWORK:
            return ["linear"]
        return ["both", "linear", "network"]


def _clear_winner(trials: list[Floats]) -> int:
    """The first, unless another beats it by more than the standard error of their difference."""
    gains = np.array(trials[0]) - np.array(trials)
    return int((gains.mean(axis=1) - gains.std(axis=1) / np.sqrt(gains.shape[1])).argmax())
