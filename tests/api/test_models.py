"""Training, reports, predictions of new rows and out-of-fold files, through a real service."""

import io

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import accuracy_score, log_loss, mean_absolute_error, roc_auc_score

from app.db.models import Model
from app.training.cache_keys import library_key
from tests.support import backend_of, expect, problem
from tests.tasks import QUICK, mixed_table, upload_split

ANIMALS = np.array(["ant", "bee", "cat"])


def csv_at(api, path, **params):
    response = api.request("GET", path, **params)
    assert response.status_code == 200, response.text
    return pl.read_csv(io.BytesIO(response.content))


def predict(api, model, rows):
    job = expect(api.post(f"models/{model}/predictions", file=rows, wait=50), 202)
    assert job["state"] == "succeeded", job
    return csv_at(api, job["result"]["file"]), job["result"]


@pytest.fixture(scope="module")
def binary(service):
    table, signal = mixed_table(700)
    api = service.competition()
    return api, *upload_split(api, table.with_columns(target=(signal > 0) * 1), 300)


@pytest.fixture(scope="module")
def forest(binary):
    return binary[0].run("models", recipe="tabular_forest", trees=40, folds=3)


@pytest.mark.parametrize("recipe", QUICK)
def test_each_recipe_learns_and_reports(binary, recipe):
    api, train, test = binary
    result = api.run("models", recipe=recipe, seed=3, folds=3, **QUICK[recipe])
    report, file = api.get(f"models/{result['model']}"), api.frame(result["submission"])
    assert file["id"].to_list() == test["id"].to_list()
    assert roc_auc_score(test["target"], file["target"]) > 0.82
    assert (report["recipe"], report["seed"], report["validation"]) == (recipe, 3, "stratified")
    assert next(iter(report["importances"])).split("=")[0].split(" ")[0] in ("size", "colour")
    assert report["cv_deviation"] == pytest.approx(np.std(report["fold_scores"], ddof=1))

    held_out = csv_at(api, f"submissions/{result['submission']}/out-of-fold")
    assert held_out["id"].to_list() == train["id"].to_list()
    assert roc_auc_score(train["target"], held_out["target"]) == pytest.approx(report["cv_score"])
    submission = api.get(f"submissions/{result['submission']}")
    assert (submission["origin"], submission["model"]) == ("model", result["model"])
    assert submission["cv_score"] == report["cv_score"]


def test_the_size_table_has_each_size_that_was_asked_for(binary):
    options = {"sizes": [2, 5], "outer_resamples": 5, "inner_resamples": 2, "final_lambdas": [0.1]}
    result = binary[0].run("models", recipe="rfe_elastic_net", ranking="magnitude", **options)
    report = binary[0].get(f"models/{result['model']}")
    assert [each["size"] for each in report["sizes"]] == [2, 5]
    for each in report["sizes"]:
        assert all(0.5 < each[name] < 1 for name in ("auc", "sensitivity", "specificity"))
        assert 0 < each["auc_deviation"] < 0.1
    assert [(each["alpha"], each["lambda"]) for each in report["tuning"]] == [(0, 0.1), (1, 0.1)]


def test_a_seed_repeats_a_file_and_folds_ignore_it(binary, forest):
    api, train, _ = binary
    options = {"recipe": "tabular_forest", "trees": 40, "folds": 3}
    again, other = (api.run("models", **options, seed=seed) for seed in (0, 1))
    assert api.content(again["submission"]) == api.content(forest["submission"])
    assert api.content(other["submission"]) != api.content(forest["submission"])

    folds = csv_at(api, "folds", folds=3)["fold"]
    for result in (forest, other):
        held_out = csv_at(api, f"submissions/{result['submission']}/out-of-fold")["target"]
        scores = [
            roc_auc_score(*(each.filter(folds == at) for each in (train["target"], held_out)))
            for at in range(3)
        ]
        assert api.get(f"models/{result['model']}")["fold_scores"] == pytest.approx(scores)


def test_the_validation_score_stands_beside_the_public_one(binary, forest):
    api = binary[0]
    expect(api.post("scores", [{"submission": forest["submission"], "public_score": 0.8}]))
    (listed,) = [each for each in api.listed("models") if each["id"] == forest["model"]]
    assert (listed["cv_score"], listed["public_score"]) == (forest["cv_score"], 0.8)


