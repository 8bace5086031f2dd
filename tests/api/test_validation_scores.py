"""Validation scores have one definition, and are compared only on the same rows."""

import io
from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import roc_auc_score

from tests.support import expect, problem


def with_out_of_fold(api, test_predictions, ids, predictions):
    stored = expect(api.submit(test_predictions), 201)["id"]
    rows = {"id": ids, "target": predictions}
    return expect(api.request("PUT", f"submissions/{stored}/out-of-fold", file=rows))


def test_the_same_predictions_score_the_same_as_a_model_an_upload_and_an_ensemble(service):
    api, simulation = service.simulated()
    model = api.run("models", recipe="bayes_linear", repeats=3)
    held_out = pl.read_csv(
        io.BytesIO(api.request("GET", f"submissions/{model['submission']}/out-of-fold").content)
    )
    copy = with_out_of_fold(
        api, api.content(model["submission"]), held_out["id"], held_out["target"]
    )
    both = api.run("ensembles", method="mean", submissions=[model["submission"], copy["id"]])
    expected = pytest.approx(roc_auc_score(simulation.train_labels, held_out["target"]))
    assert [model["cv_score"], copy["cv_score"], both["cv_score"]] == [expected] * 3
    assert api.get(f"models/{model['model']}")["cv_score"] == expected


def test_files_are_compared_on_the_same_rows(service):
    api, ids = service.competition("mae"), np.arange(100)
    api.upload(train={"id": ids, "target": ids % 7}, test="id\n100\n")
    # Every file is right on the first 20 rows, and this far off on the others.
    few, poor, good, half = (
        with_out_of_fold(
            api, f"id,target\n100,{at}\n", ids[:rows], (ids % 7 + error * (ids >= 20))[:rows]
        )
        for at, (rows, error) in enumerate([(20, 0), (100, 5), (100, 1), (50, 0.5)])
    )
    unvalidated = expect(api.submit("id,target\n100,9\n"), 201)
    ranked, cursor = [], ""
    while cursor is not None:
        page = api.get("submissions", sort="cv_score", limit=1, cursor=cursor)
        ranked, cursor = ranked + page["items"], page["next_cursor"]
    assert [each["id"] for each in ranked] == [
        each["id"] for each in (good, poor, half, few, unvalidated)
    ]
    assert [each["cv_rows"] for each in ranked] == [100, 100, 50, 20, None]
    assert api.get("overview")["best_validated"]["id"] == good["id"]

    both = api.run("ensembles", method="mean", submissions=[poor["id"], few["id"]])
    assert (both["cv_score"], both["cv_rows"]) == (0, 20)
    assert both["member_cv_scores"] == {str(poor["id"]): 0, str(few["id"]): 0}

    api.upload(train={"id": ids[:30], "target": ids[:30]})
    current = with_out_of_fold(api, "id,target\n100,8\n", ids[:30], ids[:30] + 9)
    assert api.get("overview")["best_validated"]["id"] == current["id"]


@pytest.fixture(scope="module")
def hourly(service):
    """The target follows the hour of the day, which only the id tells."""
    api, random = service.competition("rmse", id_column="datetime"), np.random.default_rng(0)
    times = [datetime(2024, 1, 1) + timedelta(hours=hour) for hour in range(24 * 20)]  # noqa: DTZ001
    rows = pl.DataFrame(
        {"datetime": [f"{each:%F %T}" for each in times], "noise": random.normal(size=len(times))}
    )
    targets = pl.Series("target", [100.0 * (7 <= each.hour <= 18) for each in times])
    is_test = pl.Series([each.day % 4 == 0 for each in times])
    api.upload(train=rows.with_columns(targets).filter(~is_test), test=rows.filter(is_test))
    model = api.run("models", recipe="boosting", rounds=100, leaves=4, folds=2)
    return api, model, rows.filter(is_test), targets.filter(is_test)


def predictions(api, model, rows):
    job = expect(api.post(f"models/{model['model']}/predictions", file=rows, wait=50), 202)
    assert job["state"] == "succeeded", job
    return pl.read_csv(io.BytesIO(api.request("GET", job["result"]["file"]).content))


def test_an_id_that_is_a_timestamp_is_a_feature(hourly):
    api, model, test, targets = hourly
    file = api.frame(model["submission"])
    assert file["datetime"].equals(test["datetime"])
    assert (file["target"] - targets).abs().mean() < 10
    assert predictions(api, model, test).equals(file)


def test_new_rows_are_numbered_only_if_they_have_no_id(service):
    api, simulation = service.simulated()
    model, rows = (
        api.run("models", recipe="bayes_linear", repeats=1),
        pl.DataFrame(simulation.tables()["test"]).head(3),
    )
    refused = api.post(f"models/{model['model']}/predictions", file=rows.rename({"id": "row"}))
    assert "'row'" in problem(refused, 422)
    assert predictions(api, model, rows.drop("id"))["id"].to_list() == [0, 1, 2]

    # A model outlives its file, and with it the test table.
    before = predictions(api, model, rows)
    expect(api.request("DELETE", f"submissions/{model['submission']}"), 204)
    expect(api.request("DELETE", "tables/sample_submission"), 204)
    api.upload(test=rows)
    assert predictions(api, model, rows).equals(before)
