"""The posterior blend, planned probes, forecasts and rehearsals, through HTTP."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import roc_auc_score

from app.methods.probing.simulation import World, simulate
from app.methods.scoring.registry import METRICS
from tests.support import expect, problem, public_aucs, solution_of

WORLD = World(train_rows=60, test_rows=4000, features=30, active_features=5, public_fraction=0.5)


def hosted(service, metric="auc", **rules):
    api, simulation = (
        service.competition(metric, **rules),
        simulate(WORLD, 1, regression=metric == "rmse"),
    )
    api.upload(**simulation.tables(), solution=solution_of(simulation))
    return api, simulation


def submit_all(api, result):
    return [expect(api.post(f"submissions/{each}/submit")) for each in result["submissions"]]


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["planned", "feature"])
@pytest.mark.parametrize("metric", ["auc", "log_loss", "rmse"])
def test_probing_improves_the_default_blend_and_its_forecast_holds(service, metric, kind):
    api, simulation = hosted(service, metric)
    before = api.run("blends")["submission"]
    for _ in range(3):
        submit_all(api, api.run("probes", kind=kind, count=7))
    after = api.run("blends")
    forecast = api.run(f"submissions/{after['submission']}/forecast")
    assert api.run("finals/recommendation")["submissions"][0] == after["submission"]
    old, new = submit_all(api, {"submissions": [before, after["submission"]]})
    assert METRICS[metric]().sign * (new["private_score"] - old["private_score"]) > 0.005
    for board in ("public", "private"):
        interval = forecast[board]
        assert (
            abs(new[f"{board}_score"] - interval["mean"])
            < interval["high"] - interval["low"]
            < 0.12
        )

    blend = api.get(f"blends/{after['blend']}")
    strongest = blend["features"][np.abs(simulation.weights).argmax()]
    assert (blend["method"], blend["contradictions"]) == ("posterior", [])
    assert strongest["probability"] > 0.99
    assert strongest["low"] < strongest["coefficient"] < strongest["high"]
    assert np.median([row["probability"] for row in blend["features"]]) < 0.2
    signal = (simulation.test / simulation.test.std(axis=0)) @ list(blend["coefficients"].values())
    ranks = np.argsort(np.argsort([signal, api.frame(after["submission"])["target"]]))
    assert np.corrcoef(ranks)[0, 1] > 0.99999


def test_teammates_planning_at_once_get_different_probes(service):
    api, _ = service.simulated(WORLD, daily_limit=3)
    with ThreadPoolExecutor(3) as pool:
        results = list(pool.map(lambda _: api.run("probes", kind="planned"), range(3)))
    assert all(len(each["gains"]) == 3 and each["expected_gain"] > 0 for each in results)
    assert [(each["probe_kind"], each["duplicate_of"]) for each in api.listed()] == [
        ("planned", None)
    ] * 9


def test_the_same_data_give_the_same_planned_files(service):
    files = []
    for _ in range(2):
        api, _ = service.simulated(WORLD)
        files.append(
            list(map(api.content, api.run("probes", kind="planned", seed=7)["submissions"]))
        )
    assert files[0] == files[1]


@pytest.mark.parametrize("kind", ["planned", "feature"])
def test_a_typo_is_flagged_and_does_no_harm(service, kind):
    api, simulation = service.simulated(WORLD.model_copy(update={"train_rows": 250}))
    public, scores = simulation.public, {}
    for submission in api.run("probes", kind=kind, count=25)["submissions"]:
        scores[submission] = roc_auc_score(
            simulation.test_labels[public], api.frame(submission)["target"].filter(public)
        )
    expect(
        api.post(
            "scores", [{"submission": key, "public_score": score} for key, score in scores.items()]
        )
    )
    clean = api.blend("posterior")
    typo = 0.95 if kind == "feature" else scores[submission] - 0.2
    expect(api.post("scores", [{"submission": submission, "public_score": typo}], replace=True))
    spoilt = api.blend("posterior")
    (found,) = spoilt["contradictions"]
    assert (found["submission"], clean["contradictions"]) == (submission, [])
    overview = api.get("overview")
    assert overview["best_public"]["id"] != submission
    assert f"#{submission} contradicts" in overview["next_step"]["message"]
    assert found["expected"] == pytest.approx(scores[submission], abs=0.05)
    assert "typo" in spoilt["warnings"][0]
    assert spoilt["coefficients"] == pytest.approx(clean["coefficients"], abs=0.08)


def test_categories_gaps_and_long_tails_carry_signal(service):
    random, rows = np.random.default_rng(0), 3000
    city, count, gap = (
        random.choice(["Bern", "Oslo", "Rome"], rows),
        np.exp(2 * random.normal(size=rows)),
        random.random(rows) < 0.3,
    )
    target = 2 * (city == "Oslo") + np.log(count) / 2 - 2 * gap + random.normal(0, 0.5, rows) > 0
    table = pl.DataFrame(
        {
            "id": range(rows),
            "target": target,
            "city": city,
            "count": count,
            "flat": 1,
            "age": np.where(gap, np.nan, random.normal(size=rows)),
        }
    )
    api = service.competition(public_fraction=0.5)
    api.upload(train=table[:300], test=table[300:].drop("target"))
    blend = api.blend("posterior")
    coefficients = blend["coefficients"]
    assert coefficients["age is missing"] < -0.3 < 0.3 < coefficients["rank of count"]
    assert coefficients["city=Oslo"] > coefficients["city=Bern"]
    assert (coefficients["flat"], blend["skipped"]) == (0, {})
    assert roc_auc_score(target[300:], api.frame(blend["submission"])["target"]) > 0.95


def test_a_model_that_knows_more_than_a_line_is_believed_on_its_score(service):
    random = np.random.default_rng(1)
    a, b = random.normal(size=(2, 4000))
    target = a + 2 * a * b + random.normal(0, 0.5, 4000) > 0
    table = pl.DataFrame({"id": range(4000), "target": target, "a": a, "b": b})
    api = service.competition(public_fraction=0.5)
    api.upload(
        train=table[:200],
        test=table[200:].drop("target"),
        solution=table[200:].select("id", "target", Usage=pl.Series(["Public", "Private"] * 1900)),
    )
    submit_all(api, api.run("probes", kind="feature"))
    clever = expect(
        api.submit({"id": range(200, 4000), "target": (a + 2 * a * b)[200:]}, submit=False), 201
    )["id"]
    assert "neither a score nor" in api.run(f"submissions/{clever}/forecast")["warnings"][0]
    (scored,) = submit_all(api, {"submissions": [clever]})
    blend = api.blend("posterior")
    assert str(clever) in blend["members"]
    (blended,) = submit_all(api, {"submissions": [blend["submission"]]})
    assert 1 - blended["private_score"] < 1.02 * (1 - scored["private_score"])
    result = api.run("finals/recommendation")
    assert (set(result["submissions"]), result["contradictions"]) == (
        {clever, blend["submission"]},
        [],
    )
    assert result["ranking"][0]["private"]["mean"] == pytest.approx(
        scored["private_score"], abs=0.03
    )


def test_a_feature_probe_keeps_its_file_when_the_training_table_changes(service):
    api = service.competition("rmse")
    api.upload(train="id,target,a\n1,10,1\n2,30,2\n", test="id,a\n3,-1\n4,1\n")
    (probe,) = api.run("probes", kind="feature")["submissions"]
    api.upload(train="id,target,a\n1,0,1\n2,1,2\n")
    assert api.frame(probe)["target"].to_list() == [17, 23]


def test_the_calibrated_blend_reports_its_curve_and_uses_the_diagnostic_files(service):
    api, simulation = service.simulated(WORLD)
    expect(api.score_features(public_aucs(simulation)))
    files = [
        *api.run("probes", kind="row_sum")["submissions"],
        *(api.blend("raw", train_weight=weight)["submission"] for weight in (1, 0)),
    ]
    public = simulation.public
    scores = [
        roc_auc_score(simulation.test_labels[public], api.frame(each)["target"].filter(public))
        for each in files
    ]
    expect(
        api.post(
            "scores",
            [
                {"submission": key, "public_score": score}
                for key, score in zip(files, scores, strict=True)
            ],
        )
    )
    blend = api.blend("calibrated")
    observed = blend["calibration"]["observed"]
    assert [
        observed[f"{name}_public"] for name in ("row_sum", "train_weights", "public_weights")
    ] == scores
    assert 3 <= blend["active_features"] <= 12
    raw, final = np.transpose(blend["curve"])
    for row in blend["features"]:
        assert row["coefficient"] == pytest.approx(np.interp(row["raw"], raw, final), abs=1e-3)
    assert api.run("simulations") == blend["calibration"]
    assert api.run("rehearsals", probes=0)["world"] == blend["calibration"]["world"]


def test_a_rehearsal_shows_what_a_board_leaks_and_leaves_the_ledger_alone(service):
    api, _ = hosted(service, team_jobs=True, daily_limit=10)
    plain, laddered = (
        api.run("rehearsals", against="solution", probes=25, ladder=ladder)["curve"]
        for ladder in (None, {})
    )
    assert [(point["day"], point["probes"]) for point in plain] == [
        (0, 0),
        (1, 10),
        (2, 20),
        (3, 25),
    ]
    assert plain[-1]["private"] > laddered[-1]["private"]
    assert plain[-1]["held_back"] == 0 < laddered[-1]["held_back"]
    assert (api.listed(), api.get("quota")["used"]) == ([], 0)

    team = api.team("a")
    assert "admin" in problem(team.post("rehearsals", {"against": "solution"}), 403)
    options = {"strategy": "feature", "blend": {"method": "cap"}, "probes": 40, "score_decimals": 2}
    curve = team.run("rehearsals", world=WORLD.model_dump(), **options)["curve"]
    assert curve[-1]["probes"] == 30
    assert curve[-1]["private"] > curve[0]["private"]
    assert team.run("rehearsals", probes=5)["world"]["features"] == 30
    assert "cells" in problem(team.post("rehearsals", {"world": {"test_rows": 10**9}}), 422)


@pytest.mark.parametrize(
    ("metric", "path", "body", "words"),
    [
        ("median_ae", "blends", {}, "your own"),
        ("quadratic_kappa", "probes", {"kind": "planned"}, "not quadratic_kappa"),
        ("log_loss", "probes", {"kind": "feature"}, "two classes, not 3. Submit `planned`"),
        ("rmse", "blends", {"method": "cap"}, "`posterior`"),
        ("rmse", "probes", {"kind": "constant"}, "`planned`"),
        ("mae", "ensembles", {"method": "quiz", "submissions": [1, 2]}, "rmse"),
    ],
)
def test_an_unsuitable_metric_is_refused_with_what_to_do(service, metric, path, body, words):
    api = service.competition(metric, public_fraction=0.5)
    api.upload(train="id,target,a\n1,0,1\n2,1,2\n3,2,3\n", test="id,a\n4,1\n5,2\n")
    assert words in problem(api.post(path, body), 422)


@pytest.mark.parametrize("metric", ["auc", "log_loss", "rmse"])
def test_the_smallest_competition_works(service, metric):
    api = service.competition(metric, public_fraction=1, score_decimals=1)
    api.upload(
        train="id,target,a\n1,0,1\n2,1,2\n",
        test="id,a\n3,1\n4,2\n5,3\n",
        solution="id,target\n3,0\n4,1\n5,1\n",
    )
    submit_all(api, api.run("probes", kind="planned"))
    expect(api.submit("id,target\n3,1\n4,1\n5,1\n"), 201)
    blend = api.blend("posterior", train_weight=0)
    assert blend["coefficients"]["a"] > 0
    assert api.run(f"submissions/{blend['submission']}/forecast")["private"]["high"] >= 0


def test_a_quiz_ensemble_beats_its_members(service):
    api, simulation = hosted(service, "rmse")
    ids, active = simulation.tables()["test"]["id"], np.flatnonzero(simulation.weights)
    members = [
        expect(
            api.submit({"id": ids, "target": 3 * simulation.weights[at] * simulation.test[:, at]}),
            201,
        )
        for at in active
    ]
    result = api.run("ensembles", method="quiz", submissions=[each["id"] for each in members])
    assert sum(result["weights"].values()) == pytest.approx(1)
    (blended,) = submit_all(api, {"submissions": [result["submission"]]})
    assert blended["private_score"] < min(each["private_score"] for each in members) - 0.1
    unscored = expect(api.submit({"id": ids, "target": 0 * ids}, submit=False), 201)["id"]
    body = {"method": "quiz", "submissions": [unscored, members[0]["id"]]}
    assert "no measured public score" in problem(api.post("ensembles", body), 422)
