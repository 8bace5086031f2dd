"""The search behind `auto` and `boosting`: its features, learners, driver and choices."""

import time
from dataclasses import replace
from datetime import UTC, datetime

import numpy as np
import polars as pl
import pytest
from sklearn.linear_model import Ridge
from sklearn.preprocessing import TargetEncoder

from app.errors import InvalidInputError
from app.methods import effort
from app.methods.effort import unreported
from app.methods.estimators import additive
from app.methods.features.derived import Derived
from app.methods.features.target_means import Outcomes, TargetMeans
from app.methods.recipes.pipeline import Pipeline, validate_pipeline
from app.methods.recipes.searching import Circumstances
from app.methods.scoring.registry import METRICS
from app.methods.search import candidates
from app.methods.search.blending import Blend
from app.methods.search.driver import Claim, Driver
from app.methods.search.trials import rows_ahead
from app.methods.task import Task
from app.methods.validation.rows import Rows
from app.methods.validation.time_order import is_time
from app.training.jobs import model_cache
from app.training.schemas.models import TRAINING

RMSE = Task(METRICS["rmse"](), 0)


class Remembered(dict):
    worker = "here"

    def claim(self, key):
        return self.get(key, Claim.GRANTED)

    keep = dict.__setitem__


def fitted(rows, circumstances=None, **options):
    recipe = TRAINING.read_options(options)
    validated = validate_pipeline(recipe, rows, rows.folds(3), unreported, circumstances)
    return validated.score, validated.finish(unreported).fit


def curved(size=300):
    random = np.random.default_rng(0)
    a, b, noise = random.normal(size=(3, size))
    features = pl.DataFrame({"a": a, "b": b, "kind": random.choice(list("xyz"), size)})
    return Rows(features, np.sin(2 * a) + a * b + 0.2 * noise, RMSE)


def test_dates_clock_times_and_codes_are_taken_apart():
    features = pl.DataFrame(
        {
            "cabin": [f"{'AB'[at % 2]}/{at}/{'PS'[at % 3 > 0]}" for at in range(24)],
            "left": [3600.0 * at + 1800 for at in range(24)],
            "on": [datetime(2024, 3, 1, 18, 45, tzinfo=UTC)] * 24,
            "word": [f"w{chr(97 + at)}" for at in range(24)],
        }
    )
    derived = Derived.learn(features, [])
    added = derived.added_to(features).drop(features.columns)
    assert added.select("hour of left", "minute of left").row(19) == ("19.0", 30)
    assert added.select(pl.selectors.ends_with("cabin")).row(3) == ("B", 3.0, "P")
    assert added.select(pl.selectors.ends_with(" on")).row(0) == ("3", "5", 5, 1, 61, "18", 18.75)
    assert not added.select(pl.selectors.ends_with("word")).width
    odd = features[:2].with_columns(cabin=pl.Series(["?", None]))
    assert derived.added_to(odd)["second part of cabin"].null_count() == 2
    assert "first part of cabin" not in Derived.learn(features, ["cabin"]).columns


def test_target_means_agree_with_scikit_learns():
    random = np.random.default_rng(1)
    keys, targets = random.integers(30, size=(1, 500)) * 7, random.normal(size=500)
    outcomes = Outcomes.of(Rows(pl.DataFrame(), targets, RMSE), 0)
    means, _ = TargetMeans.learn(keys, outcomes, counted=True)
    new = np.array([[0, 14, 3, 1000]])
    peer = TargetEncoder(smooth=5, target_type="continuous").fit(keys.T, outcomes.values[0])
    mean, count = means.encode(new)
    np.testing.assert_allclose(mean, peer.transform(new.T)[:, 0], atol=1e-6)
    np.testing.assert_allclose(np.expm1(count), (new == keys.T).sum(axis=0), rtol=1e-5)


def test_the_weighted_ridge_agrees_with_scikit_learns():
    random = np.random.default_rng(2)
    design, weights = random.normal(size=(200, 30)).astype(np.float32), random.random(200)
    rows = Rows(pl.DataFrame(), design[:, 0] + random.normal(5, 1, 200), RMSE, weights=weights)
    slopes, intercept, penalty = additive._ridge(design, rows)
    peer = Ridge(penalty).fit(design, rows.targets, rows.relative_weights)
    assert 5 < penalty < 200  # The noise's variance over the slopes' is 30.
    np.testing.assert_allclose(
        [*slopes[:, 0], *intercept], [*peer.coef_, peer.intercept_], atol=1e-5
    )


