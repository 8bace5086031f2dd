import math
from decimal import ROUND_DOWN, ROUND_HALF_UP, Decimal

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from sklearn import metrics as reference

from app.methods.scoring.display import shown_score
from app.methods.scoring.registry import METRICS

tied_or_any = st.one_of(st.sampled_from([0.0, -0.0, 0.5, 1.0]), st.floats(-1e6, 1e6))


def rows(truth, prediction):
    return st.lists(st.tuples(truth, prediction), min_size=2, max_size=40)


def score(name, pairs):
    truth, predictions = (np.array(side, dtype=float) for side in zip(*pairs, strict=True))
    return METRICS[name]().score(truth, predictions)


@given(rows(st.integers(0, 1), tied_or_any), st.randoms(use_true_random=False))
def test_auc_agrees_with_scikit_learn_in_any_order(pairs, random):
    assume(len({label for label, _ in pairs}) == 2)
    expected = reference.roc_auc_score(*zip(*pairs, strict=True))
    random.shuffle(pairs)
    assert score("auc", pairs) == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize(
    ("name", "expected"),
    [("rmse", reference.root_mean_squared_error), ("mae", reference.mean_absolute_error)],
)
@given(pairs=rows(tied_or_any, tied_or_any), random=st.randoms(use_true_random=False))
def test_errors_agree_with_scikit_learn_in_any_order(name, expected, pairs, random):
    wanted = expected(*zip(*pairs, strict=True))
    random.shuffle(pairs)
    assert score(name, pairs) == pytest.approx(wanted)


@given(rows(st.integers(0, 3), st.integers(0, 3)), st.randoms(use_true_random=False))
def test_accuracy_agrees_with_scikit_learn_in_any_order(pairs, random):
    expected = reference.accuracy_score(*zip(*pairs, strict=True))
    random.shuffle(pairs)
    assert score("accuracy", pairs) == pytest.approx(expected)


@given(rows(st.integers(0, 1), st.floats(1e-9, 1 - 1e-9)), st.randoms(use_true_random=False))
def test_binary_log_loss_agrees_with_scikit_learn_in_any_order(pairs, random):
    expected = reference.log_loss(*zip(*pairs, strict=True), labels=[0, 1])
    random.shuffle(pairs)
    assert score("log_loss", pairs) == pytest.approx(expected)


weights = st.lists(st.sampled_from([0.0, 1.0]) | st.floats(0, 50), min_size=3, max_size=3)


@given(rows(st.integers(0, 2), weights.filter(any)), st.randoms(use_true_random=False))
def test_multi_class_log_loss_rescales_and_clips_in_any_order(pairs, random):
    chances = [row[label] / math.fsum(row) for label, row in pairs]
    expected = -math.fsum(math.log(min(max(p, 1e-15), 1 - 1e-15)) for p in chances) / len(pairs)
    random.shuffle(pairs)
    assert score("log_loss", pairs) == pytest.approx(expected, abs=1e-12)


def test_log_loss_differs_from_scikit_learn_where_kaggle_does():
    assert score("log_loss", [(1, [0.2, 0.3])]) == pytest.approx(0.511, abs=5e-4)
    assert score("log_loss", [(1, 0.0)]) == pytest.approx(34.5388, abs=1e-4)


@pytest.mark.parametrize("name", METRICS)
def test_influence_gives_the_jackknife_standard_error(name):
    random, metric, size = np.random.default_rng(1), METRICS[name](), 300
    truth = random.integers(2, size=size).astype(float)
    predictions = np.clip(0.3 * truth + 0.7 * random.random(size), 0.05, 0.95).round(1)
    if name == "accuracy":
        predictions = predictions.round()
    without = [
        metric.score(np.delete(truth, row), np.delete(predictions, row)) for row in range(size)
    ]
    jackknife = np.std(without) * math.sqrt(size - 1)
    ours = metric.influence(truth, predictions).std() / math.sqrt(size - 1)
    assert ours == pytest.approx(jackknife, rel=0.01)


@given(st.decimals(0, 1000, places=8), st.integers(0, 8))
def test_shown_scores_agree_with_decimal_arithmetic(exact, decimals):
    unit = Decimal(10) ** -decimals
    for rounding, mode in (("truncate", ROUND_DOWN), ("round", ROUND_HALF_UP)):
        assert shown_score(float(exact), decimals, rounding) == float(exact.quantize(unit, mode))


def test_rounding_error_does_not_cost_a_digit():
    assert shown_score(0.009, 5, "truncate") == 0.009
    assert shown_score(100.1 - 100, 5, "truncate") == 0.1
