"""Awkward and oversized files, over HTTP."""

import gzip
import io

import polars as pl
import pytest

from tests.support import expect, kaggle_history, problem

TEST = pl.DataFrame({"id": range(60), "a": 1.5, "b": range(60), "note": "text"})
TRAIN = TEST.with_columns(target=pl.col("id") % 2)


@pytest.fixture(scope="module")
def api(service):
    made = service.competition()
    made.upload(train=TRAIN, test=TEST)
    return made


def as_gzip(frame):
    return gzip.compress(frame.write_csv().encode(), compresslevel=1)


def as_parquet(frame):
    frame.write_parquet(file := io.BytesIO())
    return file.getvalue()


@pytest.mark.parametrize("saved", [as_gzip, as_parquet])
def test_predictions_are_bounded_by_their_table(api, saved):
    rows = saved(pl.select(id=pl.repeat(1, 500_000), target=0))
    assert "`test` table has 60 rows" in problem(api.submit(rows), 413)
    submission = expect(api.submit(TEST.with_columns(target=len(rows))), 201)["id"]
    refused = api.request("PUT", f"submissions/{submission}/out-of-fold", file=rows)
    assert "`train` table has 60 rows" in problem(refused, 413)


def test_some_rows_too_many_are_named(api):
    rows = pl.select(id=pl.int_range(600), target=0.5)
    assert "'60' is not in the test table" in problem(api.submit(rows), 422)


def test_a_fault_after_a_million_blank_lines_has_its_line(api):
    text = TRAIN.head(59).write_csv() + "\n" * 1_000_000 + "59,1,1,text,#DIV/0!\n"
    (fault,) = expect(api.submit(gzip.compress(text.encode())), 422)["errors"]
    assert (fault["line"], fault["column"]) == (1_000_061, "target")


def test_an_empty_score_is_counted(api):
    outcome = expect(api.post("scores", file="feature,score\na,\nb,0.6\n"))
    assert (outcome["recorded"], outcome["unscored"]) == (1, 1)
    assert expect(api.post("scores", file="feature,score\na,\n"))["unscored"] == 1
    assert len(api.listed(origin="probe")) == 1


def test_a_pasted_history(api):
    text = f"```\n$ kaggle competitions submissions\n{kaggle_history({'a.csv': 0.7})}\n$ \n```\n"
    (row,) = expect(api.post("scores", file=text))["unmatched"]
    assert (row["file_name"], row["public_score"], row["line"]) == ("a.csv", 0.7, 4)


def test_a_table_keeps_its_rows_and_types(service):
    text = (
        'id,note,at,day,target\n1,"5\\" nail",1:07 AM,0000-00-00,0\n2,"6\\"",13:07,2024-01-02,1\n'
    )
    table = expect(service.competition().put_table("train", text))
    assert table["rows"] == 2
    assert [table["types"][name] for name in ("note", "at", "day")] == ["text", "number", "date"]


def test_another_code_page_is_refused(service):
    refused = service.competition().put_table("test", "id,city\n1,Москва\n".encode("cp1251"))
    assert "Save it as UTF-8" in problem(refused, 422)
