"""How a score is read as a measurement, against boards that are simulated and scored by others."""

import numpy as np
import pytest
from scipy import stats
from scipy.special import softmax

from app.methods.inference.beliefs import LogitBelief, SoftmaxBelief, ValueBelief
from app.methods.inference.board import Board, Pool
from app.methods.inference.targets import Target, Targets
from app.methods.scoring.registry import METRICS
from tests.boards import board_rules
from tests.references import REFERENCES

ROWS, PUBLIC_ROWS = 3000, 900
READ = [name for name, metric in METRICS.items() if metric.evidence]
CASES = [
    *((name, 2, 1) for name in READ),
    *((name, 3, 1) for name in ("log_loss", "brier", "accuracy", "f1_macro")),
    *((name, 2, 2) for name in ("auc", "rmse", "r2")),
]


class Hidden:
    """Targets that follow a known signal."""

    def __init__(self, metric, classes, count):
        self.metric, self.random = metric, np.random.default_rng(0)
        tasks = board_rules(metric, classes=classes, targets=count).tasks
        train = self.random.lognormal(3, 0.3, (count, 100)) * np.arange(1, count + 1)[:, None]
        self.targets = Targets(list(map(Target, tasks, train, strict=True)))
        self.task, self.shape = tasks[0], self.random.uniform(0.5, 1.5, ROWS)
        self.signal = self.random.normal(
            -0.3, 0.7 if self.task.is_regression else 1.3, (self.targets.outputs, ROWS)
        )

    def beliefs(self, signal):
        if self.task.is_regression:
            return [ValueBelief(own[None], 0.2, self.shape) for own in signal]
        return (
            [SoftmaxBelief(signal)]
            if self.task.classes > 2
            else [LogitBelief(own[None]) for own in signal]
        )

    def draw(self, signal, levels):
        if self.task.is_regression:
            deviations = np.sqrt(0.2) * self.shape / np.sqrt(np.mean(self.shape**2))
            values = signal + deviations * stats.norm.ppf(levels)
            return np.array(
                [each.restored(own) for each, own in zip(self.targets.each, values, strict=True)]
            )
        if self.task.classes > 2:
            return (levels > softmax(signal, axis=0).cumsum(axis=0)[:-1]).sum(axis=0)[None]
        return (levels < stats.logistic.cdf(signal)) * 1

    def measured(self, truth, files, rows, scorer):
        scores = [
            np.mean(
                [
                    scorer(own[rows], part[rows])
                    for own, part in zip(truth, self.targets.split(file), strict=True)
                ]
            )
            for file in files
        ]
        return self.targets.measured(np.array(scores))

    def levels(self):
        return self.random.random((len(self.targets.each), ROWS))


def expanded(hidden):
    """The best file, one nudged along a direction, and a poor one."""
    targets, beliefs = hidden.targets, hidden.beliefs(hidden.signal)
    direction, rules = hidden.random.normal(size=hidden.signal.shape), targets.rules(beliefs)
    files = [targets.file(beliefs, rules, step * direction) for step in (0, 0.5, -1.2)]
    return files, direction, targets.expand(targets.readings(files, 3, Pool.whole(ROWS)), beliefs)


@pytest.mark.parametrize(("metric", "classes", "count"), CASES)
def test_the_scores_mean_and_covariance_agree_with_simulated_boards(metric, classes, count):
    hidden = Hidden(metric, classes, count)
    (files, _, found), scores = expanded(hidden), []
    for _ in range(400):
        truth, rows = hidden.draw(hidden.signal, hidden.levels()), hidden.random.permutation(ROWS)
        scores.append(
            hidden.measured(truth * 1.0, files, rows[:PUBLIC_ROWS], hidden.task.metric.score)
        )
    public = Board.drawn(ROWS, PUBLIC_ROWS, ROWS).public
    noise = (found.labels @ found.labels.T / ROWS + found.common @ found.common.T) / PUBLIC_ROWS
    noise += public.shared_luck(public) * found.luck @ found.luck.T / ROWS
    np.testing.assert_allclose(found.expected, np.mean(scores, axis=0), rtol=0.012, atol=0.002)
    # Planning relies on differences between files, whose noise is far smaller.
    for weights in ([1, 0, 0], [0, 0, 1], [1, -1, 0], [1, 0, -1]):
        assert np.sqrt(weights @ noise @ weights) == pytest.approx(
            np.std(np.dot(scores, weights)), rel=0.15
        )


@pytest.mark.parametrize(
    ("metric", "classes", "count"), [each for each in CASES if each[0] != "pinball"]
)
def test_a_score_moves_with_the_signal_as_its_slopes_say(metric, classes, count):
    hidden = Hidden(metric, classes, count)
    (files, direction, found), changes = expanded(hidden), []
    step = (0.05 if hidden.task.is_regression else 0.3) * direction
    for levels in (hidden.levels() for _ in range(12)):
        up, down = (
            hidden.measured(
                hidden.draw(hidden.signal + side * step, levels),
                files[1:],
                slice(None),
                REFERENCES[metric],
            )
            for side in (1, -1)
        )
        changes.append((up - down) / 2)
    np.testing.assert_allclose(
        found.slopes[1:] @ step.ravel() / ROWS, np.mean(changes, axis=0), rtol=0.15
    )


@pytest.mark.parametrize("most", [1000, 300])
def test_the_luck_of_public_and_private_rows_is_that_of_drawing_without_replacement(most):
    random, board = np.random.default_rng(1), Board.drawn(1000, 200, most)
    errors = []
    for _ in range(4000):
        values = random.normal(size=1000)
        drawn, believed = random.permutation(values), values[board.public.pool.rows].mean()
        errors.append([drawn[:200].mean() - believed, drawn[200:].mean() - believed])
    parts = board.public, board.private
    expected = [[one.shared_luck(other) for other in parts] for one in parts]
    np.testing.assert_allclose(np.cov(np.transpose(errors)), expected, rtol=0.1, atol=5e-5)


def test_rows_that_tie_at_the_end_of_the_public_ones_are_shared_out():
    order = np.array([3.0, 1, 2, 2, 4, 2])
    board = Board.in_order(order, 2, 100)
    assert sorted(order[board.public.pool.rows]) == [1, 2]
    assert sorted(order[board.private.pool.rows]) == [2, 2, 3, 4]
    assert (board.beyond > 0).tolist() == (order > 2).tolist()
