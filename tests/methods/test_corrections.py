"""The posterior that starts from a team's files: its parts against references, and whole games."""

import itertools
from dataclasses import replace
from functools import cache

import numpy as np
import polars as pl
import pytest
from scipy import stats
from scipy.special import expit
from sklearn.linear_model import LogisticRegression, QuantileRegressor
from sklearn.metrics import roc_auc_score

from app.methods.effort import unreported
from app.methods.inference.board import Board
from app.methods.inference.corrections import variances
from app.methods.inference.corrections.signals import Signals
from app.methods.inference.corrections.stacking import fit_stack
from app.methods.inference.corrections.start import Start
from app.methods.inference.corrections.unseen import against_negative_trends
from app.methods.inference.data import Files, Member
from app.methods.inference.dataset import Dataset
from app.methods.inference.forecast import forecast
from app.methods.inference.gaussian import Observations
from app.methods.inference.intervals import ScoreDistribution
from app.methods.inference.targets import Target, Targets
from app.methods.inference.validation import Looks, forecast_from_validation
from app.methods.probing import fitting
from app.methods.probing.blends.posterior import PosteriorBlend
from app.methods.probing.class_shares import constant_probe
from app.methods.probing.hold_out import held_out
from app.methods.probing.rehearsal import Rehearsal, Truth
from app.methods.probing.simulation import World, simulate
from app.methods.scoring.registry import METRICS
from tests.boards import TEST_ROWS, TRAIN_ROWS, board_rules, boosted, classes_of, drifting

BLEND = PosteriorBlend(method="posterior")


@cache
def competition(classes, seed, drift, shuffled):
    table, rents = drifting(seed, drift=drift, shuffled=shuffled)
    targets = classes_of(rents, classes) if classes else rents
    dataset = Dataset.of_frames(table[:TRAIN_ROWS], targets[:TRAIN_ROWS], table[TRAIN_ROWS:])
    truth = Truth(targets[TRAIN_ROWS:], *np.ones((2, TEST_ROWS), bool))
    rules = board_rules("log_loss" if classes else "rmse", classes=classes)
    baselines = Rehearsal(dataset, truth, rules).prepared().members
    return dataset, truth.targets, baselines, boosted(table, targets, classes)


def game(metric="rmse", classes=0, seed=0, *, drift=1, shuffled=False, earliest=False):
    """A board, and the team's model as a member that has no out-of-fold predictions."""
    dataset, targets, baselines, (outputs, _) = competition(classes, seed, drift, shuffled)
    places = (
        np.arange(TEST_ROWS) if earliest else np.random.default_rng(seed).permutation(TEST_ROWS)
    )
    public, rules = places < 0.4 * TEST_ROWS, board_rules(metric, classes=classes, decimals=5)
    rehearsal = Rehearsal(dataset, Truth(targets, public, ~public), rules, baselines)
    file = rehearsal.knowledge.targets.file_of([outputs])
    if rules.tasks[0].judges_labels:
        outputs = rules.tasks[0].ideal(file)
    return rehearsal, file, Member(1, [outputs])


def losses(rehearsal, file, probes=10):
    """The blend's private loss over the file's, day by day."""
    is_score = rehearsal.knowledge.metric.higher_is_better
    curve = np.array([each.private for each in rehearsal.play("planned", BLEND, probes, 5, 0)])
    return (is_score - curve) / (is_score - rehearsal.scores(file)[1])


def test_averaging_over_a_variance_agrees_with_quadrature():
    slope, value, median = 3.0, 4.0, 0.2
    mean, variance = variances.average(
        Observations(np.array([[slope]]), np.array([value])),
        np.array([median]),
        np.array([0]),
        np.ones(1),
    )
    own, noise = np.meshgrid(*[np.linspace(-5, 5, 201)] * 2)
    prior = median * np.exp(np.hypot(variances._SHARED_DEVIATION, variances._OWN_DEVIATION) * own)
    total = slope**2 * prior + 1 + variances._MORE_NOISE * np.exp(variances._OWN_DEVIATION * noise)
    weights = stats.norm.pdf(own) * stats.norm.pdf(noise) * stats.norm.pdf(value, 0, np.sqrt(total))
    assert mean[0] == pytest.approx(
        np.average(prior * slope * value / total, weights=weights), rel=0.05
    )
    assert variance[0] == pytest.approx(np.average(prior, weights=weights), rel=0.35)


