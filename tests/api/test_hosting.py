"""Teams, quotas, deadlines, finals and boards."""

import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest
from sqlalchemy import insert, select

from app.db.models import Competition, Submission
from tests.support import (
    backend_of,
    copy_of_submission,
    eventually,
    expect,
    problem,
    solution_of,
    status_on,
)


@pytest.fixture
def host(service):
    """Under this solution, `file(a, b)` has the public score a and the private score b."""

    def make(**rules):
        api = service.competition("mae", **rules)
        api.upload(test="id\n1\n2\n", solution="id,target,Usage\n1,0,Public\n2,0,Private\n")
        return api

    return make


def file(public, private=0):
    return f"id,target\n1,{public}\n2,{private}\n"


def enter(team, *scores):
    return expect(team.submit(file(*scores)), 201)


def board(api, name="public"):
    return [
        (row["rank"], row["team"], row["score"]) for row in api.listed("leaderboard", board=name)
    ]


def close(admin):
    expect(admin.request("PATCH", "", {"deadline": datetime.now(UTC).isoformat()}, confirm=True))


def test_a_team_keeps_to_its_own_things(host):
    admin, elsewhere = host(), host()
    ours, theirs = admin.team("ours"), admin.team("theirs")
    submission = enter(theirs, 1)["id"]
    for method, path in (("GET", ""), ("GET", "/file"), ("POST", "/submit"), ("DELETE", "")):
        problem(ours.request(method, f"submissions/{submission}{path}"), 404)
    problem(ours.request("PUT", "finals", {"submissions": [submission]}), 404)
    problem(ours.request("GET", f"/v1/competitions/{elsewhere.slug}"), 404)
    assert [each["slug"] for each in ours.listed("/v1/competitions")] == [admin.slug]
    assert ours.listed() == ours.listed(team=theirs.team_id) == []
    assert enter(ours, 1)["duplicate_of"] is None
    assert len(admin.listed()) == 2
    assert ours.request("GET", "tables/test/file").text == "id\n1\n2\n"
    for refused in (
        ours.post("/v1/competitions", {"slug": "mine", "metric": "auc"}),
        ours.post("teams", {"name": "more"}),
        ours.post(f"teams/{ours.team_id}/tokens"),
        ours.put_table("train", "x"),
        ours.request("PATCH", "", {"daily_limit": 99}),
        ours.request("DELETE"),
    ):
        problem(refused, 403)


def test_tokens_are_revoked_one_by_one(host):
    admin = host()
    team = admin.team("a")
    problem(admin.post("teams", {"name": "A"}), 409)
    path = f"teams/{team.team_id}/tokens"
    second = expect(admin.post(path), 201)
    expect(admin.request("DELETE", f"{path}/{admin.listed(path)[0]['id']}"), 204)
    assert "revoked" in problem(team.request("GET"), 401)
    team.token = second["token"]
    assert team.get()["hosted"]


def test_the_quota_is_atomic_and_never_refunded(host):
    admin = host(daily_limit=3)
    team = admin.team("a")
    problem(team.submit("id,target\n1,x\n"), 422)
    stored = expect(team.submit(file(9), submit=False), 201)
    assert stored["public_score"] is None
    with ThreadPoolExecutor(12) as pool:
        responses = list(
            pool.map(lambda value: team.submit(file(value), key=str(value)), range(12))
        )
    assert sorted(response.status_code for response in responses) == [201] * 3 + [429] * 9
    value, accepted = next(pair for pair in enumerate(responses) if pair[1].is_success)
    assert expect(team.submit(file(value), key=str(value)), 201) == accepted.json()
    expect(team.request("DELETE", f"submissions/{accepted.json()['id']}"), 204)
    refused = team.post(f"submissions/{stored['id']}/submit")
    assert "00:00 UTC" in problem(refused, 429)
    assert 0 < int(refused.headers["retry-after"]) <= 86400
    assert len(team.listed()) == 3
    enter(admin.team("b"), 1)


def test_invalid_files_are_rate_limited_after_a_burst(host):
    admin = host()
    team = admin.team("a")
    statuses = [team.submit("id,target\n1,x\n").status_code for _ in range(110)]
    assert set(statuses[:60]) == {422}
    assert 429 in statuses
    assert team.get("quota")["used"] == 0
    enter(admin.team("b"), 1)


