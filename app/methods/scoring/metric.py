"""What a metric declares. Everything else in the service asks it, and knows none by name."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, Self

import numpy as np

from app.methods import decisions
from app.methods.arrays import Floats
from app.methods.decisions import DecisionRule
from app.methods.options import Options
from app.methods.transforms import TargetTransform

TaskTypeName = Literal[
    "regression", "scores", "probabilities", "labels", "ordinal", "ranked_labels"
]
Measure = Literal[
    "auc",
    "log_loss",
    "brier",
    "confusion",
    "squared_error",
    "squared_log_error",
    "relative_error",
    "quantile_error",
]
Weights = Floats | None

_JACKKNIFE_GROUPS = 40
_ROWS_TO_FIT_A_RULE = 100_000


@dataclass(frozen=True)
class Domain:
    """The numbers that a metric is defined for, as targets or as predictions."""

    excludes: Callable[[Floats], Any]
    reason: str
    """It follows the value in a message, as in "'-3' is negative, which RMSLE cannot take"."""


@dataclass(frozen=True)
class ScoreMeasure:
    """How a public score is read as a measurement of the hidden targets."""

    measure: Measure
    to_measure: Callable[[Any], Any] = np.positive
    from_measure: Callable[[Any], Any] = np.positive


@dataclass(frozen=True)
class Surrogate:
    """A transform of the target, and the metric that a learner should aim at on that scale."""

    transform: TargetTransform
    metric: Metric


class Metric(ABC):
    """A way to score predictions of one target. With several, the service takes their mean.

    A subclass sets `name`, `title`, `task_type` and `higher_is_better`, and writes `score`. The
    rest have defaults that are right for any metric, and may be overridden to aim models better.
    Instances are pickled, so the class must be importable.
    """

    name: ClassVar[str]
    title: ClassVar[str]
    options_model: ClassVar[type[Options]] = Options
    """It checks `metric_options`, which are then in `self.options`."""

    task_type: TaskTypeName
    higher_is_better: bool
    lowest: float = 0
    highest: float = math.inf
    """The range of scores. A reported score outside it is refused."""

    is_computable: bool = True
    """False if scores can only be recorded."""
    needs_two_classes: bool = False
    """Whether it takes exactly two classes, of which one is the positive one."""
    needs_variation: bool = False
    """Whether it is undefined on rows that all have the same target."""
    valid_targets: Domain | None = None
    valid_predictions: Domain | None = None

    quantile: float | None = None
    """For values: the quantile that scores best, if the mean does not. Learners fit its loss."""
    evidence: ScoreMeasure | None = None
    """With it, the metric can be probed and its scores blended."""

    def __init__(self, options: Mapping[str, object] | None = None) -> None:
        self.options: Any = self.options_model.model_validate(options or {})

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and vars(other) == vars(self)

    def __hash__(self) -> int:
        return hash(self.name)

    @abstractmethod
    def score(self, truth: Floats, predictions: Floats, weights: Weights = None) -> float:
        """Score the rows. The result is finite, and does not depend on their order.

        A row of weight 2 counts as two rows. Weights are not negative, and not all zero. A class
        is given by its index, and of two classes the positive one is 1. By task type:

        - `regression`: both arrays are values.
        - `scores`: classes, and any finite numbers that are higher for the positive class.
        - `probabilities`: classes, and the positive one's probability or else a column for each
          class. Rows need not sum to 1.
        - `labels` and `ordinal`: both are classes. Either may have some that the other lacks.
        - `ranked_labels`: rows of classes, filled up with -1. The truth may be one class a row.
        """

    def pseudo_values(self, truth: Floats, predictions: Floats, weights: Weights = None) -> Floats:
        """Give values whose mean varies from sample to sample as the score does.

        The Ladder takes its standard error from them. These are a grouped jackknife's, which
        costs 40 scores; a metric that knows each row's influence can give those instead.
        """
        count = min(_JACKKNIFE_GROUPS, len(truth))
        groups = np.random.default_rng(0).permutation(len(truth)) % count
        scores = []
        for kept in (groups != group for group in range(count)):
            kept_weights = None if weights is None else weights[kept]
            if self.can_score(truth[kept], kept_weights):
                scores.append(self.score(truth[kept], predictions[kept], kept_weights))
            else:
                scores.append(self.score(truth, predictions, weights))
        return np.asarray((1 - count) * np.array(scores))

    def surrogate(self, targets: Floats, classes: int) -> Surrogate | None:
        """Choose the scale to learn on. It must not be fitted, as it is shared by all folds."""
        return None

    @property
    def usual_rule(self) -> DecisionRule:
        """The decision rule for outputs that come with no targets to fit one to."""
        if self.task_type == "probabilities":
            return decisions.Probabilities()
        if self.task_type in ("labels", "ordinal"):
            return decisions.MostLikely()
        return decisions.Values()

    def fit_rule(self, outputs: Floats, targets: Floats, merit: decisions.Merit) -> DecisionRule:
        """Fit the decision rule to held-out outputs. `merit` scores a rule on those rows."""
        if self.task_type == "labels":
            return decisions.fit_class_rule(outputs, merit)
        if self.task_type == "ordinal":
            return decisions.fit_cut_points(outputs, targets, merit)
        if self.quantile is not None and isinstance(usual := self.usual_rule, decisions.Values):
            return decisions.fit_line(outputs, targets, merit, usual)
        return self.usual_rule

    def best_rule(self, outputs: Floats, targets: Floats, weights: Weights) -> DecisionRule:
        """Call `fit_rule`, with no more rows than it needs."""
        some = slice(None, None, len(targets) // _ROWS_TO_FIT_A_RULE + 1)
        outputs, targets, weights = (
            outputs[some],
            targets[some],
            None if weights is None else weights[some],
        )
        if not self.can_score(targets, weights):
            return self.usual_rule
        return self.fit_rule(
            outputs,
            targets,
            lambda rule: self.sign * self.score(targets, rule.decide(outputs), weights),
        )

    def for_sample(self, columns: int, *, has_words: bool) -> Self:
        """Adapt to a sample submission that has so many columns for each target."""
        return self

    def can_score(self, truth: Floats, weights: Weights = None) -> bool:
        counted = truth if weights is None else truth[weights > 0]
        return bool(len(counted) and (not self.needs_variation or np.ptp(counted)))

    @property
    def range_in_words(self) -> str:
        if math.isinf(self.lowest) == math.isinf(self.highest):
            return f"from {self.lowest:g} to {self.highest:g}"
        return (
            f"{self.lowest:g} or more" if math.isinf(self.highest) else f"{self.highest:g} or less"
        )

    def can_produce(self, score: float) -> bool:
        return math.isfinite(score) and self.lowest <= score <= self.highest

    @property
    def sign(self) -> int:
        """Multiply a score by this, and more is better."""
        return 1 if self.higher_is_better else -1


class MeanMetric(Metric):
    """A metric that is the weighted mean of one number for each row."""

    @abstractmethod
    def row_scores(self, truth: Floats, predictions: Floats) -> Floats:
        """Give each row's number, from arrays as `score` takes them."""

    def score(self, truth: Floats, predictions: Floats, weights: Weights = None) -> float:
        return mean(self.row_scores(truth, predictions), weights)

    def pseudo_values(self, truth: Floats, predictions: Floats, weights: Weights = None) -> Floats:
        rows = self.row_scores(truth, predictions)
        return rows if weights is None else (rows - mean(rows, weights)) * weights / weights.mean()


class RootMeanMetric(MeanMetric):
    """A metric that is the square root of such a mean."""

    def score(self, truth: Floats, predictions: Floats, weights: Weights = None) -> float:
        return math.sqrt(super().score(truth, predictions, weights))

    def pseudo_values(self, truth: Floats, predictions: Floats, weights: Weights = None) -> Floats:
        """The mean's, times the square root's slope there (the delta method)."""
        slope = 2 * self.score(truth, predictions, weights) or 1
        return super().pseudo_values(truth, predictions, weights) / slope


def mean(values: Floats, weights: Weights) -> float:
    return float(values.mean() if weights is None else (values * weights).sum() / weights.sum())
