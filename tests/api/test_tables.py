import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import polars as pl
import pytest

from tests.support import expect, problem, public_aucs

TRAIN = "id,target,code,size,day\n1,no,007,1.5,13/01/2024\n2,yes,008,2,14/01/2024\n"
TEST = "id,code,size,day\n3,A12,,01/02/2024\n4,007,,02/02/2024\n"


def test_a_column_has_one_type_across_the_tables(service):
    api = service.competition()
    train = expect(api.put_table("train", TRAIN))
    assert (train["rows"], train["columns"], train["positive_class"]) == (2, 5, "yes")
    assert train["types"]["code"] == "number"
    settled = {"code": "text", "size": "number", "day": "date"}
    assert expect(api.put_table("test", TEST))["types"] == settled
    assert api.get("tables/train")["types"] == settled


def test_options_settle_what_a_file_leaves_open(service):
    api = service.competition()
    rows = "3,007,01/02/2024\n"
    assert "`header`" in problem(api.put_table("test", rows), 422)
    assert "date_order" in problem(api.put_table("test", rows, header="id,code,day"), 422)
    options = {"header": "id,code,day", "date_order": "day_first", "column_types": "code:text"}
    assert expect(api.put_table("test", rows, **options))["types"] == {
        "code": "text",
        "day": "date",
    }
    assert "NAME:text" in problem(api.put_table("test", TEST, column_types="code"), 422)


def test_a_malformed_table_stores_nothing(service):
    api, before = service.competition(), service.files()
    body = expect(api.put_table("train", TRAIN + "3,yes,1,2,3,4\n"), 422)
    assert body["errors"][0]["line"] == 4
    assert api.listed("tables") == []
    assert service.files() <= before


def test_tables_get_versions_but_the_test_rows_are_fixed_by_a_submission(service):
    api = service.competition()
    api.upload(train=TRAIN, test=TEST)
    assert expect(api.put_table("test", TEST))["version"] == 2
    expect(api.submit("id,target\n3,1\n4,0\n"), 201)
    assert "submissions exist" in problem(api.put_table("test", TEST.replace("\n3,", "\n5,")), 409)
    problem(api.request("DELETE", "tables/test"), 409)
    assert expect(api.put_table("train", TRAIN.encode("utf-16")))["version"] == 2
    assert api.request("GET", "tables/train/file").content == TRAIN.encode("utf-16")


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize(
    ("metric", "tables", "words"),
    [
        ("auc", {"test": "id\n1\n2\n", "sample_submission": "id,target\n1,0\n3,0\n"}, "'3'"),
        ("rmse", {"test": "id\n1\n2\n", "solution": "id,target\n1,0\n"}, "'2'"),
        (
            "rmse",
            {"test": "id,Target\n1,5\n", "solution": "id,target\n1,5\n"},
            "still holds the target",
        ),
        (
            "rmse",
            {"test": "id,day\n1,45421\n", "train": "id,target,day\n2,0,2024-05-09\n"},
            "a date",
        ),
        ("rmse", {"test": "id,mass\n1,2.5\n", "train": "id,target,mass\n2,0,3.5 kg\n"}, "a unit"),
        (
            "log_loss",
            {"train": "id,target\n1,a\n2,b\n3,c\n", "sample_submission": "id,a,b\n4,1,0\n"},
            "'c'",
        ),
    ],
)
def test_tables_must_agree_in_either_order(service, metric, tables, words, order):
    api = service.competition(metric, public_fraction=1)
    first, second = list(tables.items())[::order]
    expect(api.put_table(*first))
    assert words in problem(api.put_table(*second), 422)


def test_a_refused_positive_class_can_be_given_afterwards(service):
    api, train = service.competition(), "id,target\n1,bot\n2,human\n"
    assert "positive_class" in problem(api.put_table("train", train), 422)
    expect(api.request("PATCH", "", {"positive_class": "bot"}))
    assert expect(api.put_table("train", train))["positive_class"] == "bot"
    problem(api.request("PATCH", "", {"positive_class": "human"}), 409)


def test_deleting_a_competition_removes_its_files_teams_and_jobs(service):
    before = service.files()
    api, simulation = service.simulated()
    team = api.team("a")
    expect(api.score_features(public_aucs(simulation)))
    api.blend("raw")
    (job,) = api.listed("jobs")
    assert service.files() - before
    expect(api.request("DELETE"), 204)
    assert not {path for path in service.files() - before if "scratch" not in path.parts}
    problem(api.request("GET"), 404)
    problem(api.request("GET", f"/v1/jobs/{job['id']}"), 404)
    problem(team.request("GET", "/v1/competitions"), 401)


def test_the_api_answers_while_a_large_table_is_parsed(service):
    api, rows = service.competition(), np.arange(3_000_000)
    events = (
        pl.DataFrame({"user": rows % 977, "at": rows / 7, "page": "/checkout"}).write_csv().encode()
    )
    delays = []
    with ThreadPoolExecutor(1) as pool:
        began, upload = time.monotonic(), pool.submit(api.put_table, "events", events)
        while not upload.done():
            start = time.monotonic()
            api.get("quota")
            delays.append(time.monotonic() - start)
    assert expect(upload.result())["rows"] == len(rows)
    assert max(delays) < (time.monotonic() - began) / 3
