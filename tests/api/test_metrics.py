"""Every metric and every shape of competition, from hosting through training to ensembles."""

import io
from datetime import UTC, datetime

import numpy as np
import polars as pl
import pytest
from sklearn import metrics

from app.methods.scoring.registry import METRICS
from tests.references import COMPUTED, draw_predictions, draw_truth, reference_of, usual_classes
from tests.support import expect, problem, running_service
from tests.tasks import QUICK, posts, upload_split
from tests.web.pages import SECTIONS, html, signed_in

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning:sklearn")

ROWS = 300
IDS, IS_PUBLIC = np.arange(ROWS) + 1000, np.arange(ROWS) % 7 < 3
USAGE = np.where(IS_PUBLIC, "Public", "Private")
BOOSTING = {"recipe": "boosting", "folds": 3, **QUICK["boosting"]}
IN_EVERY_RUN = ("f1", "map_at_k", "rmsle")


def as_file(metric, predictions):
    if metric.task_type == "ranked_labels":
        return {"id": IDS, "target": [" ".join(map(str, row)) for row in predictions.astype(int)]}
    if predictions.ndim == 2:
        return {"id": IDS} | {str(at): column for at, column in enumerate(predictions.T)}
    return {"id": IDS, "target": predictions}


def from_file(metric, frame):
    if metric.task_type == "ranked_labels":
        return np.array([cell.split() for cell in frame["target"]], dtype=float)
    return frame[:, 1:].to_numpy().squeeze().astype(float)


def features_of(truth, random):
    return {name: np.log1p(truth) + random.normal(0, 0.3, len(truth)) for name in ("a", "b")}


def out_of_fold(api, submission, **params):
    response = api.request("GET", f"submissions/{submission}/out-of-fold", **params)
    return pl.read_csv(io.BytesIO(response.content))


def show_pages(service, api, *others):
    with signed_in(service, service.token) as browser:
        for page in (*SECTIONS, "/settings", *others):
            html(browser, f"/c/{api.slug}{page}")


@pytest.mark.parametrize(
    "name",
    [
        pytest.param(name, marks=[pytest.mark.slow] * (name not in IN_EVERY_RUN))
        for name in COMPUTED
    ],
)
def test_a_metric_is_hosted_trained_and_ensembled(service, name):
    metric, random = METRICS[name](), np.random.default_rng(0)
    classes, reference = usual_classes(metric), reference_of(metric)
    known, truth = (draw_truth(classes, ROWS, random) for _ in range(2))
    api = service.competition(name, ladder={}, score_decimals=9)
    api.upload(
        train={"id": IDS - ROWS, "target": known} | features_of(known, random),
        test={"id": IDS} | features_of(truth, random),
        solution={"id": IDS, "target": truth, "Usage": USAGE},
    )

    weak, strong = (draw_predictions(metric, truth, classes, random, skill) for skill in (0.7, 3))
    team = api.team("Owls")
    entries = [expect(team.submit(as_file(metric, each)), 201) for each in (weak, strong, weak)]
    assert [each["held_back"] for each in entries] == [False, False, True]
    exact = api.get(f"submissions/{entries[1]['id']}")["exact_scores"]
    expected = [reference(truth[part], strong[part]) for part in (IS_PUBLIC, ~IS_PUBLIC)]
    assert [exact["public"], exact["private"]] == pytest.approx(expected)
    assert api.listed("leaderboard")[0]["score"] == pytest.approx(expected[0], abs=1e-8)

    models = [api.run("models", **BOOSTING | {"leaves": leaves}) for leaves in (2, 4)]
    members = [each["submission"] for each in models]
    made = [api.run("ensembles", method=each, submissions=members) for each in ("mean", "greedy")]
    for result in (models[0], *made):
        validated = from_file(metric, out_of_fold(api, result["submission"]))
        assert result["cv_score"] == pytest.approx(reference(known, validated))
        predicted = from_file(metric, api.frame(result["submission"]))
        shuffled = reference(random.permutation(truth), predicted)
        assert metric.sign * (reference(truth, predicted) - shuffled) > 0.05
        assert api.get(f"submissions/{result['submission']}")["has_probabilities"] == (
            metric.task_type in ("labels", "ordinal", "ranked_labels")
        )
    show_pages(service, api, "/leaderboard", f"/models/{models[0]['model']}")