@pytest.mark.parametrize("metric", ["log_loss", "rmse", "mae"])
def test_with_many_rows_the_stack_is_the_regression_of_its_loss(metric):
    random, rows = np.random.default_rng(0), 4000
    members = random.normal(size=rows) + random.normal(0, 0.7, (3, rows))
    signal = [0.7, 0.4, -0.1] @ members + 0.2
    truth = (random.random(rows) < expit(signal)) * 1.0
    if metric != "log_loss":
        truth = signal + random.exponential(0.5, rows)
    target = Target(board_rules(metric).tasks[0], truth)
    truth = target.standardised(truth)
    stack = fit_stack(
        Targets([target]), members[:, None].astype(np.float32), np.arange(rows), 1, calibrate=True
    )
    if metric == "rmse":
        expected = np.linalg.lstsq(np.c_[members.T, np.ones(rows)], truth)[0]
    else:
        model = QuantileRegressor(alpha=0) if metric == "mae" else LogisticRegression(alpha=0)
        expected = np.r_[model.fit(members.T, truth).coef_.ravel(), model.intercept_]
    np.testing.assert_allclose(
        [*(stack.weights + stack.stretch / 3), *stack.levels], expected, atol=0.02
    )


@pytest.mark.parametrize(
    ("metric", "classes", "at_most"),
    [
        *((name, 0, 0.7) for name in ("rmse", "mse", "r2", "mae")),
        ("auc", 2, 0.97),
        *((name, 2, 0.9) for name in ("log_loss", "brier", "accuracy", "f1")),
        ("log_loss", 3, 0.92),
    ],
)
def test_probes_correct_a_model_for_drift(metric, classes, at_most):
    rehearsal, file, member = game(metric, classes)
    rehearsal.submit(file, member=member)
    before, *_, after = losses(rehearsal, file)
    assert after < at_most
    assert after < before < 1.02
    assert rehearsal.knowledge.late_rows_are_public
    assert not fitting.fit(rehearsal.knowledge).contradictions()


@pytest.mark.slow
def test_probes_correct_labels_of_three_classes():
    """A score of labels is noisy, so several boards are played."""
    curves = []
    for seed in range(4):
        rehearsal, file, member = game("f1_macro", 3, seed)
        rehearsal.submit(file, member=member)
        curves.append(losses(rehearsal, file))
    assert np.max(curves) < 1.02
    assert np.mean(curves, axis=0)[-1] < 0.9


@pytest.mark.parametrize(("metric", "classes"), [("rmse", 0), ("auc", 2), ("accuracy", 2)])
def test_probes_with_nothing_to_find_do_no_harm(metric, classes):
    rehearsal, file, member = game(metric, classes, drift=0, shuffled=True)
    rehearsal.submit(file, member=member)
    assert losses(rehearsal, file, 20).max() < 1.01


@pytest.mark.parametrize(("metric", "classes"), [("rmse", 0), ("auc", 2), ("accuracy", 2)])
def test_one_probe_finds_that_the_public_rows_are_the_earliest(metric, classes):
    rehearsal, file, member = game(metric, classes, earliest=True)
    rehearsal.submit(file, member=member)
    assert losses(rehearsal, file).max() < 1.02
    assert rehearsal.knowledge.late_rows_are_public is False
    assert sum(each.twin is not None for each in rehearsal.knowledge.scored) == 1


def test_a_file_that_knows_far_more_is_believed_and_kept():
    rehearsal, _, _ = game(drift=0, shuffled=True)
    targets = competition(0, 0, 0, True)[1]
    file = targets + np.random.default_rng(0).normal(0, 10, TEST_ROWS)
    rehearsal.submit(file, member=Member(1, [file[:, None]]))
    assert losses(rehearsal, file).max() < 1.02
    assert not fitting.fit(rehearsal.knowledge).contradictions()