@pytest.mark.parametrize("quantile", [0.2, 0.9])
def test_boosting_finds_a_quantile_that_depends_on_the_features(quantile):
    random = np.random.default_rng(3)
    spread = random.choice([1.0, 10], 4000)
    task = Task(METRICS["pinball"]({"quantile": quantile}), 0)
    rows = Rows(pl.DataFrame({"x": spread}), spread * random.exponential(size=4000), task)
    found = fitted(rows, recipe="boosting", leaves=2)[1].predict(pl.DataFrame({"x": [1.0, 10]}))
    np.testing.assert_allclose(
        found[:, 0], -np.log(1 - quantile) * np.array([1, 10]), rtol=0.15, atol=0.15
    )


def test_a_target_that_goes_by_pairs_of_categories_is_learnt():
    random = np.random.default_rng(4)
    shop, item = random.integers(25, size=(2, 4000))
    features = pl.DataFrame({"shop": shop, "item": item}).cast(pl.String)
    targets = random.normal(size=(25, 25))[shop, item] + random.normal(0, 0.3, 4000)
    score, fit = fitted(Rows(features, targets, RMSE), recipe="auto", budget=20)
    assert score < 0.55
    assert next(iter(fit.importances)) == "mean target by shop and item"


def in_time(shape, days):
    random, day = np.random.default_rng(5), np.linspace(0, 1.5 * days, 900)
    features = pl.DataFrame({"day": day, "x": (x := random.normal(size=900))})
    targets = shape(day) + np.abs(x) + random.normal(0, 0.2, 900)
    rows = Rows(features[:600], targets[:600], RMSE, day[:600], horizon=days / 2)
    fit = fitted(rows, recipe="auto", time_column="day")[1]
    return RMSE.score(targets[600:], fit.predict(features[600:]))


def test_a_lasting_trend_is_carried_forward():
    assert in_time(lambda day: day / 100, 1000) < 0.6  # Holding the last level gives 2.9.


def test_a_trend_that_has_ended_is_not():
    assert in_time(lambda day: np.minimum(day, 400) / 100, 1000) < 0.6


def test_half_a_years_rise_is_not_taken_for_a_trend():
    assert in_time(lambda day: -np.cos(day * 2 * np.pi / 365), 180) < 0.6  # A line gives 1.3.


def test_a_fold_is_judged_as_far_ahead_as_the_test_rows_reach():
    rows = Rows(pl.DataFrame(), np.zeros(100), RMSE, np.arange(100.0), horizon=25)
    reached = [rows_ahead(rows, each)[[0, -1]].tolist() for each in rows.folds(5).splits()]
    assert reached == [[50, 74], [60, 84], [70, 94], [80, 99], [90, 99]]


def test_the_model_is_the_same_on_any_number_of_threads(monkeypatch):
    rows, outputs = curved(), []
    for threads in (1, 3):
        monkeypatch.setattr(effort.pl, "thread_pool_size", lambda threads=threads: threads)
        outputs.append(fitted(rows, recipe="auto")[1].predict(rows.features))
    np.testing.assert_array_equal(*outputs)


@pytest.mark.slow
@pytest.mark.parametrize("times", [None, np.arange(300.0)])
def test_a_refit_runs_only_the_chosen_members_and_gives_the_same_model(times):
    rows = replace(curved(), times=times)
    first = fitted(rows, recipe="auto")[1]
    chosen = first.details["chosen"]["members"]
    again = fitted(rows, Circumstances(chosen=chosen), recipe="auto")[1]
    assert len(again.details["tuning"]) == len(chosen) < len(first.details["tuning"])
    np.testing.assert_array_equal(again.predict(rows.features), first.predict(rows.features))


def test_a_learner_that_fails_does_not_lose_the_others(monkeypatch):
    monkeypatch.setattr(candidates, "fit_extra_trees", lambda *_: 1 / 0)
    score, fit = fitted(curved(), recipe="auto", budget=16)
    assert score < 0.9
    assert [each.get("error") for each in fit.details["tuning"]] == [
        *[None] * 3,
        "It hit an internal error (ZeroDivisionError).",
    ]
    monkeypatch.setattr(candidates, "boost_in_step", lambda *_, **__: 1 / 0)
    with pytest.raises(InvalidInputError, match="Every trial failed"):
        fitted(curved(), recipe="boosting")


def test_kept_trials_are_not_run_again(monkeypatch):
    rows, kept = curved(), Circumstances(Remembered())
    score, _ = fitted(rows, kept, recipe="auto", budget=16)
    monkeypatch.setattr(candidates.Candidate, "fit", lambda *_: 1 / 0)
    assert fitted(rows, kept, recipe="auto", budget=16)[0] == score


