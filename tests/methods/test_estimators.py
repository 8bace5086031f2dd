"""Estimators against scikit-learn, Vowpal Wabbit, finite differences and brute force."""

import itertools

import numpy as np
import polars as pl
import pytest
from scipy.sparse import csr_array
from scipy.special import softmax
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import ElasticNet, LogisticRegression
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.multiclass import OneVsRestClassifier

from app.methods.effort import unreported
from app.methods.ensembling.network import NetworkStack, fit_network_stack
from app.methods.ensembling.stacking import Stacking
from app.methods.estimators.belief_network import Network, Shape, fit_belief_network
from app.methods.estimators.boltzmann import Machine
from app.methods.estimators.elastic_net import FOR_KEEPING, FOR_TUNING, Problems, fit_elastic_nets
from app.methods.estimators.elimination import row_aucs
from app.methods.estimators.forest import ForestParameters, grow_forest
from app.methods.estimators.sparse_linear import fit_sparse_linear
from app.methods.estimators.wabbit import fit_wabbit, train_wabbit, wabbit_lines, with_constant
from app.methods.scoring.registry import METRICS
from app.methods.task import Task
from app.methods.validation.rows import Rows
from app.training.schemas.models import TRAINING

BINARY, THREE = Task(METRICS["auc"](), 2), Task(METRICS["log_loss"](), 3)


@pytest.fixture
def random():
    return np.random.default_rng(7)


def sparse_task(random, rows):
    targets = random.integers(3, size=rows)
    present = random.random((rows, 30)) < 0.1 + 0.4 * (np.arange(30) % 3 == targets[:, None])
    return csr_array(present.astype(np.float32)), targets * 1.0


@pytest.mark.parametrize("binary", [True, False])
@pytest.mark.parametrize(("precision", "error"), [(FOR_KEEPING, 1e-5), (FOR_TUNING, 0.02)])
def test_elastic_nets_agree_with_fits_to_copied_rows(random, binary, precision, error):
    matrix = (random.normal(size=(60, 8)) + random.normal(size=(60, 1))) * np.arange(1, 9) + 3
    signal = (matrix[:, 0] - matrix[:, 3] / 4 + random.normal(size=60)) / 2
    targets = (signal > signal.mean()) * 1.0 if binary else signal
    weights, subsets = random.poisson(1, (2, 60)), np.array([[True] * 8, [True, False] * 4])
    penalties = np.array([[0, 0.02], [0.5, 0.05], [1, 0.03]])
    problems = Problems.every(weights * 1.0, subsets, penalties)
    found = fit_elastic_nets(matrix, targets, problems, binary=binary, precision=precision)
    for ours, (counts, subset, (alpha, strength)) in zip(
        found, itertools.product(weights, subsets, penalties), strict=True
    ):
        rows, labels = matrix.repeat(counts, axis=0)[:, subset], targets.repeat(counts)
        settings = {"l1_ratio": alpha, "tol": 1e-10, "max_iter": 50_000}
        model = (
            LogisticRegression(alpha=len(rows) * strength, solver="saga", **settings)
            if binary
            else ElasticNet(strength, **settings | {"l1_ratio": alpha or 1e-9})
        )
        model.fit((rows - rows.mean(axis=0)) / rows.std(axis=0), labels)
        assert ours[:-1][subset] * rows.std(axis=0) == pytest.approx(model.coef_.ravel(), abs=error)
        assert ours[-1] + ours[:-1][subset] @ rows.mean(axis=0) == pytest.approx(
            np.ravel(model.intercept_)[0], abs=error
        )
        assert not ours[:-1][~subset].any()


def test_many_aucs_at_once_count_ties_as_half(random):
    signals, labels = random.integers(4, size=(6, 50)) * 1.0, random.integers(2, size=50)
    used = random.random((6, 50)) < 0.6
    expected = [
        roc_auc_score(labels[rows], each[rows]) for each, rows in zip(signals, used, strict=True)
    ]
    assert row_aucs(signals, used & (labels == 1), used & (labels == 0)) == pytest.approx(expected)


@pytest.mark.slow
@pytest.mark.parametrize(("sign", "ranking"), [(1, "positive"), (-1, "negative")])
def test_linear_recipes_learn_a_shared_sign(random, sign, ranking):
    matrix = random.random((3250, 200))
    signal = matrix @ (sign * random.random(200) * (random.random(200) < 0.5))
    labels, table = (signal > signal.mean()) * 1.0, pl.DataFrame(matrix)
    ridge = (
        LogisticRegression(alpha=0.1, max_iter=2000)
        .fit(matrix[:250], labels[:250])
        .decision_function(matrix[250:])
    )
    rfe, bayes = (
        TRAINING.read_options({"recipe": name}).learn(
            Rows(table[:250], labels[:250], BINARY), unreported
        )
        for name in ("rfe_elastic_net", "bayes_linear")
    )
    for fit in (rfe, bayes):
        assert (
            BINARY.score(labels[250:], fit.predict(table[250:]))
            > roc_auc_score(labels[250:], ridge) + 0.02
        )
    assert rfe.details["chosen"]["ranking"] == ranking
    assert bayes.details["chosen"]["positive_share"] == pytest.approx((sign + 1) / 2, abs=0.1)


