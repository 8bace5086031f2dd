"""Tables grow, and what the team has made stays valid."""

import io

import numpy as np
import polars as pl
import pytest

from tests.support import as_csv, expect, problem
from tests.tasks import QUICK, mixed_table, upload_split


@pytest.fixture
def ledger(service):
    api, (table, signal) = service.competition("rmse", public_fraction=0.5), mixed_table(240)
    train, test = upload_split(api, table.with_columns(target=signal), 160)
    own = expect(api.submit(test.select("id", target="size")), 201)["id"]
    expect(
        api.request("PUT", f"submissions/{own}/out-of-fold", file=train.select("id", target="size"))
    )
    return api, train, test.drop("target"), own


def test_new_columns_in_another_order_keep_files_folds_and_validation(ledger):
    api, train, test, own = ledger
    probes = api.run("probes", kind="feature", features=["size", "gappy"])["submissions"]
    before = [api.content(each) for each in (own, *probes)], api.request("GET", "folds").text
    grown = {"squared": pl.col("size") ** 2, "gappy": pl.col("gappy").fill_null(9)}
    api.upload(
        train=train.with_columns(**grown).reverse(), test=test.with_columns(**grown).reverse()
    )

    assert (
        [api.content(each) for each in (own, *probes)],
        api.request("GET", "folds").text,
    ) == before
    assert sorted(each["feature"] or "" for each in api.listed(origin="probe")) == ["", "size"]
    again = expect(api.submit(test.select("id", target="size").reverse()), 201)
    assert again["duplicate_of"] == own
    model = api.run("models", recipe="bayes_linear", repeats=1)
    report = api.get(f"models/{model['model']}")
    assert (report["tables"], "squared" in report["coefficients"]) == (
        {"train": 2, "test": 2},
        True,
    )
    predicted = api.frame(model["submission"]).join(test, on="id")
    assert np.corrcoef(predicted["target"], predicted["size"])[0, 1] > 0.7
    mixed = api.run("ensembles", method="mean", submissions=[own, model["submission"]])
    assert (mixed["comparison"]["verdict"], mixed["comparison"]["best_member"]) == (
        "worse",
        model["submission"],
    )
    assert "different orders" in problem(
        api.submit({"table_row": range(80), "target": range(80)}), 422
    )


def test_other_rows_are_refused_and_other_targets_end_validation(ledger):
    api, train, test, own = ledger
    assert "lacks the ids '1160'" in problem(api.put_table("test", test[1:]), 409)
    problem(api.request("DELETE", "tables/test"), 409)
    body = {
        "method": "greedy",
        "submissions": [own, api.run("models", recipe="bayes_linear")["submission"]],
    }
    changed = expect(api.put_table("train", train.with_columns(pl.col("target") + 1)))
    assert "no longer used" in changed["warnings"][0]
    problem(api.post("ensembles", body), 422)
    api.upload(train=train)
    assert api.run("ensembles", **body)["cv_rows"] == 160


def test_rows_without_ids_must_keep_their_order(service):
    api, test = service.competition("rmse", id_column=None), pl.DataFrame({"a": [1, 2, 3]})
    api.upload(test=test)
    expect(api.submit({"target": [1, 2, 3]}), 201)
    api.upload(test=test.with_columns(b=5))
    assert "same order" in problem(api.put_table("test", test.reverse()), 409)
    problem(api.put_table("test", test.with_columns(pl.col("a") + 7)), 409)


def test_a_hosted_board_scores_alike_after_a_new_test_table(service):
    api, test = (
        service.competition("rmse", public_fraction=1),
        pl.DataFrame({"id": [1, 2, 3], "a": [7, 5, 9]}),
    )
    api.upload(test=test, solution={"id": [1, 2, 3], "target": [1.0, 2.0, 4.0]})
    file = {"id": [1, 2, 3], "target": [2.0, 3.0, 5.0]}
    assert expect(api.submit(file), 201)["public_score"] == 1
    api.upload(test=test.reverse())
    assert expect(api.submit(file), 201)["public_score"] == 1
    api.upload(solution={"id": [3, 2, 1], "target": [3.0, 1.0, 0.0]})
    assert [each["public_score"] for each in api.listed()] == [2, 2]