@pytest.mark.parametrize("shuffled", [True, False])
@pytest.mark.parametrize("typo", [0.002, 1e6])
def test_a_score_that_no_file_could_get_is_a_contradiction(typo, shuffled):
    rehearsal, file, member = game(drift=int(not shuffled), shuffled=shuffled)
    rehearsal.submit(file, member=member)
    knowledge = rehearsal.knowledge
    fit = BLEND.fit(
        replace(knowledge, scored=[replace(knowledge.scored[0], score=typo)]), unreported
    )
    assert list(fit.posterior.contradictions()) == [0]
    assert 1 not in fit.members


@pytest.mark.parametrize("junk", ["zeros", "noise", "logarithms"])
def test_a_worthless_file_gets_no_weight(junk):
    rehearsal, file, member = game(drift=0, shuffled=True)
    noise = np.random.default_rng(0).normal(file.mean(), file.std(), TEST_ROWS)
    other = {"zeros": 0 * file, "noise": noise, "logarithms": np.log(file)}[junk]
    rehearsal.submit(other, member=Member(2, [other[:, None]]))
    rehearsal.submit(file, member=member)
    fit = BLEND.fit(rehearsal.knowledge, unreported)
    assert abs(fit.members.get(2, 0)) < 0.02
    assert not fit.posterior.contradictions()
    assert rehearsal.scores(fit.predictions)[1] < rehearsal.scores(file)[1]


def test_out_of_fold_predictions_that_leak_are_left_out():
    rehearsal, file, member = game(drift=0, shuffled=True)
    dataset, *_, (_, honest) = competition(0, 0, 0, True)
    leaky = 0.1 * honest + 0.9 * dataset.targets[:, None]
    rehearsal.submit(file, member=replace(member, out_of_fold=[leaky]))
    fit = BLEND.fit(rehearsal.knowledge, unreported)
    assert [each.key for each in fit.posterior.model.start.members if each.seems_to_leak] == [1]
    assert not fit.posterior.contradictions()
    assert rehearsal.scores(fit.predictions)[1] < rehearsal.scores(file)[1]


def test_constant_probes_move_a_blend_to_the_class_shares():
    rehearsal, _, _ = game("log_loss", 3, drift=2)
    before = BLEND.fit(rehearsal.knowledge, unreported).predictions.mean(axis=0)
    for excluded in (1, 2):
        rehearsal.submit(np.tile(constant_probe(3, excluded), (TEST_ROWS, 1)))
    after = BLEND.fit(rehearsal.knowledge, unreported).predictions.mean(axis=0)
    shares = np.bincount(competition(3, 0, 2, False)[1].astype(int)) / TEST_ROWS
    assert np.abs(after - shares).max() < 0.03 < 0.08 < np.abs(before - shares).max()


def test_a_weak_model_does_not_displace_the_linear_one_and_a_strong_one_does():
    drawn = simulate(World(train_rows=100, test_rows=4000, features=100, active_features=6), 0)
    truth, chosen = Truth(drawn.test_labels, drawn.public, ~drawn.public), []
    for noise in (8, 0.3):
        rehearsal = Rehearsal(
            Dataset.of(drawn.train, drawn.train_labels, drawn.test), truth, board_rules("auc")
        )
        file = expit(drawn.test @ drawn.weights + np.random.default_rng(0).normal(0, noise, 4000))
        rehearsal.submit(file, member=Member(1, [np.c_[1 - file, file]]))
        fit = BLEND.fit(rehearsal.knowledge, unreported)
        chosen.append(bool(fit.members))
        assert rehearsal.scores(fit.predictions)[1] > rehearsal.scores(file)[1] - 0.005
    assert chosen == [False, True]