def test_new_rows_are_predicted_as_test_rows_are(binary, forest):
    api, _, test = binary
    rows = test.drop("target").head(5).with_columns(extra=pl.lit("x"))
    predicted, result = predict(api, forest["model"], rows.select(rows.columns[::-1]))
    assert predicted.equals(api.frame(forest["submission"]).head(5))
    assert not result["refitted"]

    odd = rows.drop("id").with_columns(colour=pl.lit("never seen"), size=None, code=pl.lit(7))
    predicted, _ = predict(api, forest["model"], odd)
    assert predicted["id"].to_list() == list(range(5))
    assert predicted["target"].is_between(0, 1).all()


def test_new_rows_need_the_columns_in_their_types(binary, forest):
    api, _, test = binary
    path, jobs = f"models/{forest['model']}/predictions", len(api.listed("jobs"))
    assert "size" in problem(api.post(path, file=test.drop("size")), 422)
    said = problem(api.post(path, file=test.with_columns(size=pl.lit("large"))), 422)
    assert "Line 2, column 'size': 'large' is not a number" in said
    assert len(api.listed("jobs")) == jobs


@pytest.mark.parametrize("options", [{"recipe": "boosting", "rounds": 60}, {"time_limit": 1.5}])
def test_a_model_from_other_libraries_is_fitted_again_from_its_record(service, options):
    table, signal = mixed_table(200)
    api = service.competition()
    train, test = upload_split(api, table.with_columns(target=(signal > 0) * 1), 150)
    result = api.run("models", **options)
    api.upload(train=train.with_columns(target=1 - pl.col("target")))
    with backend_of(service.folder).db.write() as session:
        session.get_one(Model, result["model"]).cache_key = "old"
    for refitted in (True, False):
        predicted, outcome = predict(api, result["model"], test)
        assert outcome["refitted"] == refitted
        assert predicted.equals(api.frame(result["submission"]))


@pytest.mark.parametrize("recipe", ["boosting", "tabular_forest"])
def test_classes_follow_the_sample_even_if_training_lacks_one(service, recipe):
    table, signal = mixed_table(600)
    api = service.competition("log_loss")
    table = table.with_columns(target=ANIMALS[np.digitize(signal, [-1, 1])])
    _, test = upload_split(api, table, 400)
    api.upload(sample_submission=test.select("id", cat=0, dog=0, ant=1, bee=0))
    file = api.frame(api.run("models", recipe=recipe, folds=2, **QUICK[recipe])["submission"])
    assert file.columns == ["id", "cat", "dog", "ant", "bee"]
    assert file.drop("id").sum_horizontal().to_numpy() == pytest.approx(1)
    assert 0 < file["dog"].min() <= file["dog"].mean() < 0.01
    classes = ["ant", "bee", "cat", "dog"]
    assert log_loss(test["target"], file.select(classes), labels=classes) < 0.85


def test_the_positive_class_and_labels_go_out_by_name(service):
    table, signal = mixed_table(400)
    table = table.with_columns(target=np.where(signal > 0, "ant", "bee"))
    ranked, labelled = service.competition(positive_class="ant"), service.competition("accuracy")
    for api in (ranked, labelled):
        _, test = upload_split(api, table, 250)
    ranks, labels = (
        api.frame(api.run("models", recipe="bayes_linear")["submission"])["target"]
        for api in (ranked, labelled)
    )
    assert roc_auc_score(test["target"] == "ant", ranks) > 0.85
    assert accuracy_score(test["target"], labels) > 0.75


@pytest.mark.parametrize("recipe", QUICK)
def test_values_are_predicted_in_their_units(service, recipe):
    table, signal = mixed_table(500)
    api = service.competition("mae")
    _, test = upload_split(api, table.with_columns(target=1e9 + 1000 * signal), 350)
    result = api.run("models", recipe=recipe, folds=2, **QUICK[recipe])
    error = mean_absolute_error(test["target"], api.frame(result["submission"])["target"])
    assert error < 0.7 * 1000 * np.abs(signal).mean()
    assert 0.7 < result["cv_score"] / error < 1.6


