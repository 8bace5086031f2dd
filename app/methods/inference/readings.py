"""A file's score as a measurement of the hidden targets.

To first order, each metric is a mean over the scored rows of something that depends on the row's
target alone: its influence. All files share those rows, so their noise is correlated.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields
from typing import Any, ClassVar, Self

import numpy as np

from app.methods.arrays import Floats, Singles
from app.methods.decisions import DecisionRule
from app.methods.inference.beliefs import Belief
from app.methods.task import Task


@dataclass(frozen=True)
class Expansion:
    """Some files' scores about a belief. Each field has a row for each file."""

    expected: Floats
    slopes: Singles
    """Of each row's influence, by each output's signal."""
    labels: Singles
    """The loadings of the rows' influences on independent variables of variance 1."""
    luck: Singles
    """Each row's expected influence, less their mean."""
    drift: Floats
    """The slope by each target's unexplained variance."""
    common: Floats
    """For each target, the deviation of a row's part that all files share."""
    floor: Floats
    """The deviation that the first order leaves out, times the number of scored rows."""

    def combined(self, own: Floats, other: Floats, expected: Floats) -> Expansion:
        """Expand a function of each file's score and the last file's, from its two slopes."""

        def part(values: Any) -> Any:
            first, second = (each.astype(values.dtype)[:, None] for each in (own, other))
            return first * values[:-1] + second * values[-1]

        return Expansion(expected, *(part(getattr(self, each.name)) for each in fields(self)[1:]))

    @classmethod
    def summed(cls, targets: Sequence[Self], weights: Floats, expected: Floats) -> Expansion:
        """Expand a function of several targets' scores, from its slopes (targets by files)."""
        parts: dict[str, Any] = {}
        for field in fields(cls)[1:]:
            values = [getattr(each, field.name) for each in targets]
            values = [
                each * weight.astype(each.dtype)[:, None]
                for each, weight in zip(values, weights, strict=True)
            ]
            parts[field.name] = sum(values) if field.name == "luck" else np.hstack(values)
        return Expansion(expected, **parts)


class Reading[BeliefT: Belief](ABC):
    """Some files' predictions of one target, ready to be expanded about any belief.

    Values are standardised. Classes are as the metric takes them.
    """

    step: ClassVar[float] = 0.4
    """How far a probe is nudged, in deviations of the noise, if the board shows enough decimals."""
    power: ClassVar[int] = 0
    """The measure grows with this power of the target's scale."""
    error_power: ClassVar[int] = 0
    """If it is not zero, this root of the measure is a distance between file and targets."""

    @abstractmethod
    def __init__(self, task: Task, files: Iterable[Floats], count: int, rows: int) -> None: ...

    @abstractmethod
    def expand(self, belief: BeliefT) -> Expansion: ...

    @classmethod
    def rule(cls, task: Task, belief: BeliefT) -> DecisionRule:
        """Choose the decision rule that is expected to score best."""
        return task.metric.usual_rule

    @classmethod
    @abstractmethod
    def file(cls, task: Task, belief: BeliefT, rule: DecisionRule, nudge: Floats | float) -> Floats:
        """The best file under the belief, moved by `nudge` deviations of the noise."""


def stacked(files: Iterable[Floats], *shape: int) -> Singles:
    stack = np.empty(shape, dtype=np.float32)
    for index, file in enumerate(files):
        stack[index] = file
    return stack


def centre(luck: Singles) -> Floats:
    """Take each file's mean out of its rows, in place, and give the means."""
    expected: Floats = luck.mean(axis=1, dtype=np.float64)
    luck -= expected.astype(np.float32)[:, None]
    return expected
