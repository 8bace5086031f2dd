"""Rows of Kaggle's history find their files, or are linked to them, and can be taken back."""

import csv
import io
import json
from datetime import UTC, datetime, timedelta
from itertools import count

import pytest

from tests.docs.kaggle_stand_in import FIELDS
from tests.support import as_csv, expect, problem

REFS = count(1)


@pytest.fixture
def api(service):
    api = service.competition(daily_limit=5)
    api.upload(test={"id": [1, 2, 3], "a": [1, 2, 3], "b": [3, 1, 2]})
    return api


def store(api, name=None, message=None):
    file = {"id": [1, 2, 3], "target": [0, 1, next(REFS)]}
    given = {"file_name": name, "description": message}
    return expect(api.submit(file, **{key: each for key, each in given.items() if each}), 201)


def row(name, message, score, **later):
    moment = (datetime.now(UTC) + timedelta(**later)).replace(tzinfo=None)
    cells = [next(REFS), name, str(moment), message, "SubmissionStatus.COMPLETE", score, ""]
    return dict(zip(FIELDS, cells, strict=True))


def listing(*rows):
    writer = csv.DictWriter(file := io.StringIO(), FIELDS)
    writer.writeheader()
    writer.writerows(rows[::-1])
    return file.getvalue()


def bring(api, *rows, **options):
    return expect(api.post("scores", file=listing(*rows), **options))


def scores(api):
    return [each["public_score"] for each in api.listed()]


def token(file):
    return file["file_name"][-18:-4]


def test_a_token_leads_the_message_and_a_citation_matches_nothing(api):
    first, second = store(api), store(api)
    result = bring(
        api,
        row("best.csv", f"{token(first)} tweak of {token(second)}", "0.71"),
        row("mine.csv", f"mean of {second['file_name']} and a forest", "0.72"),
        row("mine.csv", f"like {token(first)} but clipped", "0.73"),
    )
    assert scores(api) == [0.71, None]
    assert [each["likely"][0]["submission"] for each in result["unmatched"]] == [
        first["id"],
        second["id"],
    ]


def test_namesakes_are_told_apart_by_message_and_time(api):
    rows = []
    for score in ("0.61", "0.62"):
        store(api, "runs/lgb.csv", "more leaves")
        rows.append(row("lgb.csv", "more  leaves", score))
    store(api, "lgb.csv", "fewer leaves")
    store(api, None, "from an array")
    store(api, "plain.csv")
    rows += [
        row("lgb.csv.gz", "fewer leaves", "0.63"),
        row("a.csv", "from an array", "0.64"),
        row("plain.csv", "any words", "0.65"),
    ]
    assert bring(api, *rows)["recorded"] == 5
    assert scores(api) == [0.61, 0.62, 0.63, 0.64, 0.65]


def test_a_row_that_could_be_another_files_waits_to_be_linked(api):
    first, second = store(api, "lgb.csv", "run"), store(api, "lgb.csv", "run")
    store(api, "xgb.csv", "deep")
    rows = [
        row("lgb.csv", "run", "0.6"),
        row("xgb.csv", "deep", "0.7", days=-3),
        row("xgb.csv", "wide", "0.8"),
    ]
    *_, waiting = bring(api, *rows)["unmatched"]
    assert scores(api) == [None] * 3
    assert [each["submission"] for each in waiting["likely"][:2]] == [second["id"], first["id"]]

    link = f"history/{waiting['id']}/link"
    assert expect(api.post(link, {"submission": second["id"]}))["submission"] == second["id"]
    assert "belongs to" in problem(api.post(link, {"submission": first["id"]}), 409)
    problem(api.team("rival").post(link, {"submission": first["id"]}), 404)
    assert (bring(api, *rows)["unchanged"], scores(api)) == (1, [None, 0.6, None])
    record = expect(api.post(link, {"submission": None}))
    assert (record["public_score"], scores(api)) == (0.6, [None] * 3)
    assert len(api.listed("history", matched=False, by_hand=False)) == 2


def test_a_deleted_files_row_goes_to_no_namesake(api):
    store(api, "lgb.csv", "run")
    rows = [row("lgb.csv", "run", "0.6")]
    expect(api.request("DELETE", f"submissions/{store(api, 'lgb.csv', 'run')['id']}"), 204)
    assert len(bring(api, *rows, row("lgb.csv", "run", "0.7"))["unmatched"]) == 1
    assert scores(api) == [0.6]


def test_the_newer_of_two_scores_stands_in_any_order(api):
    name = store(api)["file_name"]
    old, middle, new = (row(name, "", f"0.{6 + at}", hours=at) for at in range(3))
    bring(api, middle)
    assert (bring(api, old)["recorded"], scores(api)) == (0, [0.7])
    assert "has also scored" in bring(api, old, middle, new)["warnings"][0]
    assert scores(api) == [0.8]


def test_a_score_is_taken_back_for_good(api):
    file = store(api, "lgb.csv", "run")
    path, rows = f"submissions/{file['id']}", [row("lgb.csv", "run", "0.6")]
    bring(api, *rows)
    changed = expect(
        api.request("PATCH", path, {"public_score": None, "description": "Wide", "cv_score": 0.7})
    )
    assert (changed["public_score"], changed["description"], changed["cv_score"]) == (
        None,
        "Wide",
        0.7,
    )
    assert [(each["old"], each["new"]) for each in changed["history"]] == [(0.6, None)]
    assert (bring(api, *rows)["recorded"], api.get("quota")["used"]) == (0, 1)
    assert "impossible" in problem(api.request("PATCH", path, {"cv_score": 70}), 422)
    problem(api.request("PATCH", path, {"public_score": 0.5}), 422)