def test_a_column_that_the_test_table_lacks_is_left_out(service):
    table, signal = mixed_table(300)
    table = table.with_columns(target=(signal > 0) * 1).with_columns(leak="target", late="target")
    api = service.competition()
    api.upload(train=table[:200], test=table[200:].drop("target", "leak").with_columns(late=None))
    result = api.run("models", recipe="bayes_linear")
    assert result["cv_score"] < 0.97
    assert ["'leak'" in result["warnings"][0], "'late'" in result["warnings"][1]] == [True, True]


def test_later_test_rows_make_the_folds_follow_time(service):
    table, signal = mixed_table(600)
    days = np.datetime64("2024-01-01") + np.timedelta64(1, "D") * (np.arange(600) // 2)
    api = service.competition()
    train, _ = upload_split(api, table.with_columns(day=days, target=(signal > 0) * 1), 500)
    options = {"recipe": "tabular_forest", "trees": 30, "folds": 2}
    result = api.run("models", **options, start_dates=["2024-01-01", "2024-03-01"])
    report = api.get(f"models/{result['model']}")
    assert (report["validation"], report["options"]["time_column"]) == ("time_ordered", "day")
    assert report["chosen"]["rows_of_each_forest"] == [500, 380]
    held_out = csv_at(api, f"submissions/{result['submission']}/out-of-fold")
    assert held_out["id"].to_list() == train["id"][250:].to_list()
    assert csv_at(api, "folds")["fold"].null_count() == 250
    assert csv_at(api, "folds", time_column="")["fold"].null_count() == 0


@pytest.mark.slow
def test_test_rows_from_other_days_make_the_folds_go_by_day(service):
    random, day = np.random.default_rng(0), np.arange(600) // 6
    hours = np.timedelta64(1, "h") * (24 * day + np.arange(600) % 6)
    table = pl.DataFrame(
        {
            "id": range(600),
            "at": np.datetime64("2024-01-01", "us") + hours,
            "target": random.normal(size=100)[day],
        }
    )
    api = service.competition("r2")
    api.upload(train=table.filter(day % 4 > 0), test=table.filter(day % 4 == 0).drop("target"))
    by_day, mixed = (
        api.run("models", recipe="boosting", leaves=30, rounds=200, **options)
        for options in ({}, {"day_column": None})
    )
    # Each day's target is noise, so only a fold that has seen the day can predict it.
    assert by_day["cv_score"] < 0 < 0.5 < mixed["cv_score"]
    assert api.get(f"models/{by_day['model']}")["options"]["day_column"] == "at"
    folds = csv_at(api, "folds").group_by(pl.col("id") // 6).agg(pl.col("fold").n_unique())
    assert folds["fold"].max() == 1


def test_grouped_folds_see_through_repeated_rows(service):
    table, _ = mixed_table(80)
    labels = np.random.default_rng(0).integers(2, size=80)
    table = pl.concat([table.with_columns(target=labels).rename({"id": "person"})] * 5)
    api = service.competition()
    upload_split(api, table.with_row_index("id"), 380)
    options = {"recipe": "tabular_forest", "trees": 30, "folds": 3}
    assert api.run("models", **options)["cv_score"] > 0.9
    assert api.run("models", **options, group_column="person")["cv_score"] < 0.68


def test_auto_keeps_to_its_budget_and_says_what_it_chose(binary):
    api, _, test = binary
    result = api.run("models", folds=2, budget=7)
    report = api.get(f"models/{result['model']}")
    assert len(report["members"]) == len(report["tuning"]) == 2
    assert report["chosen"]["fits"] <= 7
    assert set(report["chosen"]["recipes"]) == {
        each["name"] for each in report["members"] if each["weight"]
    }
    assert sum(each["weight"] for each in report["members"]) == pytest.approx(1)
    assert roc_auc_score(test["target"], api.frame(result["submission"])["target"]) > 0.85


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ({"recipe": "magic"}, "is not one of"),
        ({"recipe": "boosting", "trees": 5}, "Extra inputs"),
        ({"time_column": "colour"}, "neither dates nor numbers"),
        ({"time_column": "gappy"}, "is empty in"),
        ({"ignore_columns": ["sise"]}, "'sise', which is no feature"),
        ({"recipe": "text_ensemble"}, "Name the `text_columns`"),
        ({"recipe": "event_forest"}, "it needs `events`"),
        ({"recipe": "tabular_forest", "start_dates": ["2024-01-01"]}, "need a `time_column`"),
        ({"budget": 3}, "takes 6 fits"),
        ({"time_limit": 600_000}, "Ask for a shorter `time_limit`"),
        ({"class_shares": "probed"}, "need the metric log_loss"),
        ({"recipe": "rfe_elastic_net", "inner_resamples": 200, "lambdas": [1] * 200}, "fewer"),
    ],
)
def test_an_unsuitable_request_is_refused_up_front(binary, body, reason):
    assert reason in problem(binary[0].post("models", body), 422)