@pytest.mark.slow
@pytest.mark.parametrize(("metric", "classes"), [("rmse", 0), ("log_loss", 2)])
def test_private_intervals_hold_about_nine_times_in_ten(metric, classes):
    held = []
    for seed, shuffled in itertools.product(range(12), (True, False)):
        rehearsal, file, member = game(
            metric, classes, seed, drift=int(not shuffled), shuffled=shuffled
        )
        rehearsal.submit(file, member=member)
        losses(rehearsal, file, 5)
        fit = fitting.fit(rehearsal.knowledge)
        files = [file, fit.predictions()]
        (low, high), actual = (
            forecast(fit, Files.of(files)).private.ends,
            [rehearsal.scores(each)[1] for each in files],
        )
        held.append((low < actual) & (actual < high))
    assert 0.75 < np.mean(held) <= 1


def test_the_second_final_hedges_the_first():
    covariance = np.array([[1, 0.999, 0], [0.999, 1, 0], [0, 0, 1]]) * 1e-4
    scores = ScoreDistribution(
        METRICS["auc"](), np.array([0.800, 0.799, 0.797]), covariance, np.positive
    )
    assert (scores.best_set(1), scores.best_set(2), scores.best_set(5)) == ([0], [0, 2], [0, 1, 2])
    losses = replace(scores, metric=METRICS["rmse"]())
    assert losses.best_set(2) == [2, 1]


@pytest.mark.parametrize(("public_rows", "best"), [(50, 0), (500_000, 1)])
def test_validation_and_the_board_count_by_their_rows(public_rows, best):
    influences = np.random.default_rng(0).normal(size=(2, 40)) / np.sqrt(40)
    files = [Looks(0.70, influences[0], (0.68, 1e-5)), Looks(0.68, influences[1], (0.70, 1e-5))]
    found = forecast_from_validation(
        METRICS["quadratic_kappa"](), files, (5000, public_rows, 5000), is_later=False
    )
    assert found.private.best_set(1) == [best]


@pytest.mark.parametrize(
    ("train", "test", "expected"),
    [
        ([1, 2, 3, 4], [5, 6], True),
        ([2001, 2002, 2003, 2004], [2004, 2005], True),
        ([1, 2, 3, 4], [1, 2, 3, 4], None),
        ([5, 6], [1, 2, 3], None),
        ([0], [1], None),
    ],
)
def test_a_number_is_time_only_if_the_test_rows_come_later(train, test, expected):
    frames = [pl.DataFrame({"t": np.repeat(each, 50) * 1.0}) for each in (train, test)]
    timeline = Dataset.of_frames(frames[0], np.zeros(frames[0].height), frames[1]).timeline
    assert (timeline and timeline.is_later) is expected


def test_a_rehearsal_holds_out_the_latest_rows():
    dataset, truth = held_out(competition(0, 0, 1, False)[0], 100, 0, earliest=True)
    times = dataset.timeline
    assert times.train.max() <= times.test.min()
    assert times.test[truth.public].max() <= times.test[truth.private].min()
    assert (truth.public.sum(), len(dataset.targets) + dataset.test_rows) == (100, TRAIN_ROWS)


def retyped(rehearsal, at, factor):
    """The blend once one score has been mistyped."""
    knowledge = rehearsal.knowledge
    scored = list(knowledge.scored)
    scored[at] = replace(scored[at], score=factor * scored[at].score)
    return BLEND.fit(replace(knowledge, scored=scored), unreported)


@pytest.mark.parametrize(
    ("metric", "shuffled", "factor"),
    [
        *itertools.product(["rmse", "mae"], [True, False], [0.1, 10]),
        *(("rmse", True, factor) for factor in (0.5, 1.5)),
    ],
)
def test_a_typo_among_probes_is_left_out(metric, shuffled, factor):
    rehearsal, file, member = game(metric, drift=int(not shuffled), shuffled=shuffled)
    rehearsal.submit(file, member=member)
    losses(rehearsal, file, 5)
    for at in (0, 1, 3):
        fit = retyped(rehearsal, at, factor)
        assert list(fit.posterior.contradictions()) == [at]
        assert rehearsal.scores(fit.predictions)[1] < 1.05 * rehearsal.scores(file)[1]