def test_ties_go_to_the_earlier_entry_whatever_the_hidden_digits(host):
    admin = host(score_decimals=1)
    late, early, worst = admin.team("late"), admin.team("early"), admin.team("worst")
    stored = expect(late.submit(file(0.51, 2), submit=False), 201)
    enter(worst, 0.9, 1)
    enter(early, 0.59, 2)
    assert expect(late.post(f"submissions/{stored['id']}/submit"))["public_score"] == 0.5
    problem(late.post(f"submissions/{stored['id']}/submit"), 409)
    enter(early, 0.55, 2)
    assert board(late) == [(1, "early", 0.5), (2, "late", 0.5), (3, "worst", 0.9)]
    assert board(admin, "private") == [(1, "worst", 1), (2, "early", 2), (3, "late", 2)]


def test_finals_default_to_the_best_public_and_freeze_at_the_close(host):
    admin = host()
    team = admin.team("a")
    best, second, third = (enter(team, *scores)["id"] for scores in ((1, 9), (2, 8), (3, 1)))
    assert team.get("finals") == {"chosen": [], "submissions": [best, second]}
    assert board(admin, "private") == [(1, "a", 8)]
    assert "at most 2" in problem(
        team.request("PUT", "finals", {"submissions": [best, second, third]}), 422
    )
    expect(team.request("PUT", "finals", {"submissions": [second]}))
    assert expect(team.request("PUT", "finals", {"submissions": [third]}))["submissions"] == [
        third,
        best,
    ]
    problem(team.request("GET", "leaderboard", board="private"), 403)

    close(admin)
    assert board(team, "private") == [(1, "a", 1)]
    assert [each["private_score"] for each in team.listed(sort="private_score")] == [1, 8, 9]
    for refused in (
        team.submit(file(0)),
        team.request("PUT", "finals", {"submissions": []}),
        team.request("DELETE", f"submissions/{third}"),
    ):
        assert "closed" in problem(refused, 409)
    problem(team.request("GET", "tables/solution/file"), 404)


def test_the_ladder_repeats_the_best_even_after_it_is_deleted(host):
    admin = host(ladder={"step": 1})
    team = admin.team("a")
    entries = [enter(team, score) for score in (5, 4.5, 9, 3)]
    expect(team.request("DELETE", f"submissions/{entries[-1]['id']}"), 204)
    entries.append(enter(team, 2.5))
    assert [(each["public_score"], each["held_back"]) for each in entries] == [
        (5, False), (5, True), (5, True), (3, False), (3, True),
    ]  # fmt: skip
    assert board(team) == [(1, "a", 3)]
    problem(admin.request("PATCH", "", {"ladder": None}), 409)


def test_a_deleted_best_entry_keeps_its_place_and_is_credited_to_no_other(host):
    admin = host(ladder={"step": 1})
    team = admin.team("a")
    best, worse = enter(team, 2), enter(team, 7)
    expect(team.request("DELETE", f"submissions/{best['id']}"), 204)
    (standing,) = team.listed("leaderboard")
    assert (standing["score"], standing["entered_at"]) == (2, best["submitted_at"])
    assert team.get("overview")["best_public"] is None
    expect(team.request("DELETE", f"submissions/{worse['id']}"), 204)
    assert board(team) == []


def test_an_entry_that_the_host_removes_no_longer_sets_the_bar(host):
    admin = host(ladder={"step": 1}, daily_limit=5)
    team = admin.team("a")
    cheat, _, _ = (enter(team, score) for score in (0, 7, 6.5))
    expect(admin.request("DELETE", f"submissions/{cheat['id']}"), 204)
    assert [(each["public_score"], each["held_back"]) for each in team.listed()] == [
        (7, False),
        (7, True),
    ]
    assert board(team) == [(1, "a", 7)]
    assert team.get("quota")["used"] == 3


def test_what_closes_a_board_or_alters_its_outcome_must_be_confirmed(host):
    admin, past, future = host(), "2020-01-01T00:00:00Z", "2099-01-01T00:00:00Z"
    team = admin.team("a")

    def change(confirm=False, **rules):
        return admin.request("PATCH", "", rules, confirm=confirm)

    for harmless in (past, future):
        expect(change(deadline=harmless, finals=3))
    enter(team, 1, 9)
    assert "sees its private scores" in problem(change(deadline=past, daily_limit=1), 409)
    assert (team.get()["daily_limit"], team.listed()[0]["private_score"]) == (None, None)
    assert expect(change(confirm=True, deadline=past))["closed"]
    for deadline in (future, None):
        assert "reopens" in problem(change(deadline=deadline), 409)
    assert "`?confirm=true`" in problem(change(finals=1), 409)
    expect(change(deadline="2021-01-01T00:00:00Z", finals=3, team_jobs=True))
    assert not expect(change(confirm=True, deadline=future, finals=1))["closed"]