def test_unsuitable_targets_are_refused_up_front(service):
    table, signal = mixed_table(100)
    api = service.competition("log_loss")
    upload_split(api, table.with_columns(target=ANIMALS[np.digitize(signal, [-1, 1])]), 80)
    assert "has 3 classes" in problem(api.post("models", {"recipe": "bayes_linear"}), 422)
    api.upload(train=table.with_columns(target=(np.arange(100) < 3) * 1))
    assert "'1' has 3 training rows, too few for 5 folds" in problem(api.post("models", {}), 422)


def test_models_belong_to_their_team(binary, forest):
    api, _, test = binary
    _, result = predict(api, forest["model"], test.head(2))
    rival = api.team("rival")
    for path in (
        f"models/{forest['model']}",
        result["file"],
        f"submissions/{forest['submission']}/out-of-fold",
    ):
        problem(rival.request("GET", path), 404)
    problem(rival.post(f"models/{forest['model']}/predictions", file=test), 404)
    assert rival.listed("models") == []


def test_a_date_that_most_rows_share_does_not_order_the_folds(service):
    table, signal = mixed_table(200)
    days = np.datetime64("2024-01-01") + np.timedelta64(1, "D") * (np.r_[0, 1, 2, [3] * 140, 4:61])
    api = service.competition()
    upload_split(api, table.with_columns(day=days, target=signal > 0), 150)
    made = api.run("models", recipe="bayes_linear", **QUICK["bayes_linear"])
    assert api.get(f"models/{made['model']}")["validation"] == "stratified"
    folds = pl.read_csv(api.request("GET", "folds", time_column="day").content)
    assert folds[:, 1].null_count() == 143


def test_a_column_named_like_a_pattern_is_refused_by_name(service):
    table, signal = mixed_table(60)
    api = service.competition()
    table = table.with_columns(target=signal > 0).write_csv().replace("gappy", "*").splitlines()
    api.upload(train="\n".join(table), test="\n".join(row.rpartition(",")[0] for row in table))
    assert "'*'" in problem(api.post("models", {"recipe": "bayes_linear"}), 422)
    assert api.run("models", recipe="bayes_linear", repeats=1, ignore_columns=["*"])


def test_a_year_orders_the_folds_and_its_trend_is_carried_forward(service):
    random, year = np.random.default_rng(0), 2000 + np.arange(480) // 20
    table = pl.DataFrame({"id": range(480), "year": year, "x": (x := random.normal(size=480))})
    api = service.competition("rmse")
    _, test = upload_split(
        api, table.with_columns(target=year + x + random.normal(0, 0.3, 480)), 320
    )
    result = api.run("models", budget=18)
    assert "later in 'year'" in result["warnings"][0]
    assert mean_absolute_error(test["target"], api.frame(result["submission"])["target"]) < 0.6
    assert csv_at(api, "folds")["fold"].null_count() == 160


def test_a_change_of_code_that_leaves_a_model_alone_does_not_refit_it(service, binary, forest):
    api, _, test = binary
    with backend_of(service.folder).db.write() as session:
        session.get_one(Model, forest["model"]).cache_key = library_key() + "other code"
    predicted, outcome = predict(api, forest["model"], test)
    assert not outcome["refitted"]
    assert predicted.equals(api.frame(forest["submission"]))


def test_a_bad_clock_time_among_new_rows_is_the_only_cell_that_is_named(service):
    api, ids = service.competition("rmse"), np.arange(60)
    rows = {"id": ids, "at": [f"{at % 12 + 1}:45 pm" for at in ids]}
    api.upload(train=rows | {"target": ids % 12}, test=rows)
    model = api.run("models", recipe="boosting", **QUICK["boosting"])["model"]
    new = {"id": [1, 2], "at": ["7:45 pm", "noon"]}
    said = problem(api.post(f"models/{model}/predictions", file=new), 422)
    assert "'noon' is not a number or a clock time" in said
    assert "7:45" not in said
