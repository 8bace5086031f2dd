"""Greedy ensemble selection (Caruana and others, 2004)."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from app.methods.arrays import Floats
from app.methods.task import Task

_PICKS = 20


@dataclass(frozen=True)
class WeightedMean:
    weights: Floats

    def combine(self, members: Floats) -> Floats:
        """Combine an array of members by rows by classes."""
        return np.tensordot(self.weights, members, 1)


def fit_greedy(
    members: Floats, targets: Floats, task: Task, weights: Floats | None = None
) -> WeightedMean:
    return select_greedily(members, lambda outputs: task.merit(targets, outputs, weights))


def select_greedily(members: Floats, merit: Callable[[Floats], float]) -> WeightedMean:
    """Add, again and again, the member that helps the mean most. Keep the best mean on the way."""
    picks, total, best = np.zeros(len(members)), np.zeros(members.shape[1:]), None
    for count in range(1, _PICKS + 1):
        merits = [merit((total + member) / count) for member in members]
        picks[np.argmax(merits)] += 1
        total += members[np.argmax(merits)]
        if best is None or max(merits) > best[0]:
            best = max(merits), picks / count
    assert best is not None
    return WeightedMean(best[1])