@pytest.mark.parametrize("earliest", [False, True])
def test_a_file_that_knows_the_drift_is_not_dragged_towards_the_baselines(earliest):
    rehearsal, _, _ = game(earliest=earliest)
    rents = competition(0, 0, 1, False)[1]
    file = rents + np.random.default_rng(0).normal(0, 0.05 * rents.std(), TEST_ROWS)
    rehearsal.submit(file, member=Member(1, [file[:, None]]))
    assert losses(rehearsal, file).max() < 1.02


def test_bare_ranks_become_odds_as_sharp_as_their_auc():
    rehearsal, _, _ = game("auc", 2)
    knowledge, random = rehearsal.knowledge, np.random.default_rng(0)
    ranks = random.normal(size=TEST_ROWS)
    members = [*knowledge.members, Member(1, [np.column_stack([-ranks, ranks])])]
    for score in (0.9, 0.97):
        scores = np.r_[np.full(len(members) - 1, np.nan), score]
        (odds,) = Signals.of(knowledge.targets, members, scores).test[-1]
        labels = random.random((20, TEST_ROWS)) < expit(odds)
        assert np.mean([roc_auc_score(each, ranks) for each in labels]) == pytest.approx(
            score, abs=0.004
        )


@pytest.mark.parametrize(("metric", "classes"), [("rmse", 0), ("mae", 0), ("log_loss", 2)])
def test_a_lone_score_that_is_far_too_bad_does_not_wreck_the_blend(metric, classes):
    rehearsal, file, member = game(metric, classes, drift=0, shuffled=True)
    rehearsal.submit(file, member=member)
    fit = retyped(rehearsal, 0, 10)
    assert fit.posterior.model.harder > 3
    assert rehearsal.scores(fit.predictions)[1] < 1.05 * rehearsal.scores(file)[1]


@pytest.mark.parametrize(("metric", "classes", "factor"), [("rmse", 0, 0.1), ("auc", 2, 1.95)])
def test_a_poor_file_is_not_believed_on_a_score_that_its_distance_rules_out(
    metric, classes, factor
):
    rehearsal, file, member = game(metric, classes, drift=0, shuffled=True)
    rehearsal.submit(file, member=member)
    poor = np.random.default_rng(0).permutation(file)
    rehearsal.submit(poor, member=Member(2, [rehearsal.knowledge.tasks[0].widened(poor)]))
    fit = retyped(rehearsal, 1, factor)
    assert list(fit.posterior.contradictions()) == [1]
    assert abs(fit.members.get(2, 0)) < 0.05


def test_a_leak_in_a_poor_file_does_not_make_its_true_score_a_typo():
    rehearsal, file, member = game(drift=0, shuffled=True)
    rehearsal.submit(file, member=member)
    dataset, random = competition(0, 0, 0, True)[0], np.random.default_rng(0)
    poor, leaky = (
        file + random.normal(0, 300, TEST_ROWS),
        dataset.targets + random.normal(0, 5, TRAIN_ROWS),
    )
    rehearsal.submit(poor, member=Member(2, [poor[:, None]], [leaky[:, None]]))
    assert losses(rehearsal, file, 5).max() < 1.01
    assert not fitting.fit(rehearsal.knowledge).contradictions()


def test_a_perfect_validation_score_does_not_outweigh_a_poor_public_one():
    influences = np.random.default_rng(0).normal(0, 0.02, (2, 40))
    files = [Looks(0.05, influences[0], (0.052, 1e-5)), Looks(0.0, 0 * influences[1], (0.09, 1e-5))]
    found = forecast_from_validation(METRICS["mape"](), files, (1000, 500, 1000), is_later=False)
    assert found.private.best_set(1) == [0]


def test_a_negative_weight_does_not_reverse_a_members_later_trend():
    times = np.arange(240.0)
    signals = np.array([0 * times, np.maximum(times - 120, 0)], np.float32)[:, None]
    start = Start([], signals, *[None] * 8)
    weights, board = np.array([1.5, -0.5]), Board.in_order(times, 120, 1000)
    signal = start.of_weights(weights) + against_negative_trends(start, board, weights)
    assert np.abs(signal).max() < 3 < 50 < np.abs(start.of_weights(weights)).max()