def test_several_targets_with_weights_and_a_key_of_two_columns(service):
    random, keys = np.random.default_rng(1), {"shop": IDS % 3, "day": IDS // 3}
    known, truth = random.integers(2, size=(2, 2, ROWS))
    weights = random.exponential(size=ROWS)

    def table(targets):
        return keys | {"x": targets[0] + random.normal(size=ROWS), "z": random.normal(targets[1])}

    api = service.competition(id_column=["shop", "day"], target=["a", "b"], weight_column="w")
    api.upload(
        train=table(known) | {"day": IDS // 3 - ROWS, "a": known[0], "b": known[1], "w": weights},
        test=table(truth),
        solution=keys | {"a": truth[0], "b": truth[1], "w": weights, "Usage": USAGE},
    )

    def mean_auc(targets, frame, rows):
        pairs = zip(targets, frame.select("a", "b").to_numpy().T, strict=True)
        return np.mean(
            [
                metrics.roc_auc_score(*(each[rows] for each in pair), sample_weight=weights[rows])
                for pair in pairs
            ]
        )

    models = [api.run("models", **BOOSTING, seed=seed, time_column=None) for seed in (0, 1)]
    stacked = api.run("ensembles", method="stack", submissions=[m["submission"] for m in models])
    for result in (models[0], stacked):
        validated = out_of_fold(api, result["submission"])
        assert result["cv_score"] == pytest.approx(mean_auc(known, validated, slice(None)))
    file = api.frame(stacked["submission"])
    assert file.columns == ["shop", "day", "a", "b"]
    entry = expect(api.submit(file.reverse().select("b", "day", "a", "shop")), 201)
    assert entry["exact_scores"]["public"] == pytest.approx(mean_auc(truth, file, IS_PUBLIC))
    assert entry["public_score"] > 0.65
    assert "these are weighted" in problem(api.post("probes", {"kind": "planned", "count": 1}), 422)
    show_pages(service, api, f"/models/{models[0]['model']}")


@pytest.mark.parametrize(
    ("name", "table", "value", "words"),
    [
        ("rmsle", "submission", -0.5, "negative"),
        ("rmsle", "solution", -0.5, "negative"),
        ("mape", "solution", 0, "zero"),
        ("rmspe", "train", 0, "zero"),
    ],
)
def test_a_value_that_the_metric_cannot_take_is_named(service, name, table, value, words):
    api, good = service.competition(name, public_fraction=1), {"id": [1, 2], "target": [3.0, 4.0]}
    api.upload(test={"id": [1, 2]})
    bad = good | {"target": [3.0, value]}
    response = api.submit(bad) if table == "submission" else api.put_table(table, bad)
    assert words in problem(response, 422)
    assert response.json()["errors"][0]["line"] == 3


def test_a_negative_score_is_truncated_towards_zero_and_can_be_reported(service):
    rules, rows = {"public_fraction": 1, "score_decimals": 2}, {"id": [1, 2, 3]}
    hosted, external = (service.competition("r2", **rules) for _ in range(2))
    hosted.upload(test=rows, solution=rows | {"target": [1, 2, 3]})
    file = rows | {"target": [3.0, 2.0, 1.01]}  # Its R² is -2.98005.
    assert expect(hosted.submit(file), 201)["public_score"] == -2.98
    external.upload(test=rows)
    own = expect(external.submit(file), 201)["id"]
    expect(external.post("scores", [{"submission": own, "public_score": -2.98}]))
    problem(external.post("scores", [{"submission": own, "public_score": 1.5}], replace=True), 422)


def test_probabilities_under_a_label_metric_are_kept_and_averaged(service):
    api = service.competition("f1", positive_class="spam")
    api.upload(train={"id": [7, 8], "target": ["spam", "ham"]}, test={"id": [1, 2]})
    files = ([0.9, 0.1], [0.4, 0.6], [0.45, 0.55])
    ids = [expect(api.submit({"id": [1, 2], "target": each}), 201)["id"] for each in files]
    assert api.frame(ids[1])["target"].to_list() == ["ham", "spam"]
    # Two of the three labels say the opposite of the mean probability.
    mean = api.run("ensembles", method="mean", submissions=ids)["submission"]
    assert api.frame(mean)["target"].to_list() == ["spam", "ham"]
    kept = api.request("GET", f"submissions/{mean}/file", probabilities=True).content
    assert pl.read_csv(kept)["target"].to_list() == pytest.approx(np.mean(files, axis=0))


def test_a_custom_metric_keeps_a_ledger_and_refuses_the_rest_by_name(service):
    options = {"higher_is_better": False, "task": "regression"}
    api = service.competition("custom", metric_options=options, daily_limit=5, finals=2)
    api.upload(
        train={"id": [7, 8], "x": [1, 2], "target": [1, 2]}, test={"id": [1, 2], "x": [1, 2]}
    )
    ids = [expect(api.submit({"id": [1, 2], "target": [at, 0]}), 201)["id"] for at in range(3)]
    names = [api.get(f"submissions/{each}")["file_name"] for each in ids]
    now = f"{datetime.now(UTC):%Y-%m-%d %H:%M:%S}"
    history = {"fileName": names, "date": [now] * 3, "status": ["complete"] * 3}
    assert expect(api.post("scores", file=history | {"publicScore": [5, -7, 900]}))["recorded"] == 3
    assert api.get("quota")["remaining"] == 2
    assert api.get("overview")["best_public"]["id"] == ids[1]
    assert api.run("finals/recommendation")["submissions"] == [ids[1], ids[0]]
    mean = api.run("ensembles", method="mean", submissions=ids)["submission"]
    assert api.frame(mean)["target"].to_list() == pytest.approx([1, 0])
    for refused in (
        api.post("models", {}),
        api.post("probes", {"kind": "planned", "count": 1}),
        api.post("blends", {}),
        service.competition("custom", metric_options=options).put_table("solution", {"id": [1]}),
    ):
        assert "custom" in problem(refused, 422)
    show_pages(service, api, f"/submissions/{ids[0]}")


@pytest.mark.parametrize(
    ("rules", "words"),
    [
        ({"metric": "custom"}, "higher_is_better"),
        ({"metric": "pinball", "metric_options": {"quantile": 1}}, "quantile"),
        ({"metric": "auc", "metric_options": {"k": 3}}, "k"),
        ({"metric": "auc", "target": ["a", "a"]}, "a"),
    ],
)
def test_rules_that_do_not_fit_the_metric_are_refused(service, rules, words):
    assert words in problem(service.http.post("/v1/competitions", json={"slug": "x"} | rules), 422)


PACKAGE = """
import numpy as np

from app.methods.scoring.metric import Metric


class WorstError(Metric):
    '''The largest absolute error.'''

    name, title = "worst_error", "Worst error"
    task_type, higher_is_better = "regression", False

    def score(self, truth, predictions, weights=None):
        return float(np.abs(predictions - truth).max())
"""


@pytest.mark.slow
def test_a_hosts_own_metric_is_found_by_its_entry_point(tmp_path, monkeypatch):
    (record := tmp_path / "site" / "own-1.dist-info").mkdir(parents=True)
    (record / "METADATA").write_text("Name: own\nVersion: 1\n")
    (record / "entry_points.txt").write_text(
        "[leadline.metrics]\nworst = own:WorstError\nbroken = own:Missing\n"
    )
    (record.parent / "own.py").write_text(PACKAGE)
    monkeypatch.setenv("PYTHONPATH", str(record.parent))
    random = np.random.default_rng(2)
    known, truth = draw_truth(0, ROWS, random), draw_truth(0, ROWS, random)
    with running_service(tmp_path, workers=1) as service:
        api = service.competition("worst_error", ladder={})
        api.upload(
            train={"id": IDS - ROWS, "target": known} | features_of(known, random),
            test={"id": IDS} | features_of(truth, random),
            solution={"id": IDS, "target": truth, "Usage": USAGE},
        )
        model = api.run("models", **BOOSTING)["submission"]
        errors = np.abs(api.frame(model)["target"].to_numpy() - truth)
        entry = expect(api.post(f"submissions/{model}/submit"))
        assert entry["exact_scores"]["public"] == pytest.approx(errors[IS_PUBLIC].max())
        assert "own:Missing cannot be loaded" in service.log.read_text()


def test_grades_that_nobody_has_do_not_change_kappa(service):
    api, rows = service.competition("quadratic_kappa", public_fraction=1), {"id": range(6)}
    truth, grades = [1, 2, 4, 4, 2, 1], [1, 4, 4, 2, 2, 2]
    api.upload(test=rows, solution=rows | {"target": truth})
    before = expect(api.submit(rows | {"target": grades}), 201)
    api.upload(train={"target": [1, 2, 3, 4]})
    after = expect(api.submit(rows | {"target": grades}), 201)
    expected = metrics.cohen_kappa_score(truth, grades, weights="quadratic")
    assert [each["exact_scores"]["public"] for each in (before, after)] == pytest.approx(
        [expected] * 2
    )


def test_grades_are_learnt_from_text(service):
    table = posts(150, telling=0.5).select("id", "body", pl.col("target").rank("dense"))
    upload_split(api := service.competition("quadratic_kappa"), table, 120)
    assert (
        api.run("models", recipe="text_ensemble", members=["tfidf_stems"], folds=2)["cv_score"]
        > 0.3
    )


def test_class_shares_do_not_move_a_threshold_twice(service):
    x = np.random.default_rng(3).normal(size=(2, 1500))
    table = pl.DataFrame({"id": range(1500), "x": x[0], "target": (x.sum(axis=0) > 2) * 1})
    api = service.competition("balanced_accuracy")
    _, test = upload_split(api, table, 1000)
    plain, moved = (
        metrics.balanced_accuracy_score(
            test["target"],
            api.frame(api.run("models", recipe="bayes_linear", repeats=1, **options)["submission"])[
                "target"
            ],
        )
        for options in ({}, {"class_shares": {"0": 1, "1": 1}})
    )
    assert moved == pytest.approx(plain, abs=0.03)


def test_out_of_fold_labels_do_not_displace_the_probabilities_of_a_mean(service):
    api, known = service.competition("f1"), {"id": [7, 8], "target": [0, 1]}
    api.upload(train=known, test={"id": [1]})
    ids = [expect(api.submit({"id": [1], "target": [each]}), 201)["id"] for each in (0.95, 0.45)]
    for each in ids:
        expect(api.request("PUT", f"submissions/{each}/out-of-fold", file=known))
    mean = api.run("ensembles", method="mean", submissions=ids)["submission"]
    kept = api.request("GET", f"submissions/{mean}/file", probabilities=True).content
    assert pl.read_csv(kept)["target"].item() == pytest.approx(0.7)


def test_the_probabilities_of_a_vote_on_several_targets_can_be_uploaded_again(service):
    api, labels = service.competition("accuracy", target=["y", "z"]), ["a", "b", "c"]
    api.upload(train={"y": labels, "z": [0, 1, 0]}, test={"id": range(3)})
    files = ({"id": range(3), "y": labels, "z": each} for each in ([0, 1, 1], [0, 1, 0]))
    ids = [expect(api.submit(file), 201)["id"] for file in files]
    vote = api.run("ensembles", method="vote", submissions=ids)["submission"]
    kept = api.request("GET", f"submissions/{vote}/file", probabilities=True).content
    assert expect(api.submit(kept), 201)["duplicate_of"] == ids[0]


def test_rows_with_several_labels_are_voted_on_but_not_learnt(service):
    api, known = service.competition("map_at_k"), {"id": [7, 8], "target": ["a g", "f b"]}
    api.upload(train=known, test={"id": [1]})
    ids = [
        expect(api.submit({"id": [1], "target": [each]}), 201)["id"] for each in ("a b c", "b c d")
    ]
    for each in ids:
        expect(api.request("PUT", f"submissions/{each}/out-of-fold", file=known))
    vote = api.run("ensembles", method="vote", submissions=ids)["submission"]
    assert api.frame(vote)["target"].item() == "b a c"
    for path, body in (("ensembles", {"method": "greedy", "submissions": ids}), ("models", {})):
        assert "rows with several" in problem(api.post(path, body), 422)


def test_labels_are_joined_by_ids_that_the_test_table_lacks(service):
    api, order = (
        service.competition("mae", id_column=None),
        np.random.default_rng(4).permutation(ROWS),
    )
    api.upload(
        train_labels={"id": IDS[order], "target": order % 2},
        train={"id": IDS, "x": IDS % 2},
        test={"x": [0, 1]},
    )
    assert api.run("models", **BOOSTING)["cv_score"] < 0.1


@pytest.mark.slow
@pytest.mark.parametrize("name", ["log_loss", "auc"])
def test_a_target_with_one_positive_row_does_not_stop_the_others(service, name):
    api, ids = service.competition(name, target=["common", "rare"]), np.arange(60)
    features = {"id": ids, "x": ids % 2 + np.random.default_rng(5).random(60)}
    api.upload(train=features | {"common": ids % 2, "rare": (ids == 7) * 1}, test=features)
    file = api.frame(api.run("models", folds=2, budget=9)["submission"])
    assert metrics.roc_auc_score(ids % 2, file["common"]) > 0.99
    assert file["rare"].mean() < 0.2
