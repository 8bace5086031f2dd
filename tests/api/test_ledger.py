"""Scores reported from outside, by hand and from Kaggle's history."""

import csv
import io
from datetime import UTC, datetime, timedelta

import pytest

from tests.support import expect, problem, real_data, solution_of

HEADER = "fileName,date,description,status,publicScore,privateScore\n"


@pytest.fixture
def api(service):
    return service.simulated(daily_limit=5)[0]


def probes(api, count):
    return [
        api.get(f"submissions/{each}")
        for each in api.run("probes", kind="feature", count=count)["submissions"]
    ]


def counts(response):
    body = expect(response)
    return body["recorded"], body["unchanged"], len(body["unmatched"])


def scores(api):
    return [(each["public_score"], each["private_score"]) for each in api.listed()]


def test_a_correction_needs_replace_and_keeps_the_old_score(api):
    assert counts(api.score_features({"X3": 0.61})) == (1, 0, 0)
    assert counts(api.post("scores", file="Variable;Public AUC\n3;0,61\n4;0,5\n")) == (1, 1, 0)
    assert "replace=true" in problem(api.score_features({"5": 0.5, "3": 0.16}), 409)
    assert scores(api) == [(0.61, None), (0.5, None)]
    first = api.listed()[0]["id"]
    body = [{"submission": first, "public_score": 0.16, "private_score": 0.2}]
    assert counts(api.post("scores", body, replace=True)) == (1, 0, 0)
    submission = api.get(f"submissions/{first}")
    assert (submission["public_score"], submission["private_score"]) == (0.16, 0.2)
    assert [(change["old"], change["new"]) for change in submission["history"]] == [(0.61, 0.16)]


@pytest.mark.parametrize(
    ("content", "status", "words"),
    [
        ("feature,score\n1,0.5\n99,0.5\n", 422, "Line 3: '99' is not a feature"),
        ("feature,score\n1,0.5\n2,67.1\n", 422, "67.1 is impossible"),
        ("feature,score\n1,0.5\n2,high\n", 422, "Line 3"),
        ("feature,score\n1,0.5\nX1,0.6\n", 422, "two public scores"),
        ("1,0.5\n2,0.6\n", 422, "`header`"),
        ('[{"feature": "1", "public_score": -0.1}]', 422, "impossible"),
        ('[{"feature": "1", "public_score": true}]', 422, "number"),
        ('[{"feature": "1", "public_score": NaN}]', 422, "finite"),
        ('[{"feature": "1", "public_score": 0.5, "note": 1}]', 422, "note"),
        ('[{"public_score": 0.5}]', 422, "either"),
        ('{"feature": "1", "public_score": 0.5}', 422, "array"),
        (
            '[{"feature": "1", "public_score": 0.5}, {"submission": 999999, "public_score": 0.5}]',
            404,
            "999999",
        ),
    ],
)
def test_bad_scores_store_nothing(api, content, status, words):
    assert words in problem(api.post("scores", file=content), status)
    assert api.listed() == []


def test_overlapping_histories_change_nothing_and_later_states_update(api):
    first, second = (probe["file_name"] for probe in probes(api, 2))
    early = (
        f"{HEADER}{second},2024-05-09 10:05:00,,pending,None,None\n"
        f"{first},2024-05-09 10:00:00,one,complete,0.61,None\n"
        "other.csv,2024-05-08 09:00:00,,complete,942.9,\n"
    )
    late = (
        f"ref,{HEADER}12,{second},2024-05-09 10:05:00.250000,,SubmissionStatus.COMPLETE,0.4,0.41\n"
        f"11,{first},2024-05-09 10:00:00.125000,one,SubmissionStatus.COMPLETE,0.61,0.6\n"
    )
    assert counts(api.post("scores", file=early)) == (1, 0, 1)
    assert counts(api.post("scores", file=early)) == (0, 1, 1)
    assert counts(api.post("scores", file=late)) == (2, 0, 0)
    appended = f"Warning: outdated API Version\n{early}Using competition: x\n{late}"
    assert counts(api.post("scores", file=appended.replace("\n", "\r\r\n"))) == (0, 3, 1)
    assert scores(api) == [(0.61, 0.6), (0.4, 0.41)]
    assert [(item["ref"], item["status"]) for item in api.listed("history")] == [
        ("12", "complete"),
        ("11", "complete"),
        (None, "complete"),
    ]
    assert [item["file_name"] for item in api.listed("history", matched=False)] == ["other.csv"]


