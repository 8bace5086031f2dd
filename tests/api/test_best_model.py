"""Probing on top of a team's models, through HTTP."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import polars as pl
import pytest

from app.methods.scoring.registry import METRICS
from tests.boards import TEST_ROWS, TRAIN_ROWS, boosted, classes_of, drifting
from tests.references import REFERENCES
from tests.support import expect, problem


class Team:
    """A team with a boosted model, in an external competition whose board the test plays."""

    def __init__(
        self,
        service,
        metric="rmse",
        *,
        classes=0,
        targets=1,
        earliest=False,
        shuffled=False,
        **rules,
    ):
        table, rents = drifting(drift=int(not shuffled), shuffled=shuffled)
        self.metric, self.names = metric, [f"y{at}" for at in range(targets)]
        self.columns = list("012") if classes > 2 and metric == "log_loss" else self.names
        truths = [rents * table["area"].to_numpy() ** -at for at in range(targets)]
        truths = [classes_of(each, classes).astype(int) if classes else each for each in truths]
        self.truth, places = np.transpose(truths)[TRAIN_ROWS:], np.arange(TEST_ROWS)
        self.public = (places if earliest else np.random.default_rng(0).permutation(places)) < 800
        outputs = [boosted(table, each, classes) for each in truths]
        kept = slice(None) if len(self.columns) > targets else slice(-1, None)
        self.outputs, self.out_of_fold = (
            np.hstack([each[at][:, kept] for each in outputs]) for at in (0, 1)
        )
        if METRICS[metric].task_type in ("labels", "ordinal"):
            self.outputs, self.out_of_fold = (
                outputs[0][at].argmax(axis=1)[:, None] for at in (0, 1)
            )
        self.table = table.with_row_index("id").with_columns(
            pl.DataFrame(np.transpose(truths), self.names)
        )
        self.api = service.competition(metric, target=self.names, public_fraction=0.4, **rules)
        self.api.upload(
            train=self.table[:TRAIN_ROWS], test=self.table[TRAIN_ROWS:].drop(self.names)
        )

    def upload(self, outputs=None, out_of_fold=None):
        file = pl.DataFrame(self.outputs if outputs is None else outputs, self.columns)
        submission = expect(self.api.submit(file.with_row_index("id", TRAIN_ROWS)), 201)["id"]
        if out_of_fold is not None:
            file = pl.DataFrame(out_of_fold, self.columns).with_row_index("id")
            expect(self.api.request("PUT", f"submissions/{submission}/out-of-fold", file=file))
        self.submit([submission])
        return submission

    def score(self, submission, rows):
        file, truth = (
            self.api.frame(submission).select(self.columns).to_numpy()[rows],
            self.truth[rows],
        )
        files = [file] if len(self.columns) > len(self.names) else file.T
        return float(np.mean(list(map(REFERENCES[self.metric], truth.T, files, strict=True))))

    def submit(self, submissions):
        scores = [
            {"submission": each, "public_score": round(self.score(each, self.public), 5)}
            for each in submissions
        ]
        expect(self.api.post("scores", scores))

    def probe(self, count=5):
        result = self.api.run("probes", kind="planned", count=count)
        self.submit(result["submissions"])
        return result

    def loss(self, submission):
        return abs(METRICS[self.metric].higher_is_better - self.score(submission, ~self.public))

    def baselines(self):
        return [each["id"] for each in self.api.listed(origin="baseline")]


def test_probes_improve_the_best_model_and_the_report_says_how(service):
    team = Team(service)
    own = team.upload()
    assert "public_by" in " ".join(team.api.blend("posterior")["warnings"])
    baselines, first = team.baselines(), team.probe()
    assert first["worthwhile"]
    assert len(team.api.listed(job=int(first["zip"].split("=")[1]))) == 5
    team.probe()
    blend = team.api.blend("posterior")
    assert team.loss(blend["submission"]) < 0.7 * team.loss(own)
    assert (blend["public_rows"], blend["warnings"], blend["scores"]) == ("random", [], 11)
    assert {own, *baselines} >= set(map(int, blend["members"])) > {own}
    assert sum(blend["members"].values()) == pytest.approx(1, abs=0.01)
    texts = "; ".join(each["text"] for each in blend["corrections"])
    assert "% higher overall" in texts
    assert "by date" in texts
    assert team.baselines() == baselines
    result = team.api.run("finals/recommendation")
    assert own not in result["submissions"]
    assert not {each["submission"] for each in result["ranking"]} & set(baselines)
    private = team.api.run(f"submissions/{own}/forecast")["private"]
    assert private["mean"] == pytest.approx(team.loss(own), abs=private["high"] - private["low"])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("metric", "classes", "targets"),
    [
        *((name, 0, 1) for name in ("rmsle", "r2", "mae")),
        *((name, 2, 1) for name in ("gini", "brier", "f1")),
        *((name, 3, 1) for name in ("log_loss", "accuracy")),
        ("rmse", 0, 2),
        ("log_loss", 2, 2),
    ],
)
def test_each_kind_of_metric_can_be_probed(service, metric, classes, targets):
    team = Team(service, metric, classes=classes, targets=targets)
    own = team.upload()
    team.probe()
    team.probe()
    blend = team.api.blend("posterior")
    assert team.loss(blend["submission"]) < 0.97 * team.loss(own)
    assert blend["contradictions"] == []
    assert team.api.run("rehearsals", probes=2)["curve"][-1]["probes"] == 2


@pytest.mark.slow
def test_the_baselines_are_fitted_once_for_each_training_table(service):
    team = Team(service, shuffled=True)
    with ThreadPoolExecutor(2) as pool:
        blends = list(pool.map(lambda _: team.api.blend("posterior"), range(2)))
    blends.append(team.api.blend("posterior"))
    first = team.baselines()
    assert [set(map(int, each["members"])) for each in blends] == [set(first)] * 3
    assert len({team.api.content(each["submission"]) for each in blends}) == 1
    team.api.upload(train=team.table[: TRAIN_ROWS - 100])
    assert not set(map(int, team.api.blend("posterior")["members"])) & set(first)
    assert len(team.baselines()) == 2 * len(first)


@pytest.mark.slow
def test_probes_that_are_not_worth_their_quota_change_the_next_step(service):
    team = Team(service, shuffled=True)
    team.upload(out_of_fold=team.out_of_fold)
    for _ in range(6):
        result = team.api.run("probes", kind="planned", count=10)
        if not result["worthwhile"]:
            break
        team.submit(result["submissions"])
        team.api.run("blends")
    assert "not worth their quota" in result["warnings"][0]
    step = team.api.get("overview")["next_step"]
    assert (step["action"], "not worth" in step["message"]) == ("train", True)


@pytest.mark.slow
@pytest.mark.parametrize("count", [1, 3])
def test_one_probe_finds_out_that_the_earliest_rows_are_public(service, count):
    team = Team(service, earliest=True)
    own = team.upload()
    for _ in range(3):
        team.probe(count)
    assert sum("latest rows" in each["description"] for each in team.api.listed()) == 1
    blend = team.api.blend("posterior")
    assert blend["public_rows"] == "earliest"
    assert team.loss(blend["submission"]) < team.loss(own)


def test_public_by_splits_a_solution_and_saves_the_probe(service):
    team = Team(service, earliest=True, public_by="Date")
    team.api.upload(solution=team.table[TRAIN_ROWS:].select("id", "y0").reverse())
    file = pl.DataFrame(team.outputs, ["y0"]).with_row_index("id", TRAIN_ROWS)
    entry = expect(team.api.submit(file), 201)
    assert entry["public_score"] == pytest.approx(team.score(entry["id"], team.public), abs=1e-5)
    team.api.run("probes", kind="planned")
    assert not any("latest rows" in each["description"] for each in team.api.listed())
    assert team.api.blend("posterior")["public_rows"] == "earliest"
    assert "fixed" in problem(team.api.request("PATCH", body={"public_by": None}), 409)


def test_public_by_must_name_a_test_column(service):
    api = service.competition(public_fraction=0.5, public_by="day")
    assert "`test`" in problem(api.put_table("solution", "id,target\n1,0\n2,1\n"), 409)
    assert "'day'" in problem(api.put_table("test", "id,a\n1,1\n2,2\n"), 422)
    expect(api.request("PATCH", body={"public_by": "id"}))
    api.upload(test="id,a\n10,1\n9,2\n8,3\n11,4\n", solution="id,target\n8,0\n9,1\n10,0\n11,1\n")
    assert expect(api.submit("id,target\n8,0\n9,1\n10,3\n11,2\n"), 201)["public_score"] == 1
    other = service.competition()
    other.upload(test="id,a\n1,1\n2,2\n")
    assert "'day'" in problem(other.request("PATCH", body={"public_by": "day"}), 422)


@pytest.mark.parametrize(("metric", "classes"), [("smape", 0), ("quadratic_kappa", 3)])
def test_finals_use_validation_under_a_metric_that_cannot_be_probed(service, metric, classes):
    team = Team(service, metric, classes=classes, shuffled=True)
    assert "out-of-fold" in problem(team.api.post(f"submissions/{team.upload()}/forecast"), 422)

    def spoilt(outputs):
        return np.where(np.arange(len(outputs))[:, None] % 8, outputs, outputs[::-1])

    good = team.upload(team.outputs, team.out_of_fold)
    lucky = team.upload(spoilt(team.outputs), spoilt(team.out_of_fold))
    luck = team.score(good, team.public) * (1 + METRICS[metric]().sign * 0.002)
    expect(
        team.api.post(
            "scores", [{"submission": lucky, "public_score": round(luck, 5)}], replace=True
        )
    )
    best, worse = team.api.run("finals/recommendation")["ranking"]
    assert worse["submission"] == lucky
    width = best["private"]["high"] - best["private"]["low"]
    assert best["private"]["mean"] == pytest.approx(team.score(good, ~team.public), abs=width)
    assert width < 0.2 * best["private"]["mean"]


@pytest.mark.slow
def test_a_rehearsal_on_the_training_rows_plays_both_kinds_of_board(service):
    api = Team(service).api
    random, earliest = (
        api.run("rehearsals", probes=5, public_rows=each) for each in ("random", "earliest")
    )
    assert random["world"] is None
    assert [each["probes"] for each in earliest["curve"]] == [0, 5]
    assert random["reference"] != earliest["reference"]
    assert random["curve"][-1]["private"] < 1.02 * random["reference"]["private"]
    assert api.listed() == []
    assert "`training`" in problem(
        api.post("rehearsals", {"against": "simulation", "public_rows": "random"}), 422
    )


@pytest.mark.slow
def test_a_column_named_like_a_pattern_is_a_feature_like_any_other(service):
    team, name = Team(service), "^a.*$"
    for table, rows in (
        ("train", team.table[:TRAIN_ROWS]),
        ("test", team.table[TRAIN_ROWS:].drop("y0")),
    ):
        team.api.upload(**{table: rows.write_csv().replace("area", name, 1)})
    team.probe(2)
    assert team.api.blend("posterior")["coefficients"][name] > 100
    assert team.api.run("rehearsals", probes=0)["public_rows"] == "random"


@pytest.mark.slow
def test_under_the_ladder_no_probe_is_spent_on_the_split_and_a_usage_overrides_public_by(service):
    team = Team(service, ladder={}, public_by="date")
    usage = pl.Series("Usage", np.where(team.public, "Public", "Private"))
    team.api.upload(solution=team.table[TRAIN_ROWS:].select("id", "y0", usage))
    team.api.run("probes", kind="planned")
    assert not any("latest rows" in each["description"] for each in team.api.listed())
    assert team.api.blend("posterior")["public_rows"] is None