def test_the_driver_waits_for_a_trial_that_another_process_has():
    theirs = Driver().run({"a": lambda _: "theirs"}, unreported)["a"]
    results, answers = Remembered(), iter([Claim.TAKEN, Claim.TAKEN, theirs])
    results.claim = lambda key: next(answers) if key == "a" else Claim.GRANTED
    outcomes = Driver(results).run({"a": lambda _: "ours", "b": lambda _: "ours"}, unreported)
    assert [each.result for each in outcomes.values()] == ["theirs", "ours"]


def test_a_limit_that_has_passed_still_leaves_a_model():
    rows = curved()
    score, fit = fitted(
        rows, Circumstances(deadline=time.monotonic()), recipe="auto", time_limit=1e-3
    )
    assert score < 0.8 * rows.targets.std()
    assert len(fit.details["tuning"]) <= 3


@pytest.mark.slow
def test_a_larger_budget_buys_a_better_model():
    rows = curved()
    (few, _), (many, fit) = (fitted(rows, recipe="auto", budget=each) for each in (8, 60))
    assert len(fit.details["tuning"]) == 15
    assert many < 0.9 * few


def test_rows_without_weight_have_no_say():
    rows = curved()
    weights = (np.arange(len(rows)) % 4 > 0) * 1.0
    scores = [
        fitted(
            replace(rows, targets=np.where(weights, rows.targets, other), weights=weights),
            recipe="boosting",
        )[0]
        for other in (-999, -5)
    ]
    assert scores[0] == pytest.approx(scores[1], rel=0.1)


def test_a_code_in_a_flag_does_not_send_a_later_row_far_off():
    day, flag = np.arange(300.0), np.arange(300) % 2 * 1.0
    rows = Rows(pl.DataFrame({"t": day, "flag": flag}), day / 100 + flag, RMSE, day, horizon=50)
    fit = fitted(rows, recipe="auto", budget=24)[1]
    assert fit.predict(pl.DataFrame({"t": 350.0, "flag": -999.0})) == pytest.approx(3.5, abs=1.1)


@pytest.mark.parametrize(
    ("name", "drift", "expected"),
    [("SaleYear", 0, True), ("candidate_no", 0, False), ("batch", 0.01, True), ("row", 0, False)],
)
def test_a_number_is_time_by_its_name_or_its_drift(name, drift, expected):
    numbers = np.arange(300.0) // 4
    targets = drift * np.arange(300) + np.random.default_rng(6).normal(size=300)
    assert is_time(name, numbers, targets) == expected
    assert not is_time(name, numbers, (numbers > 50) * 1.0)


def test_a_cached_model_is_dropped_once_the_code_gives_other_outputs(tmp_path, monkeypatch):
    rows, path = curved(), tmp_path / "model"
    fit = fitted(rows, recipe="boosting", rounds=5)[1]
    model_cache.save(path, [Pipeline(fit, RMSE.metric.usual_rule)], rows.features[:20])
    assert model_cache.load(path)
    monkeypatch.setattr(Blend, "combine", lambda _, members: members[0] + 1)
    assert model_cache.load(path) is None


def test_members_are_scored_by_the_competitions_metric():
    rows = curved()
    rows = replace(rows, targets=np.exp(rows.targets), task=Task(METRICS["smape"](), 0))
    score, fit = fitted(rows, recipe="boosting", leaves=8, rounds=50)
    assert fit.details["members"][0]["cv_score"] == pytest.approx(score, rel=0.1)


def test_a_wide_table_is_narrowed_to_the_columns_that_a_pilot_found_useful():
    rows = curved(1800)
    noise = np.random.default_rng(7).integers(2, size=(1800, 105)) * 1.0
    rows = replace(rows, features=rows.features.hstack(pl.DataFrame(noise).rename("{}x".format)))
    score, fit = fitted(rows, recipe="auto", budget=8)
    pilot, second = (each["settings"] for each in fit.details["tuning"])
    assert "columns" not in pilot
    assert 2 <= second["columns"] < 50
    assert score < 0.5


def test_a_numeric_id_with_a_few_rows_each_gets_its_mean_target():
    random = np.random.default_rng(8)
    ids, unit = random.choice(10**6, 800, replace=False), np.arange(3200) % 800
    targets = random.normal(size=800)[unit] + random.normal(0, 0.2, 3200)
    rows = Rows(pl.DataFrame({"unit": ids[unit] * 1.0}), targets, RMSE)
    assert fitted(rows, recipe="boosting", leaves=8)[0] < 0.6
