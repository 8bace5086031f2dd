"""Reading the scores of metrics whose target is a class."""

from collections.abc import Iterable

import numpy as np

from app.methods.arrays import Floats, Integers, Singles
from app.methods.decisions import DecisionRule
from app.methods.inference.beliefs import BinaryBelief, ClassBelief, means
from app.methods.inference.readings import Expansion, Reading, centre, stacked
from app.methods.scoring.auc import centred_ranks
from app.methods.scoring.metric import MeanMetric
from app.methods.task import Task

_RANK_BINS = 2048
_RULE_ROWS = 5000
_CELL_STEP = 1e-6


def _expansion(
    belief: ClassBelief,
    if_first: Singles,
    levers: Singles,
    expected: Floats | None = None,
    floor: float = 0,
) -> Expansion:
    """A row's influence is `if_first` for the first class, and more by its lever for another."""
    luck, slopes, labels = belief.spread(levers)
    luck += if_first
    mean, column = centre(luck), np.ones((len(luck), 1))
    return Expansion(
        mean if expected is None else expected,
        slopes,
        labels,
        luck,
        belief.drift(levers)[:, None],
        0 * column,
        floor * column,
    )


class AucReading(Reading[BinaryBelief]):
    """`AUC - 1/2` is the covariance of rank and label, over the label's variance."""

    def __init__(self, task: Task, files: Iterable[Floats], count: int, rows: int) -> None:
        self._ranks = stacked(map(centred_ranks, files), count, rows)
        self._bins = ((self._ranks + 0.5) * (_RANK_BINS - 1)).astype(np.int16)

    def _share_below(self, index: int, weights: Floats) -> Singles:
        """Rows of nearly equal rank count as tied, which is several times quicker."""
        levels = self._bins[index].astype(np.intp)
        mass = np.bincount(levels, weights)
        upto = np.cumsum(mass)
        shares: Singles = ((upto - mass / 2) / upto[-1]).astype(np.float32).take(levels)
        return shares

    def expand(self, belief: BinaryBelief) -> Expansion:
        share = float(belief.mean.mean())
        spread = share * (1 - share)
        excess = means(self._ranks, belief.mean - share) / spread
        lever = self._ranks - (excess * (1 - 2 * share)).astype(np.float32)[:, None]
        lever /= spread
        if_negative = np.empty_like(lever)  # These are DeLong's values.
        for index in range(len(lever)):
            above = float(0.5 - excess[index]) - self._share_below(index, belief.mean)
            if_negative[index] = above / (1 - share)
        return _expansion(belief, if_negative, lever[:, None], 0.5 + excess, (12 * spread) ** -0.5)

    def under(self, weights: Floats, mean: Floats) -> Floats:
        """The scores if the rows had these weights and these mean labels."""
        positives, negatives = weights * mean, weights * (1 - mean)
        below = (self._share_below(index, negatives) for index in range(len(self._ranks)))
        scores: Floats = np.array([shares @ positives for shares in below]) / positives.sum()
        return scores

    @classmethod
    def file(
        cls, task: Task, belief: BinaryBelief, rule: DecisionRule, nudge: Floats | float
    ) -> Floats:
        return belief.scores(nudge)


class ProbabilityReading(Reading[ClassBelief]):
    """For a mean of the rows' own losses, such as log loss or the Brier score."""

    def __init__(self, task: Task, files: Iterable[Floats], count: int, rows: int) -> None:
        metric = task.metric
        assert isinstance(metric, MeanMetric)
        truths = [np.full(rows, float(each)) for each in range(task.classes)]
        losses = (np.array([metric.row_scores(truth, file) for truth in truths]) for file in files)
        self._losses = stacked(losses, count, task.classes, rows)
        self._losses[:, 1:] -= self._losses[:, :1]

    def expand(self, belief: ClassBelief) -> Expansion:
        return _expansion(belief, self._losses[:, 0], self._losses[:, 1:])

    @classmethod
    def file(
        cls, task: Task, belief: ClassBelief, rule: DecisionRule, nudge: Floats | float
    ) -> Floats:
        outputs = belief.outputs(nudge)
        return outputs[:, 1] if task.classes == 2 else outputs


class LabelReading(Reading[ClassBelief]):
    """For any function of the confusion matrix. A row's influence is its cell's slope."""

    step = 0.7

    def __init__(self, task: Task, files: Iterable[Floats], count: int, rows: int) -> None:
        self._task, self._labels = task, stacked(files, count, rows).astype(np.int16)

    def expand(self, belief: ClassBelief) -> Expansion:
        task, chances = self._task, belief.outputs()
        influences = np.empty((len(self._labels), task.classes, len(chances)), np.float32)
        expected = np.empty(len(self._labels))
        for index, labels in enumerate(self._labels.astype(np.int64)):
            cells = _confusion(chances, labels)
            expected[index] = _score(task, cells)
            moved = [_score(task, cells + step) for step in _CELL_STEP * np.eye(len(cells))]
            slopes = (np.array(moved) - expected[index]) / _CELL_STEP
            influences[index] = slopes.reshape(task.classes, -1)[:, labels]
        first = influences[:, :1]
        return _expansion(belief, first[:, 0], influences[:, 1:] - first, expected, 0.3)

    @classmethod
    def rule(cls, task: Task, belief: ClassBelief) -> DecisionRule:
        chances = belief.outputs()
        chances = chances[:: len(chances) // _RULE_ROWS + 1]

        def merit(rule: DecisionRule) -> float:
            cells = _confusion(chances, rule.decide(chances).astype(np.int64))
            return task.metric.sign * _score(task, cells)

        return task.metric.fit_rule(chances, chances.argmax(axis=1).astype(np.float64), merit)

    @classmethod
    def file(
        cls, task: Task, belief: ClassBelief, rule: DecisionRule, nudge: Floats | float
    ) -> Floats:
        return rule.decide(belief.outputs(nudge))


def _confusion(chances: Floats, labels: Integers) -> Floats:
    """The expected share of rows with each true class and each label, flattened."""
    counts = [np.bincount(labels, each, chances.shape[1]) for each in chances.T]
    return np.array(counts, dtype=np.float64).ravel() / len(labels)


def _score(task: Task, cells: Floats) -> float:
    truth, labels = np.divmod(np.arange(len(cells), dtype=np.float64), task.classes)
    return task.metric.score(truth, labels, cells)