def test_an_entry_is_judged_by_when_its_last_byte_arrived(host, service):
    admin = host()
    team, content = admin.team("a"), file(1).encode()
    final = enter(team, 5)["id"]
    database = backend_of(service.folder).db
    # Beside other tests, the service may need seconds just to accept the connections.
    deadline = datetime.now(UTC) + timedelta(seconds=8)
    expect(admin.request("PATCH", "", {"deadline": deadline.isoformat()}))
    # While this holds the lock, the service is as busy as it can be.
    with ThreadPoolExecutor() as pool, database.write() as session:
        session.execute(select(Competition).filter_by(slug=admin.slug).with_for_update())
        finals = pool.submit(team.request, "PUT", "finals", {"submissions": [final]})
        in_time = [team.start_submission(content, len(content)) for _ in range(60)]
        late = team.start_submission(content, len(content) - 1)
        time.sleep((deadline - datetime.now(UTC)).total_seconds() + 0.1)
        late.sendall(content[-1:])
    assert [status_on(each) for each in (*in_time, late)] == [201] * 60 + [409]
    assert expect(finals.result())["chosen"] == [final]
    assert all(datetime.fromisoformat(each["submitted_at"]) < deadline for each in team.listed())


def test_an_upload_is_not_entered_if_its_token_is_revoked_on_the_way(host, service):
    admin = host()
    team, content = admin.team("a"), file(1).encode()
    before, upload = service.files(), team.start_submission(content, 5)
    eventually(lambda: service.files() - before)
    tokens = f"teams/{team.team_id}/tokens"
    expect(admin.request("DELETE", f"{tokens}/{admin.listed(tokens)[0]['id']}"), 204)
    upload.sendall(content[5:])
    assert status_on(upload) == 401
    assert admin.listed() == []


def test_teams_run_jobs_only_if_allowed_and_blend_only_measured_scores(service):
    admin, simulation = service.simulated(ladder={})
    admin.upload(solution=solution_of(simulation))
    team = admin.team("a")
    assert "team_jobs" in problem(team.post("probes", {"kind": "feature"}), 403)
    expect(admin.request("PATCH", "", {"team_jobs": True}))
    probes = [
        expect(team.post(f"submissions/{each}/submit"))
        for each in team.run("probes", kind="feature")["submissions"]
    ]
    assert any(probe["held_back"] for probe in probes)
    assert [row["public_auc"] for row in team.blend("raw")["features"]] == [
        None if probe["held_back"] else probe["public_score"] for probe in probes
    ]
    job = team.listed("jobs")[0]["id"]
    problem(admin.team("b").request("GET", f"/v1/jobs/{job}"), 404)
    assert admin.get(f"/v1/jobs/{job}")["state"] == "succeeded"


def test_a_team_cannot_store_files_off_the_board_without_end(service):
    admin, simulation = service.simulated()
    admin.upload(solution=solution_of(simulation))
    team = admin.team("hoarders")
    file = {"id": solution_of(simulation)["id"], "target": simulation.test[:, 0]}
    first = expect(team.submit(file, submit=False), 201)["id"]
    with backend_of(service.folder).db.write() as session:
        row = copy_of_submission(session, first)
        session.execute(insert(Submission), [row | {"token": f"{first}-{at}"} for at in range(999)])
    assert "Delete some" in problem(team.submit(file, submit=False), 409)
    expect(team.submit(file), 201)
    expect(team.request("DELETE", f"submissions/{first}"), 204)
    second = expect(team.submit(file, submit=False), 201)["id"]

    # Neither deleted files nor replaced out-of-fold predictions pile up past the cap.
    held_out, on_disk = simulation.tables()["train"]["id"], len(service.files())
    for turn in range(1, 4):
        expect(team.request("DELETE", f"submissions/{second}"), 204)
        second = expect(team.submit(file | {"target": file["target"] + turn}, submit=False), 201)[
            "id"
        ]
        for column in simulation.train.T[:2]:
            rows = {"id": held_out, "target": column + turn}
            expect(team.request("PUT", f"submissions/{second}/out-of-fold", file=rows))
        assert len(service.files()) == on_disk + 2
    assert team.frame(first + 1).height == len(file["id"])
    expect(admin.request("DELETE"), 204)


def test_striking_off_an_entry_takes_the_teams_deleted_ones_with_it(host):
    admin = host(ladder={"step": 0.5}, daily_limit=5)
    team = admin.team("Owls")
    best, repeated, last = (expect(team.submit(file(each, 0)), 201)["id"] for each in (1, 2, 3))
    expect(team.request("DELETE", f"submissions/{best}"), 204)
    expect(admin.request("DELETE", f"submissions/{repeated}"), 204)
    assert team.get(f"submissions/{last}")["held_back"] is False
    assert [each["score"] for each in team.listed("leaderboard")] == [3]
    assert team.get("quota")["used"] == 3
