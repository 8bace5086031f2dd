"""A competition's targets, and the scales on which the inference sees them and their scores."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise, tee
from typing import Any

import numpy as np

from app.methods.arrays import Floats, Integers, Mask
from app.methods.decisions import DecisionRule
from app.methods.inference.beliefs import Belief
from app.methods.inference.board import Pool
from app.methods.inference.class_readings import AucReading, LabelReading, ProbabilityReading
from app.methods.inference.readings import Expansion, Reading
from app.methods.inference.value_readings import (
    QuantileErrorReading,
    RelativeErrorReading,
    SquaredErrorReading,
)
from app.methods.scoring.evaluation import Evaluation
from app.methods.scoring.metric import Measure, Metric
from app.methods.task import Task
from app.methods.transforms import TargetTransform

READINGS: dict[Measure, type[Reading[Any]]] = {
    "auc": AucReading,
    "log_loss": ProbabilityReading,
    "brier": ProbabilityReading,
    "confusion": LabelReading,
    "squared_error": SquaredErrorReading,
    "squared_log_error": SquaredErrorReading,
    "relative_error": RelativeErrorReading,
    "quantile_error": QuantileErrorReading,
}
_SLOPE_STEP = 1e-6


@dataclass(frozen=True)
class Target:
    """Values are transformed as the metric asks, and then standardised."""

    task: Task
    train: Floats

    @cached_property
    def transform(self) -> TargetTransform | None:
        surrogate = self.task.metric.surrogate(self.train, self.task.classes)
        return surrogate.transform if surrogate else None

    @cached_property
    def _moments(self) -> tuple[float, float]:
        if not self.task.is_regression:
            return 0.0, 1.0
        values = self.transform.of_targets(self.train) if self.transform else self.train
        return float(values.mean()), float(values.std()) or 1.0

    @property
    def centre(self) -> float:
        return self._moments[0]

    @property
    def scale(self) -> float:
        return self._moments[1]

    @property
    def outputs(self) -> int:
        """How many signals it has."""
        return self.task.classes if self.task.classes > 2 else 1

    def standardised(self, values: Floats) -> Floats:
        if not self.task.is_regression:
            return values
        return (
            (self.transform.of_targets(values) if self.transform else values) - self.centre
        ) / self.scale

    def restored(self, standardised: Floats) -> Floats:
        if not self.task.is_regression:
            return standardised
        values = self.centre + self.scale * standardised
        return self.transform.invert(values) if self.transform else values


@dataclass(frozen=True)
class Targets:
    """A file is what the board scores: a number a row for each target, or a probability a class."""

    each: Sequence[Target]

    @property
    def metric(self) -> Metric:
        return self.each[0].task.metric

    @property
    def measure(self) -> Measure:
        assert self.metric.evidence is not None
        return self.metric.evidence.measure

    @property
    def reading_type(self) -> type[Reading[Any]]:
        return READINGS[self.measure]

    @cached_property
    def slices(self) -> list[slice]:
        """Where each target is among the outputs of a signal."""
        edges = accumulate((each.outputs for each in self.each), initial=0)
        return [slice(start, end) for start, end in pairwise(edges)]

    @property
    def outputs(self) -> int:
        return sum(each.outputs for each in self.each)

    @property
    def is_long_tailed(self) -> bool:
        """Whether what is measured is a mean of errors that have no bound."""
        return bool(self.reading_type.error_power) and (
            len(self.each) == 1 or not self.metric.higher_is_better
        )

    @cached_property
    def perfect(self) -> float:
        """What a file that is exactly right would measure."""
        best = self.metric.highest if self.metric.higher_is_better else self.metric.lowest
        return float(self.measured(np.array([best]))[0])

    def split(self, file: Floats) -> list[Floats]:
        return [file] if len(self.each) == 1 else list(file.T)

    def readings(self, files: Iterable[Floats], count: int, pool: Pool) -> list[Reading[Any]]:
        parts = tee((self.split(file[pool.rows]) for file in files), len(self.each))
        return [
            self.reading_type(
                target.task, (target.standardised(each[at]) for each in own), count, pool.size
            )
            for at, (target, own) in enumerate(zip(self.each, parts, strict=True))
        ]

    def expand(self, readings: Sequence[Reading[Any]], beliefs: Sequence[Belief]) -> Expansion:
        """Several targets' scores are averaged as the board shows them, roots and all."""
        parts = [each.expand(belief) for each, belief in zip(readings, beliefs, strict=True)]
        if len(parts) == 1:
            return parts[0]
        scores, moved = (
            np.array(
                [
                    self._shown_by(target, part.expected + step) / (self._unit * len(parts))
                    for target, part in zip(self.each, parts, strict=True)
                ]
            )
            for step in (0, _SLOPE_STEP)
        )
        return Expansion.summed(parts, (moved - scores) / _SLOPE_STEP, scores.sum(axis=0))

    def rules(self, beliefs: Sequence[Belief]) -> list[DecisionRule]:
        return [
            self.reading_type.rule(target.task, belief)
            for target, belief in zip(self.each, beliefs, strict=True)
        ]

    def file(
        self, beliefs: Sequence[Belief], rules: Sequence[DecisionRule], nudge: Floats | None = None
    ) -> Floats:
        """Make the best file, moved by `nudge` (outputs by rows) deviations of the noise."""
        parts = [
            target.restored(
                self.reading_type.file(
                    target.task, belief, rule, 0 if nudge is None else nudge[own]
                )
            )
            for target, belief, rule, own in zip(
                self.each, beliefs, rules, self.slices, strict=True
            )
        ]
        return parts[0] if len(parts) == 1 else np.column_stack(parts)

    def file_of(self, outputs: Sequence[Floats]) -> Floats:
        """Make the file of a model's outputs for each target, by the usual rule."""
        parts = [self.metric.usual_rule.decide(each) for each in outputs]
        parts = [each[:, 1] if each.shape[1:] == (2,) else each for each in parts]
        return parts[0] if len(parts) == 1 else np.column_stack(parts)

    def validated(self, file: Floats, rows: Integers | Mask) -> float:
        """Measure a file for some training rows. It is NaN if the metric is undefined on them."""
        truths = [each.train[rows] for each in self.each]
        evaluation = Evaluation(self.metric, list(zip(truths, self.split(file), strict=True)))
        score = evaluation.score() if evaluation.is_defined else np.nan
        return float(self.measured(np.array([score]))[0])

    def measured(self, scores: Floats) -> Floats:
        """Convert scores from the board's scale to the readings'."""
        assert self.metric.evidence is not None
        if len(self.each) > 1:
            return scores / self._unit
        unit = self.each[0].scale ** self.reading_type.power
        return np.asarray(self.metric.evidence.to_measure(scores) / unit)

    def shown(self, measured: Floats) -> Floats:
        if len(self.each) > 1:
            return measured * self._unit
        return self._shown_by(self.each[0], measured)

    def rounding_variance(self, scores: Floats, widths: Floats | float) -> Floats:
        return (
            np.square(self.measured(scores + widths / 2) - self.measured(scores - widths / 2)) / 12
        )

    def _shown_by(self, target: Target, measured: Floats) -> Floats:
        assert self.metric.evidence is not None
        unit = target.scale**self.reading_type.power
        return np.asarray(self.metric.evidence.from_measure(measured * unit))

    @cached_property
    def _unit(self) -> float:
        spans = [np.ptp(self._shown_by(each, np.array([0.0, 1.0]))) for each in self.each]
        return float(np.mean(spans))