def test_an_import_is_undone_but_for_what_changed_since(api):
    files = [store(api) for _ in range(3)]
    expect(api.post("scores", [{"submission": files[0]["id"], "public_score": 0.5}]))
    rows = [row(each["file_name"], "", "0.612") for each in files]
    done = bring(api, *rows, row("other.csv", "", "0.9"), replace=True)
    expect(api.post("scores", [{"submission": files[2]["id"], "public_score": 0.7}], replace=True))
    table = expect(api.post("scores", file="feature,score\na,0.55\n"))
    assert [each["id"] for each in api.listed("imports")] == [table["import_id"], done["import_id"]]
    for each in (done, table):
        expect(api.request("DELETE", f"imports/{each['import_id']}"), 204)
    assert (scores(api), api.listed("history"), api.get()["score_decimals"]) == (
        [0.5, None, 0.7],
        [],
        5,
    )
    problem(api.request("DELETE", f"imports/{done['import_id']}"), 404)


def test_decimals_are_learnt_unless_the_rules_give_them(api):
    name = store(api)["file_name"]
    assert bring(api, row(name, "", "0.670"))["score_decimals"] == 3
    assert bring(api, row("a.csv", "", "0.5"))["score_decimals"] is None
    assert api.listed()[0]["score_decimals"] == 3
    expect(api.request("PATCH", "", {"score_decimals": 4}))
    bring(api, row("b.csv", "", "0.123456"))
    assert api.get()["score_decimals"] == 4


def test_a_full_page_is_said_to_be_cut_short(api):
    rows = [row(f"{at}.csv", "", "0.5", days=at - 30) for at in range(25)]
    assert "--page-size 200" in bring(api, *rows[-20:])["warnings"][0]
    assert not bring(api, *rows)["cut_short"]
    assert not bring(api, *rows[-20:])["cut_short"]


def padded(*rows):
    cells = [FIELDS, *([str(each) for each in row.values()] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * width for width in widths])
    return "".join("  ".join(map(str.ljust, line, widths, strict=True)) + "\n" for line in cells)


@pytest.mark.parametrize("form", [listing, padded, lambda *rows: json.dumps(rows, indent=2) + "\n"])
def test_every_form_of_listing_keeps_a_description_that_spans_lines(api, form):
    message = 'Warning: two\n\nWarning: "lines", and\n1,2,3,4,5,6,7'
    store(api, "a.csv", message)
    text = form(row("a.csv", message, "0.6"), row("b.csv", "", ""))
    result = expect(api.post("scores", file=f"Using competition: x\n{text}{text}"))
    assert (result["recorded"], scores(api)) == (1, [0.6])
    assert sorted(each["description"] for each in api.listed("history")) == ["", message]
    assert expect(api.post("scores", file=text))["unchanged"] == 1
    assert expect(api.post("scores", file="No submissions found\n"))["recorded"] == 0


def test_the_quota_counts_a_renamed_file_once_and_old_scores_never(api):
    files = [store(api) for _ in range(7)]
    expect(api.post("scores", [{"submission": files[0]["id"], "public_score": 0.61}]))
    bring(api, row("renamed.csv", "", "0.61"))
    expect(api.score_features({"a": 0.5, "b": 0.6}))
    old = as_csv({"submission": [each["id"] for each in files[1:]], "score": [0.7] * 6})
    expect(api.post("scores", file=old))
    assert api.get("quota")["used"] == 1


def test_a_namesake_of_another_person_or_of_a_deleted_file_takes_no_score(api):
    gone = store(api)
    expect(api.request("DELETE", f"submissions/{gone['id']}"), 204)
    store(api, "submission.csv"), store(api, "mine.csv"), store(api, None, "baseline")
    rows = [
        row("submission.csv", "theirs", "0.91", minutes=-40),
        row("mine.csv", f"{token(gone)} probe", "0.92"),
        row("submission.csv", "ours", "0.52"),
        row("first.csv", "baseline", "0.53"),
        row("second.csv", "baseline", "0.93", days=9),
    ]
    assert len(bring(api, *rows)["matched_by_name"]) == 2
    assert scores(api) == [0.52, None, 0.53]


def test_imports_are_undone_in_any_order(api):
    name = store(api)["file_name"]
    for each in [bring(api, row(name, "", score)) for score in ("0.511", "0.622")]:
        expect(api.request("DELETE", f"imports/{each['import_id']}"), 204)
    assert (scores(api), api.get("quota")["used"]) == ([None], 0)


def test_a_wrong_link_is_asked_about_and_gives_a_typed_score_back(api):
    file = store(api)["id"]
    expect(api.post("scores", [{"submission": file, "public_score": 0.4}]))
    link = f"history/{bring(api, row('a.csv', '', '0.9'))['unmatched'][0]['id']}/link"
    problem(api.post(link, {"submission": file}), 409)
    expect(api.post(link, {"submission": file}, replace=True))
    assert scores(api) == [0.9]
    expect(api.post(link, {"submission": None}))
    assert scores(api) == [0.4]


def test_a_rival_teaches_no_decimals(api):
    api.team("other")
    bring(api.team("rival"), row("a.csv", "", "0.512"))
    bring(api, row("a.csv", "", "0.5"))
    assert api.get()["score_decimals"] == 5


def test_a_score_sheet_stays_with_the_column_that_was_probed(api):
    expect(api.score_features({"a": 0.61}))
    api.upload(test={"id": [1, 2, 3], "a": [3, 2, 1], "b": [3, 1, 2]})
    assert expect(api.score_features({"a": 0.61}))["unchanged"] == 1
    api.run("probes", kind="feature", features=["a"])
    assert (expect(api.score_features({"a": 0.61}))["unchanged"], scores(api)) == (1, [0.61, None])
    expect(api.score_features({"a": 0.39}))
    assert scores(api) == [0.61, 0.39]
