"""The posterior's numerics, against brute force and against simulation."""

import itertools

import numpy as np
import pytest
from scipy import stats

from app.methods.ensembling.quiz import quiz_weights
from app.methods.inference.data import Files
from app.methods.inference.dataset import Dataset
from app.methods.inference.forecast import forecast
from app.methods.inference.gaussian import Observations, posterior
from app.methods.inference.linear.labels import ProbitLabels
from app.methods.inference.linear.propagation import Propagation
from app.methods.inference.planning import plan_probes
from app.methods.probing import fitting
from app.methods.probing.blends.calibrated import fit_curve
from app.methods.probing.blends.posterior import PosteriorBlend
from app.methods.probing.calibration import calibrate
from app.methods.probing.rehearsal import Rehearsal, Truth
from app.methods.probing.simulation import World, simulate
from app.methods.scoring.registry import METRICS
from tests.boards import board_rules

WORLD = World(train_rows=100, test_rows=5000, features=60, active_features=6, public_fraction=0.3)
(RMSE,) = board_rules("rmse").tasks
METRIC_NAMES = ["auc", "log_loss", "rmse"]


def game(metric="auc", seed=0, world=WORLD):
    drawn = simulate(world, seed, regression=metric == "rmse")
    dataset = Dataset.of(drawn.train, drawn.train_labels, drawn.test)
    truth = Truth(drawn.test_labels, drawn.public, ~drawn.public)
    return Rehearsal(dataset, truth, board_rules(metric, "truncate")), drawn


def probed(metric="auc", seed=0, count=None, world=WORLD):
    rehearsal, drawn = game(metric, seed, world)
    for probe in itertools.islice(rehearsal.feature_probes(), count):
        rehearsal.submit(*probe)
    return rehearsal, drawn


def fitted(rehearsal):
    return fitting.fit(rehearsal.prepared())


@pytest.mark.parametrize("rows", [3, 30])
def test_both_forms_of_the_normal_posterior_agree_with_the_textbook(rows):
    random = np.random.default_rng(0)
    matrix, values = random.normal(size=(rows, 10)), random.normal(size=rows)
    precision, shift = random.uniform(1, 100, 10), random.normal(size=10)
    covariance = np.linalg.inv(matrix.T @ matrix + np.diag(precision))
    found = posterior([Observations(matrix, values)], precision, shift)
    np.testing.assert_allclose(found.mean, covariance @ (shift + matrix.T @ values))
    np.testing.assert_allclose(found.times(np.eye(10)), covariance, atol=1e-12)
    np.testing.assert_allclose(found.variances, covariance.diagonal())


def test_propagation_agrees_with_importance_sampling_under_its_own_prior():
    random = np.random.default_rng(1)
    matrix = np.c_[random.normal(size=(40, 3)), np.ones(40)]
    labels = (matrix[:, 0] + random.normal(size=40) > 0).astype(float)
    propagation = Propagation(matrix, matrix.astype(np.float32), model := ProbitLabels(labels))
    for _ in range(60):
        propagation.sweep()
    # With no data, the marginals are the prior that was learnt.
    prior = propagation._prior.update(np.zeros(300_000), np.full(300_000, 1e12))
    draws = np.c_[prior.draw(random).reshape(-1, 3), random.normal(model.intercept, 1, 100_000)]
    fit = stats.norm.logcdf((2 * labels - 1) * (draws @ matrix.T) / np.sqrt(model.noise)).sum(
        axis=1
    )
    weights = np.exp(fit - fit.max())
    mean = np.average(draws, axis=0, weights=weights)
    deviation = np.sqrt(np.average((draws - mean) ** 2, axis=0, weights=weights))
    np.testing.assert_allclose(propagation.gaussian.mean, mean, atol=0.03)
    np.testing.assert_allclose(np.sqrt(propagation.gaussian.variances), deviation, rtol=0.2)


@pytest.mark.parametrize("metric", METRIC_NAMES)
def test_planned_probes_teach_more_than_as_many_single_features(metric):
    blend, gains = PosteriorBlend(method="posterior"), []
    for seed in range(4):
        planned, single = (
            list(game(metric, seed)[0].play(way, blend, 20, 5, 0)) for way in ("planned", "feature")
        )
        gains.append(
            [planned[-1].private - single[-1].private, single[-1].private - single[0].private]
        )
    assert (METRICS[metric]().sign * np.mean(gains, axis=0) > 0).all()


@pytest.mark.slow
@pytest.mark.parametrize("metric", METRIC_NAMES)
def test_intervals_cover_about_nine_times_in_ten(metric):
    scores, coefficients = [], []
    for seed in range(25):
        rehearsal, drawn = probed(metric, seed, count=40)
        fit = fitted(rehearsal)
        files = [fit.predictions(), fit.predictions(2 * drawn.test.T[:1])]
        found, actual = (
            forecast(fit, Files.of(files)),
            np.transpose(list(map(rehearsal.scores, files))),
        )
        scores += [
            (part.ends[0] < true) & (true < part.ends[1])
            for part, true in zip((found.public, found.private), actual, strict=True)
        ]
        columns = (
            PosteriorBlend(method="posterior").fit(rehearsal.knowledge, lambda _: None).columns
        )
        true = drawn.weights / (1 if metric == "rmse" else np.hypot(1, WORLD.noise))
        coefficients.append(((columns["low"] < true) & (true < columns["high"]))[true != 0])
    assert 0.78 < np.mean(scores) < 0.99
    assert 0.7 < np.mean(coefficients) < 0.99


