"""The text ensemble and drifting class shares, through a real service."""

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import log_loss, roc_auc_score

from tests.support import eventually, expect, problem, real_data
from tests.tasks import TOPICS, posts, upload_split

LINEAR = {"recipe": "text_ensemble", "members": ["tfidf_pairs"], "folds": 2}


def loss(api, submission, truth):
    return log_loss(truth, api.frame(submission).select(list(TOPICS)))


def test_auto_reads_text_in_any_script_and_reports_its_members(service):
    table, api = posts(700), service.competition("log_loss")
    table[[5, 90, 400], "target"] = "zero"
    _, test = upload_split(api, table, 500)
    chosen = api.get(f"models/{api.run('models', folds=2, budget=3)['model']}")["chosen"]
    assert chosen["recipes"] == ["text_ensemble"]

    result = api.run("models", recipe="text_ensemble", folds=2)
    report, file = api.get(f"models/{result['model']}"), api.frame(result["submission"])
    assert report["options"]["text_columns"] == ["title", "body"]
    assert report["validation"] == "time_ordered"
    assert log_loss(test["target"], file.drop("id"), labels=file.columns[1:]) < 0.55
    assert 0 < file["zero"].mean() < 0.02
    members = {each["name"]: each for each in report["members"]}
    assert {"dbn", "logistic", "wabbit", "tfidf_pairs"} < members.keys()
    kept = [each for each in members.values() if each["chosen"]["kept"]]
    assert 0 < len(kept) < len(members)
    assert all(each["contribution"] > 0 for each in kept)
    assert next(iter(report["importances"])).startswith("body: ")

    rows = pl.concat(
        [test[:3], test[:1].with_columns(id=pl.lit(-1, pl.Int64), title=None, body=None)],
        how="vertical_relaxed",
    )
    job = expect(api.post(f"models/{result['model']}/predictions", file=rows, wait=30), 202)
    predicted = pl.read_csv(api.request("GET", job["result"]["file"]).content)
    np.testing.assert_allclose(predicted[:3], file[:3], rtol=1e-6)
    assert predicted[3].drop("id").sum_horizontal().item() == pytest.approx(1)


def test_training_shows_progress_and_can_be_cancelled(service):
    api = service.competition("log_loss")
    upload_split(api, posts(600), 500)
    job = expect(api.post("models", {"recipe": "text_ensemble", "preset": "write_up"}), 202)
    path = f"/v1/jobs/{job['id']}"
    eventually(lambda: 0 < api.get(path)["progress"] < 1)
    assert expect(api.post(f"{path}/cancel"))["state"] == "cancelled"
    assert api.listed("models") == api.listed() == []


def test_two_classes_and_values(service):
    table = posts(500, shares=(0.5, 0.5, 0)).with_columns(target=(pl.col("target") == "food") * 1)
    for metric in ("auc", "rmse"):
        api = service.competition(metric)
        _, test = upload_split(api, table, 350)
        file = api.frame(api.run("models", recipe="text_ensemble", folds=2)["submission"])
        assert roc_auc_score(test["target"], file["target"]) > 0.9
    assert "a number needs" in problem(api.post("models", LINEAR | {"members": ["dbn"]}), 422)


@pytest.mark.slow
def test_probes_recover_shifted_shares_and_find_the_nearest_window(service):
    late = (0.1, 0.2, 0.7)
    parts = [posts(1350, telling=0.06), posts(150, late, 1, 0.06), posts(1500, late, 2, 0.06)]
    table = pl.concat(parts).with_columns(
        id=np.arange(3000),
        day=np.datetime64("2024-01-01") + np.timedelta64(1, "D") * (np.arange(3000) // 5),
    )
    api = service.competition("log_loss", public_fraction=0.5)
    _, test = upload_split(api, table, 1500)
    api.upload(solution=test.select("id", "target", Usage=np.tile(["Public", "Private"], 750)))
    assert "constant files" in problem(api.post("models", LINEAR | {"class_shares": "probed"}), 409)
    for probe in api.run("probes", kind="constant")["submissions"]:
        expect(api.post(f"submissions/{probe}/submit"))
    priors = api.get("priors")
    assert priors["nearest_window"]["days"] in (7, 14, 30)
    assert (priors["windows"][-1]["rows"], priors["windows"][-1]["distance"] > 0.4) == (1500, True)

    options = LINEAR | {"time_column": None}
    model = api.get(f"models/{api.run('models', **options)['model']}")

    def adjusted(**body):
        path = f"submissions/{model['submission']}/adjust"
        return api.run(path, source_shares=model["class_shares"], **body)["submission"]

    plain, probed, recent, true, direct = (
        loss(api, each, test["target"])
        for each in (
            model["submission"],
            adjusted(),
            adjusted(shares="recent"),
            adjusted(shares=dict(test["target"].value_counts().iter_rows())),
            api.run("models", **options, class_shares="probed")["submission"],
        )
    )
    assert plain - probed > 0.9 * (plain - true) > 0.3
    assert probed < recent < plain
    assert direct == pytest.approx(probed)


@pytest.mark.slow
def test_the_real_stack_overflow_rows_give_five_classes(service):
    questions = pl.read_csv(real_data("stackoverflow/train-tiny.csv"), infer_schema=False)
    api = service.competition("log_loss", id_column="PostId", target="OpenStatus")
    test = questions[450:]
    api.upload(train=questions[:450], test=test.drop("OpenStatus", "PostClosedDate"))
    result = api.run("models", recipe="text_ensemble", folds=3)
    assert "'PostClosedDate'" in result["warnings"][0]
    file = api.frame(result["submission"]).drop("PostId")
    assert file.columns == sorted(questions["OpenStatus"].unique())
    assert log_loss(test["OpenStatus"], file, labels=file.columns) < 1.3
    assert api.get(f"models/{result['model']}")["families"] == {
        "Tag*": [f"Tag{at}" for at in range(1, 6)]
    }
