"""The checks that every registered metric must pass, and then those of single metrics."""

import math
import pickle
from decimal import ROUND_DOWN, ROUND_HALF_UP, Decimal

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from sklearn import metrics as reference

from app.methods.scoring.display import shown_score
from app.methods.scoring.registry import METRICS
from tests.references import COMPUTED, draw_predictions, draw_truth, reference_of, usual_classes

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning:sklearn")

CASES = [(name, {}, None) for name in COMPUTED] + [
    *((name, {}, 2) for name in ("log_loss", "brier", "mcc", "kappa", "f1_macro")),
    *((name, {"beta": 2}, None) for name in ("f1", "f1_macro", "f1_micro")),
    *(("map_at_k", {"k": k}, None) for k in (1, 12)),
    ("pinball", {"quantile": 0.9}, None),
]


@pytest.fixture(params=CASES, ids=str)
def case(request):
    """A metric with samples of rows. The small ones lack classes, and all have ties."""
    name, options, classes = request.param
    metric, random, samples = METRICS[name](options), np.random.default_rng(0), []
    classes = classes or usual_classes(metric)
    for size in (3, 4, 5, 6, 8, 12, 20, 300):
        truth = draw_truth(classes, size, random)
        if metric.can_score(truth):
            skill = 0.3 if size < 8 else 2
            samples.append((truth, draw_predictions(metric, truth, classes, random, skill)))
    assert len(samples) > 4
    return metric, samples


def test_a_score_is_the_references_in_any_order(case):
    metric, samples = case
    for truth, predictions in samples:
        expected = reference_of(metric)(truth, predictions)
        for order in (slice(None), np.random.default_rng(0).permutation(len(truth))):
            assert metric.score(truth[order], predictions[order]) == pytest.approx(expected, 1e-10)


def test_a_weight_counts_as_that_many_rows_in_any_unit(case):
    metric, samples = case
    for truth, predictions in samples:
        counts = np.random.default_rng(1).integers(4, size=len(truth))
        if metric.can_score(truth, counts * 1.0):
            expected = metric.score(truth.repeat(counts), predictions.repeat(counts, axis=0))
            for unit in (1.0, 0.1, 1e9):
                weighted = metric.score(truth, predictions, unit * counts)
                assert weighted == pytest.approx(expected, abs=1e-10)


def test_good_bad_and_constant_files_score_within_the_range(case):
    metric, samples = case
    for truth, predictions in samples:
        constants = (np.repeat(predictions[[at]], len(truth), axis=0) for at in (0, 1))
        for file in (predictions, predictions[::-1], *constants):
            for weights in (None, np.linspace(0.1, 1, len(truth))):
                assert metric.can_produce(metric.score(truth, file, weights))
    assert not metric.can_produce(math.nan)


def test_a_better_file_scores_better_and_nothing_is_changed(case):
    metric, samples = case
    truth, predictions = samples[-1]
    truth.flags.writeable = predictions.flags.writeable = False
    assert (
        metric.sign * (metric.score(truth, predictions) - metric.score(truth, predictions[::-1]))
        > 0
    )
    assert pickle.loads(pickle.dumps(metric)) == metric


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("name", COMPUTED)
def test_pseudo_values_give_the_spread_of_scores_between_samples(name, weighted):
    metric, random, scores, errors = METRICS[name](), np.random.default_rng(1), [], []
    for sample in range(150):
        truth = draw_truth(classes := usual_classes(metric), 600, random)
        predictions = draw_predictions(metric, truth, classes, random, 2)
        if not classes:  # Ten samples would not show how long a tail is.
            truth = random.uniform(1, 5, 600)
            predictions = truth * random.uniform(0.6, 1.4, 600)
        weights = random.exponential(size=600) if weighted else None
        scores.append(metric.score(truth, predictions, weights))
        if sample < 10:
            values = metric.pseudo_values(truth, predictions, weights)
            errors.append(values.var() / (len(values) - 1))
    assert math.sqrt(np.mean(errors)) == pytest.approx(np.std(scores), rel=0.35)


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


@pytest.mark.parametrize("name", ["rmse", "mae", "median_ae", "pinball", "smape"])
@given(pairs=rows(tied_or_any, tied_or_any))
def test_errors_of_zeros_and_negative_values(name, pairs):
    assume(not any(0 < abs(value) < 1e-300 for pair in pairs for value in pair))
    expected = reference_of(METRICS[name]())(*np.array(pairs).T)
    assert score(name, pairs) == pytest.approx(expected)


def test_map_at_k_with_several_true_labels_repeats_and_short_rows():
    truth = np.array([[0, 1, -1, -1], [2, 3, 4, 5], [1, -1, -1, -1]], dtype=float)
    predictions = np.array([[1, 1, 0], [5, 0, 2], [0, -1, -1]], dtype=float)
    expected = ((1 + 2 / 3) / 2 + (1 + 2 / 3) / 3 + 0) / 3
    assert METRICS["map_at_k"]().score(truth, predictions) == pytest.approx(expected)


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


@pytest.mark.parametrize("name", ["auc", "gini", "log_loss", "accuracy", "rmse", "mae"])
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
    ours = metric.pseudo_values(truth, predictions).std() / math.sqrt(size - 1)
    assert ours == pytest.approx(jackknife, rel=0.01)


@given(st.decimals(-1000, 1000, places=8), st.integers(0, 8))
def test_shown_scores_agree_with_decimal_arithmetic(exact, decimals):
    unit = Decimal(10) ** -decimals
    for rounding, mode in (("truncate", ROUND_DOWN), ("round", ROUND_HALF_UP)):
        assert shown_score(float(exact), decimals, rounding) == float(exact.quantize(unit, mode))


def test_rounding_error_does_not_cost_a_digit():
    assert shown_score(0.009, 5, "truncate") == 0.009
    assert shown_score(100.1 - 100, 5, "truncate") == 0.1