def test_probes_that_are_out_are_planned_around_and_gains_dwindle():
    fit = fitted(game()[0])
    first = plan_probes(fit, Files.of([]), 5, seed=0)
    second = plan_probes(fit, Files.of(first.files), 5, seed=0)
    nudges = np.array([file - fit.predictions() for file in first.files + second.files])
    assert np.abs(np.corrcoef(nudges)[:5, 5:]).max() < 0.6
    assert 0 < second.remaining_gain < first.remaining_gain
    many = plan_probes(fit, Files.of([]), 100, seed=0)
    assert len({file.tobytes() for file in many.files}) == 100
    assert sum(many.gains[80:]) < sum(many.gains[:20]) / 10


def test_a_wide_table_is_fitted_and_planned():
    rehearsal, _ = game(
        world=World(
            train_rows=150, test_rows=4000, features=900, active_features=12, public_fraction=0.5
        )
    )
    first, *_, last = rehearsal.play("planned", PosteriorBlend(method="posterior"), 30, 10, 0)
    assert last.private > first.private + 0.04


def test_one_row_of_rare_values_does_not_cloud_the_rest():
    _, drawn = game()
    rare = np.zeros((5000, 100))
    rare[0] = 1
    train, test = np.c_[drawn.train, np.zeros((100, 100))], np.c_[drawn.test, rare]
    truth = Truth(drawn.test_labels, drawn.public, ~drawn.public)
    rehearsal = Rehearsal(Dataset.of(train, drawn.train_labels, test), truth, board_rules("auc"))
    fit = fitted(rehearsal)
    expected = forecast(fit, Files.of([fit.predictions()])).private.mean[0]
    assert expected == pytest.approx(rehearsal.scores(fit.predictions())[1], abs=0.08)


@pytest.mark.slow
def test_calibration_finds_the_sparsity_and_the_noise():
    sparse, dense = (
        calibrate(
            probed(
                world=World(
                    features=100, active_features=active, test_rows=8000, public_fraction=0.5
                )
            )[0].knowledge,
            0,
            lambda _: None,
        ).world
        for active in (10, 100)
    )
    assert 5 <= sparse.active_features <= 20 < 50 <= dense.active_features
    assert [sparse.noise, dense.noise] == pytest.approx([0.72, 0.72], abs=0.25)


def test_the_learnt_curve_is_odd_monotone_and_near_the_exact_posterior_mean():
    random = np.random.default_rng(3)
    true = random.normal(0, 0.08, 50_000) * (random.random(50_000) < 0.1)
    curve, grid = (
        fit_curve(true + random.normal(0, 0.013, 50_000), true),
        np.linspace(-0.5, 0.5, 201),
    )
    slab, spike = (
        0.1 * stats.norm.pdf(grid, 0, np.hypot(0.08, 0.013)),
        0.9 * stats.norm.pdf(grid, 0, 0.013),
    )
    exact = grid * 0.08**2 / (0.08**2 + 0.013**2) * slab / (slab + spike)
    np.testing.assert_allclose(curve(grid), -curve(-grid), atol=1e-12)
    assert (np.diff(curve(grid)) >= 0).all()
    np.testing.assert_allclose(curve(grid)[70:131], exact[70:131], atol=0.005)


def test_quiz_weights_are_least_squares_when_all_is_public_and_exact():
    random = np.random.default_rng(4)
    parts = random.normal(size=(3, 200_000))
    targets, files = parts.sum(axis=0) + random.normal(size=200_000), parts * [[2], [3], [1]]
    errors = np.sqrt(np.square(files - targets).mean(axis=1))
    free = np.linalg.lstsq((files[1:] - files[0]).T, targets - files[0])[0]
    weights = quiz_weights(RMSE, files, errors, np.full(3, 1e-12), 200_000)[0]
    np.testing.assert_allclose(weights, [1 - free.sum(), *free], atol=2e-3)


def test_quiz_weights_stay_tame_for_nearly_equal_files_and_rounded_scores():
    random = np.random.default_rng(5)
    targets = random.normal(size=10_000)
    files = 0.5 * targets + random.normal(0, 0.5, 10_000) + random.normal(0, 0.003, (12, 10_000))
    errors = np.sqrt(np.square(files - targets)[:, :1000].mean(axis=1)).round(3)
    blended = quiz_weights(RMSE, files, errors, np.full(12, 1e-3), 1000)[0] @ files
    assert (
        METRICS["rmse"]().score(targets, blended)
        < METRICS["rmse"]().score(targets, files[0]) + 0.003
    )


def test_quiz_weights_keep_to_a_good_file_beside_far_ones():
    random = np.random.default_rng(6)
    signal, *noise = random.normal(size=(5, 6000))
    targets = signal + 0.5 * noise[0]
    files = np.array([signal + 0.1 * noise[1], signal + 20 + 3 * noise[2], 6 * signal + noise[3]])
    errors = np.sqrt(np.square(files - targets)[:, :300].mean(axis=1))
    blended = quiz_weights(RMSE, files, errors.round(4), np.full(3, 1e-4), 300)[0] @ files
    assert RMSE.metric.score(targets, blended) < 1.02 * RMSE.metric.score(targets, files[0])