def test_a_history_as_a_padded_table(api):
    (probe,) = probes(api, 1)
    rows = [
        HEADER.strip().split(","),
        ["-" * width for width in (40, 19, 20, 25, 11, 12)],
        [
            probe["file_name"].replace(".csv", " (1).csv"),
            "2024-05-09 10:00:00",
            "a, b  c",
            "complete",
            "0.61",
            "",
        ],
    ]
    table = "".join(
        "  ".join(cell.ljust(len(rule)) for cell, rule in zip(row, rows[1], strict=True)) + "\n"
        for row in rows
    )
    assert counts(api.post("scores", file=f"Using competition: x\n{table}")) == (1, 0, 0)
    assert api.listed("history")[0]["description"] == "a, b  c"


def test_an_import_does_not_undo_a_correction(api):
    (probe,) = probes(api, 1)
    history = f"{HEADER}{probe['file_name']},2024-05-09 10:00:00,,complete,0.61,\n"
    expect(api.post("scores", file=history))
    expect(api.score_features({probe["feature"]: 0.7}, replace=True))
    assert counts(api.post("scores", file=history)) == (0, 1, 0)
    assert scores(api) == [(0.7, None)]
    problem(api.post("scores", file=history.replace("0.61", "0.62")), 409)


def test_another_teams_token_matches_nothing(api):
    (probe,) = probes(api, 1)
    history = f"{HEADER}{probe['file_name']},2024-05-09 10:00:00,,complete,0.61,\n"
    assert counts(api.team("rival").post("scores", file=history)) == (0, 0, 1)
    assert scores(api) == [(None, None)]


def test_a_real_history_is_reported_row_by_row(api):
    content = real_data("kaggle_formats/history_csv_ref_public_only.csv").read_text()
    rows = len(content.splitlines()) - 1
    for _ in range(2):
        assert counts(api.post("scores", file=content)) == (0, 0, rows)
    assert len(api.listed("history")) == rows


def test_the_quota_counts_todays_submissions_once(api):
    now = datetime.now(UTC)
    ours, old, _ = probes(api, 3)
    expect(api.score_features({probe["feature"]: 0.6 for probe in (ours, old)}))
    assert api.get("quota")["used"] == 2
    history = (
        f"{HEADER}{ours['file_name']},{now:%F %T},,complete,0.6,\n"
        f"{old['file_name']},{now - timedelta(2):%F %T},,complete,0.6,\n"
        f"mine.csv,{now:%F %T},,pending,,\nbroken.csv,{now:%F %T},,error,,\n"
    )
    expect(api.post("scores", file=history))
    resets_at = f"{now + timedelta(1):%F}T00:00:00Z"
    assert api.get("quota") == {"limit": 5, "used": 2, "remaining": 3, "resets_at": resets_at}


def test_the_list_filters_and_exports_safely(api):
    probe, _ = probes(api, 2)
    file = api.content(probe["id"])
    upload = expect(api.submit(file, description='=HYPERLINK("x");@a'), 201)
    assert upload["duplicate_of"] == probe["id"]
    expect(api.post("scores", [{"submission": upload["id"], "public_score": 0.7}]))
    assert [each["id"] for each in api.listed(scored=True)] == [upload["id"]]
    assert len(api.listed(origin="probe", scored=False)) == 2
    exported = list(
        csv.DictReader(
            io.StringIO(api.request("GET", "submissions.csv", sort="-public_score").text)
        )
    )
    assert len(exported) == 3
    assert (exported[0]["description"], exported[0]["public_score"]) == (
        "'" + upload["description"],
        "0.7",
    )


def test_a_competition_is_either_external_or_hosted(service):
    (external, simulation), (hosted, _) = service.simulated(), service.simulated()
    expect(external.score_features({"0": 0.5}))
    assert "reported" in problem(external.put_table("solution", solution_of(simulation)), 409)
    problem(external.post(f"submissions/{external.listed()[0]['id']}/submit"), 409)
    hosted.upload(solution=solution_of(simulation))
    assert "hosted" in problem(hosted.score_features({"0": 0.5}), 409)


def test_corrected_decimals_hold_for_the_scores_posted_before(service):
    api, _ = service.simulated()
    expect(api.score_features({"0": 0.671, "1": 0.45678}))
    expect(api.request("PATCH", "", {"score_decimals": 3, "score_rounding": "round"}))

    def shown():
        return [(each["score_decimals"], each["score_rounding"]) for each in api.listed()]

    # The second score has five digits, so a board with three cannot have shown it.
    assert shown() == [(3, "round"), (5, "truncate")]
    expect(api.post("scores", [{"feature": "1", "public_score": 0.45678, "private_score": 0.5}]))
    assert shown() == [(3, "round"), (5, "truncate")]