@pytest.mark.parametrize(
    "recipe",
    [
        "boosting",
        pytest.param("auto", marks=pytest.mark.slow),
        *(pytest.param(each, marks=pytest.mark.slow) for each in QUICK if each != "boosting"),
    ],
)
def test_extra_rows_are_learnt_from_and_never_validated_on(service, recipe):
    api, (table, signal) = service.competition("rmse"), mixed_table(940)
    table = table.with_columns(target=signal)
    train, _ = upload_split(api, table[:140], 40)
    folds = api.request("GET", "folds").text
    extra = expect(
        api.put_table("extra_train", pl.concat([train, table[140:]]).drop("id", "gappy"))
    )
    assert (extra["rows"], extra["skipped_rows"]) == (800, 40)
    options, scores = {"recipe": recipe, **QUICK.get(recipe, {})}, []
    for wanted in (False, True):
        made = api.run("models", **options, extra_rows=wanted)
        report = api.get(f"models/{made['model']}")
        assert (report["extra_rows"], report["validated_rows"]) == (800 * wanted, 40)
        scores.append(
            np.sqrt(
                np.mean((api.frame(made["submission"])["target"].to_numpy() - signal[40:140]) ** 2)
            )
        )
    assert scores[1] < scores[0]
    assert "gappy" in report["warnings"][0]
    assert api.request("GET", "folds").text == folds
    job = expect(
        api.post(f"models/{made['model']}/predictions", file=table[40:140].drop("target"), wait=50),
        202,
    )
    assert api.request("GET", job["result"]["file"]).content == api.content(made["submission"])


def test_extra_rows_must_be_like_the_training_rows(service):
    api = service.competition("accuracy")
    extra = {"a": [1, 2], "target": ["cat", "dog"]}
    problem(api.put_table("extra_train", extra), 409)
    api.upload(train={"id": [1, 2], **extra})
    assert "'bird'" in problem(
        api.put_table("extra_train", extra | {"target": ["cat", "bird"]}), 422
    )
    assert "adds nothing" in problem(api.put_table("extra_train", extra), 422)
    api.upload(extra_train={"a": [5, 6], "target": ["cat", "cat"]})
    assert "text" in problem(api.put_table("extra_train", extra | {"a": ["x", "y"]}), 422)


@pytest.mark.parametrize(
    ("metric", "sample", "first_row"),
    [
        ("auc", {"Id": [4, 3], "Chance": [0, 0]}, [4, 0.75]),
        ("log_loss", {"Id": [4, 3], "0": [0.5, 0.5], "1": [0.5, 0.5]}, [4, 0.25, 0.75]),
        ("auc", {"Id": [4, 3], "target": [0, 0], "probability": [0.5, 0.5]}, [4, 1, 0.75]),
    ],
)
def test_an_older_file_is_offered_in_the_samples_shape(service, metric, sample, first_row):
    api = service.competition(metric)
    api.upload(
        train={"id": [1, 2], "a": [1, 2], "target": [0, 1]}, test={"id": [3, 4], "a": [1, 2]}
    )
    file = {"id": [3, 4], "target": [0.5, 0.75]}
    path = f"submissions/{expect(api.submit(file), 201)['id']}"
    assert (
        "older than this sample"
        in expect(api.put_table("sample_submission", sample))["warnings"][0]
    )
    assert (api.get(path)["predates_sample"], api.request("GET", f"{path}/file").text) == (
        True,
        as_csv(file),
    )
    shaped = pl.read_csv(io.BytesIO(api.request("GET", f"{path}/file", shape="current").content))
    assert (shaped.columns, list(shaped.row(0))) == (list(sample), first_row)