@pytest.mark.parametrize(("task", "oversampling"), [(BINARY, 0), (BINARY, 8), (THREE, 0)])
def test_the_forest_agrees_with_scikit_learn_on_copied_rows(random, task, oversampling):
    matrix = random.normal(size=(900, 5)).astype(np.float32)
    cuts = [1.5] if task is BINARY else [-1, 1]
    labels = np.digitize(matrix[:, 0] + matrix[:, 1] + random.normal(0, 0.5, 900), cuts) * 1.0
    forest = grow_forest(
        matrix[:500], labels[:500], task, ForestParameters(150, 2, oversampling), 0
    )
    rows = np.r_[np.arange(500), np.tile(np.flatnonzero(labels[:500] == 1), oversampling)]
    peer = RandomForestClassifier(150, max_features=2, max_samples=500, random_state=0).fit(
        matrix[rows], labels[rows]
    )
    assert np.abs(forest.predict(matrix[500:]) - peer.predict_proba(matrix[500:])).mean() < 0.04
    assert forest.importances == pytest.approx(peer.feature_importances_, abs=0.03)


def test_linear_members_predict_as_their_libraries_do(random):
    present, targets = sparse_task(random, 200)
    peer = OneVsRestClassifier(LogisticRegression(alpha=0.5)).fit(present, targets)
    ours = fit_sparse_linear(present, targets, THREE, "logistic", 2).predict(present)
    assert ours == pytest.approx(peer.predict_proba(present), abs=0.01)

    model, wabbit = (
        fit_wabbit(present, targets, THREE, 0),
        train_wabbit(with_constant(present), targets, 3, 0),
    )
    scores = [wabbit.predict(line) for line in wabbit_lines(with_constant(present), targets)]
    assert present @ model.weights + model.bias == pytest.approx(np.array(scores), abs=1e-4)
    assert (model.predict(present).argmax(axis=1) == targets).mean() > 0.85


def numerical_gradient(loss, point, step=1e-6):
    return np.array(
        [loss(point + each) - loss(point - each) for each in step * np.eye(len(point))]
    ) / (2 * step)


def test_the_unrolled_network_has_the_right_gradient(random):
    present, targets = sparse_task(random, 20)
    network = Network(
        [
            (random.normal(size=shape), random.normal(size=shape[1]))
            for shape in ((30, 4), (4, 5), (5, 3))
        ]
    )
    loss, gradient = network.loss_and_gradient(present, THREE.ideal(targets))
    assert loss == pytest.approx(log_loss(targets, network.predict(present)))
    expected = numerical_gradient(
        lambda flat: log_loss(targets, network.like(flat).predict(present)), network.flat()
    )
    assert gradient == pytest.approx(expected, abs=1e-6)


def test_the_stacker_has_the_right_gradient(random):
    inputs, targets = random.normal(size=(1, 9, 4)), np.arange(9) % 3
    parameters = [
        random.normal(size=shape) for shape in ((1, 4, 5), (1, 1, 5), (1, 5, 3), (1, 1, 3))
    ]
    gradients = NetworkStack(0, parameters).gradients(inputs, THREE.ideal(targets), None)
    for at, gradient in enumerate(gradients):

        def loss(flat, at=at):
            first, lift, second, bias = (
                flat.reshape(each.shape) if place == at else each
                for place, each in enumerate(parameters)
            )
            hidden = 1 / (1 + np.exp(-(inputs @ first + lift)))
            return 9 * log_loss(targets, softmax((hidden - 0.5) @ second + bias, axis=2)[0])

        assert gradient.ravel() == pytest.approx(
            numerical_gradient(loss, parameters[at].ravel()), abs=1e-5
        )


def test_label_units_give_the_exact_posterior(random):
    machine = Machine(random.normal(size=(7, 3)), random.normal(size=7), random.normal(size=3), 3)
    inputs, states = np.array([1.0, 0, 1, 1]), np.array(list(itertools.product([0, 1], repeat=3)))
    weights = [
        np.exp(
            visible @ machine.visible_bias
            + states @ (visible @ machine.weights + machine.hidden_bias)
        ).sum()
        for visible in (np.r_[inputs, label] for label in np.eye(3))
    ]
    assert machine.classify(csr_array(inputs[None]))[0] == pytest.approx(
        np.array(weights) / sum(weights)
    )


@pytest.mark.parametrize("fine_tune", [False, True])
def test_a_belief_network_classifies_with_and_without_fine_tuning(random, fine_tune):
    present, targets = sparse_task(random, 900)
    network = fit_belief_network(
        present[:600], targets[:600], 3, Shape((16, 16), 30, fine_tune), 0, unreported
    )
    assert (network.predict(present[600:]).argmax(axis=1) == targets[600:]).mean() > 0.85


@pytest.mark.parametrize("stochastic", [False, True])
def test_the_network_stacker_trains_its_hidden_layer(random, stochastic):
    members = softmax(3 * random.normal(size=(2, 2500, 2)), axis=2)
    targets = (members[0, :, 1] > 0.5) & (members[1, :, 1] < 0.5)
    stack = fit_network_stack(
        members[:, :2000], targets[:2000] * 1.0, units=16, stochastic=stochastic, seed=0
    )
    assert log_loss(targets[2000:], stack.combine(members[:, 2000:])) < 0.15
    assert stack.parameters[0].std() > 1.5 / np.sqrt(8)  # It starts at 1 / sqrt(inputs).


def test_the_stacker_drops_noise_and_follows_drift(random):
    shares = np.where(np.arange(4000) < 2200, 0.1, 0.7)
    targets = (random.random(4000) < shares) * 1.0
    members = softmax(
        np.array([1, 0])[:, None, None] * np.eye(2)[targets.astype(int)]
        + random.normal(size=(2, 4000, 2)),
        axis=2,
    )
    stacking = Stacking("linear", 1, stochastic_units=False, prune=True, in_time_order=True, seed=0)
    stacked = stacking.fit(members, targets, Task(METRICS["log_loss"](), 2))
    assert (stacked.kept, stacked.window) == ([0], 0.25)
    assert stacked.shares[1] == pytest.approx(0.7, abs=0.05)
