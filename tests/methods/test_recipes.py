"""The checks that every registered recipe must pass, and that models aim at their metric."""

import pickle
from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from app.methods.effort import unreported
from app.methods.features.events.columns import EVENT_COUNT
from app.methods.recipes import RECIPES
from app.methods.recipes.pipeline import validate_pipeline
from app.methods.scoring.registry import METRICS
from app.methods.task import Task
from app.methods.validation.rows import Rows
from app.training.schemas.models import TRAINING
from tests.tasks import QUICK, posts

OPTIONS = QUICK | {
    "auto": {"budget": 8, "text_columns": []},
    "event_forest": {"trees": 40, "select_features": True, "events": {"entity": "a", "time": "b"}},
    "text_ensemble": {"members": ["logistic", "tfidf_odds"], "top_features": {"logistic": 20}},
}
NAMES = [recipe.model_fields["recipe"].annotation.__args__[0] for recipe in RECIPES]
AUC = Task(METRICS["auc"](), 2)


def validated(name, rows):
    text = ["body"] if "body" in rows.features.columns else []
    recipe = TRAINING.read_options({"recipe": name, "text_columns": text} | OPTIONS[name])
    return validate_pipeline(recipe, rows, rows.folds(3), unreported)


def noise(random, seed, numbers, words):
    columns = [
        posts(200, seed=seed).select("body"),
        pl.DataFrame(random.integers(20, size=(200, words)).astype(str)).rename("w{}x".format),
        pl.DataFrame(random.normal(size=(200, numbers))).rename("n{}x".format),
    ]
    return pl.concat(columns, how="horizontal").rename({"ncolumn_0x": EVENT_COUNT})


@pytest.mark.slow
@pytest.mark.parametrize("name", NAMES)
def test_noise_scores_as_chance(name):
    """So many features and values that selecting or encoding outside the fold would score 0.7."""
    random, scores = np.random.default_rng(1), []
    for seed in range(2):
        features = noise(random, seed, *((30, 5) if name == "auto" else (150, 25)))
        features = features.drop("body") if name == "auto" else features
        scores.append(validated(name, Rows(features, random.permutation(200) % 2 * 1.0, AUC)).score)
    assert np.mean(scores) == pytest.approx(0.5, abs=0.08)


@pytest.mark.parametrize("name", NAMES)
def test_a_model_learns_and_predicts_each_row_by_itself(name):
    random = np.random.default_rng(2)
    table = posts(200, shares=(0.5, 0.5, 0), telling=0.4)
    targets = (table["target"] == "food").to_numpy() * 1.0
    features = pl.DataFrame({EVENT_COUNT: 2 * targets + random.normal(size=200)})
    features = table.select("body").hstack(features) if name == "text_ensemble" else features
    result = validated(name, Rows(features.with_columns(other=random.random(200)), targets, AUC))
    assert result.score > 0.85

    fit, features = pickle.loads(pickle.dumps(result.finish(unreported).fit)), features
    features = features.with_columns(other=random.random(200))
    outputs, order = fit.predict(features), random.permutation(200)[:50]
    np.testing.assert_allclose(fit.predict(features[order]), outputs[order], atol=1e-6)
    np.testing.assert_allclose(outputs.sum(axis=1), 1, atol=1e-6)
    assert outputs.min() >= 0


def task_rows(metric, targets_of, classes=0, size=600, **options):
    random = np.random.default_rng(3)
    matrix = random.normal(size=(size, 3))
    targets = targets_of(matrix[:, 0], random.normal(size=size)) * 1.0
    return Rows(
        pl.DataFrame(matrix, ["a", "b", "c"]), targets, Task(METRICS[metric](options), classes)
    )


VALUE_RECIPES = ["bayes_linear", "rfe_elastic_net", "tabular_forest", "boosting"]


@pytest.mark.parametrize("name", VALUE_RECIPES)
@pytest.mark.parametrize(("metric", "options"), [("mae", {}), ("pinball", {"quantile": 0.9})])
def test_a_long_tail_does_not_make_a_model_lose_to_the_best_constant(name, metric, options):
    rows = task_rows(metric, lambda signal, noise: np.exp(signal + 1.5 * noise), **options)
    constant = np.full(len(rows), np.quantile(rows.targets, rows.task.metric.quantile))
    assert validated(name, rows).score < rows.task.metric.score(rows.targets, constant)


@pytest.mark.parametrize("name", VALUE_RECIPES)
def test_rmsle_is_learnt_on_logarithms_and_never_below_zero(name):
    rows = task_rows("rmsle", lambda signal, noise: np.expm1(2 * signal + 0.3 * noise).clip(0))
    result = validated(name, rows)
    assert result.score < 0.6 * np.log1p(rows.targets).std()
    pipeline = result.finish(unreported)
    assert pipeline.rule.decide(pipeline.fit.predict(rows.features * 2)).min() >= 0


@pytest.mark.parametrize(
    ("metric", "classes", "edges"),
    [
        *((name, 2, [2.0]) for name in ("f1", "mcc", "balanced_accuracy")),
        ("f1_macro", 3, [1.2, 2.2]),
        ("quadratic_kappa", 5, [-2.5, -1.2, 1.2, 2.5]),
    ],
)
def test_a_fitted_rule_beats_the_likeliest_class(metric, classes, edges):
    rows = task_rows(
        metric, lambda signal, noise: np.digitize(0.8 * signal + noise, edges), classes, 3000
    )
    result = validated("boosting", rows)
    assert result.score > rows.task.score(rows.targets, result.outputs) + 0.02


@pytest.mark.parametrize("name", ["boosting", "tabular_forest"])
def test_weights_decide_between_rows_that_disagree(name):
    plain = task_rows("rmse", lambda signal, _: signal * np.where(np.arange(600) % 2, 1, -1))
    weights = np.where(np.arange(600) % 2, 1, 1e-3)
    result = validated(name, Rows(plain.features, plain.targets, plain.task, weights=weights))
    assert result.score < 0.5


def test_one_freak_row_does_not_send_a_blend_far_off():
    rows = task_rows("rmse", lambda signal, noise: signal + noise, size=200)
    noise = pl.DataFrame(np.random.default_rng(0).normal(size=(200, 50))).rename("{}x".format)
    rows = replace(rows, features=rows.features.hstack(noise))
    recipe = TRAINING.read_options({"recipe": "auto", "budget": 8})
    fit = validate_pipeline(recipe, rows, rows.folds(3), unreported).finish(unreported).fit
    assert "bayes_linear" in fit.details["chosen"]["recipes"]
    usual, freak = fit.predict((0 * rows.features[:2]).with_columns(a=np.array([1.0, 15])))[:, 0]
    assert usual == pytest.approx(1, abs=0.3)
    assert usual < freak < 7


@pytest.mark.slow
def test_a_blend_in_time_order_scores_as_its_one_good_member():
    rows = task_rows("rmse", lambda signal, noise: 3 * np.abs(signal) + 0.1 * noise)
    rows = replace(rows, times=np.arange(len(rows)) * 1.0)
    recipe = TRAINING.read_options({"recipe": "auto", "budget": 8})
    result = validate_pipeline(recipe, rows, rows.folds(3), unreported)
    members = result.finish(unreported).fit.details["members"]
    assert result.score < 1.05 * min(each["cv_score"] for each in members)
