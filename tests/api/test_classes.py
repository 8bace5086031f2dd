"""Hosting a class: rosters, later deadlines, benchmarks and results."""

import csv
import io
from datetime import UTC, datetime, timedelta

import pytest

from tests.support import Api, expect, problem, solution_of
from tests.web.pages import html, signed_in

SOLUTION = {"id": [1, 2], "target": [0.0, 0.0], "Usage": ["Public", "Private"]}


@pytest.fixture
def host(service):
    api = service.competition("mae")
    api.upload(test={"id": [1, 2]}, solution=SOLUTION)
    return api


def enter(team, public, private, **options):
    return team.submit({"id": [1, 2], "target": [public, private]}, **options)


def rows_of(response):
    assert response.status_code == 200, response.text
    return list(csv.DictReader(io.StringIO(response.text)))


def in_hours(hours):
    return {"deadline": (datetime.now(UTC) + timedelta(hours=hours)).isoformat()}


def test_a_roster_gives_tokens_and_a_longer_one_only_the_new(host):
    roster = "Team;Student\nOwls;one\nowls;two\n=Larks;three\n"
    first = rows_of(host.post("roster", file=roster, key="roster"))
    assert [(each["team"], each["member"]) for each in first] == [
        ("Owls", "one"),
        ("Owls", "two"),
        ("'=Larks", "three"),
    ]
    assert all(each["token"] for each in rows_of(host.post("roster", file=roster, key="roster")))
    assert (
        expect(enter(Api(host.service, host.slug, first[1]["token"]), 1, 1), 201)["author"] == "two"
    )
    longer = rows_of(host.post("roster", file=f"{roster}Wrens;four\n"))
    assert [bool(each["token"]) for each in longer] == [False, False, False, True]
    assert "Line 3" in problem(host.post("roster", file="name\nfive\nFive\n"), 422)
    assert len(host.listed("teams")) == 3


def test_results_rank_teams_beside_benchmarks_and_keep_those_who_never_entered(host):
    owls, larks, _ = map(host.team, ("Owls", "Larks", "Wrens"))
    enter(host, 0, 0, description="Perfect"), enter(host, 9, 9, description="Poor")
    own = expect(enter(owls, 1, 5), 201)["id"]
    copy, best = (expect(enter(larks, *each), 201)["id"] for each in ((1, 5), (2, 3)))
    expect(larks.request("PUT", "finals", {"submissions": [best]}))
    expect(host.request("PATCH", f"teams/{owls.team_id}", {"name": "Eagles"}))
    problem(host.request("PATCH", f"teams/{owls.team_id}", {"name": "larks"}), 409)

    board = [
        (each["rank"], each["benchmark"] or each["team"]) for each in owls.listed("leaderboard")
    ]
    assert board == [(None, "Perfect"), (1, "Eagles"), (2, "Larks"), (None, "Poor")]
    results = rows_of(host.request("GET", "results.csv"))
    assert [
        [each[name] for name in ("rank", "team", "private_score", "chosen")] for each in results
    ] == [
        ["1", "Larks", "3.0", str(best)],
        ["2", "Eagles", "5.0", ""],
        ["", "Wrens", "", ""],
    ]
    expect(larks.request("DELETE", f"submissions/{copy}"), 204)
    (group,) = host.listed("identical-files")
    assert [(each["submission"], each["deleted"]) for each in group["files"]] == [
        (own, False),
        (copy, True),
    ]
    for path in ("results", "results.csv", "identical-files"):
        problem(owls.request("GET", path), 403)

    assert "for good" in problem(host.request("DELETE", f"teams/{owls.team_id}"), 409)
    expect(host.request("DELETE", f"teams/{owls.team_id}", confirm=True), 204)
    problem(owls.request("GET", "leaderboard"), 401)
    assert [each["team"] for each in host.listed("results")] == ["Larks", "Wrens"]


def test_private_scores_stay_hidden_until_the_last_deadline(host):
    early, late = host.team("early"), host.team("late")
    own, path = expect(enter(early, 1, 2), 201)["id"], f"teams/{late.team_id}"
    problem(host.request("PATCH", path, in_hours(2)), 422)
    expect(host.request("PATCH", "", in_hours(1)))
    expect(host.request("PATCH", path, in_hours(2)))
    problem(host.request("PATCH", "", in_hours(-1)), 409)
    expect(host.request("PATCH", "", in_hours(-1), confirm=True))

    problem(enter(early, 1, 1), 409)
    assert expect(enter(late, 3, 4), 201)["private_score"] is None
    assert early.get(f"submissions/{own}")["private_score"] is None
    problem(early.request("GET", "leaderboard", board="private"), 403)
    assert "later one" in early.get("overview")["next_step"]["message"]
    assert "private scores" in problem(host.request("PATCH", path, {"deadline": None}), 409)
    assert late.get()["closed"] is False
    expect(host.request("PATCH", path, {"deadline": None}, confirm=True))
    assert early.get(f"submissions/{own}")["private_score"] == 2
    assert "reopens" in problem(host.request("PATCH", path, in_hours(2)), 409)


def test_a_teams_typed_score_does_not_block_the_solution(service):
    host = service.competition("mae", daily_limit=1)
    host.upload(test={"id": [1, 2]})
    team = host.team("Owls")
    own = expect(enter(team, 1, 2), 201)["id"]
    expect(team.post("scores", [{"submission": own, "public_score": 0}]))
    assert "had typed" in expect(host.put_table("solution", SOLUTION))["warnings"][0]
    assert team.listed("leaderboard") == []
    assert expect(team.post(f"submissions/{own}/submit"))["public_score"] == 1


def test_the_description_is_markdown_with_no_html(host, service):
    text = "# Cup\n\n**Go** <script>x</script> [a](javascript:alert(1)) [b](https://example.org)"
    expect(host.request("PATCH", "", {"description": text}))
    with signed_in(service, host.team("Owls").token) as browser:
        page = html(browser, f"/c/{host.slug}/task").partition("<article")[2]
    assert "<h1>Cup</h1>" in page
    assert '<a href="https://example.org">b</a>' in page
    assert "<script" not in page
    assert 'href="javascript' not in page


def test_a_roster_puts_nobody_into_a_second_team(host):
    (row,) = rows_of(host.post("roster", file="team,member\nG1,one\n", key="renamed"))
    expect(host.request("PATCH", f"teams/{row['team_id']}", {"name": "Owls"}))
    assert "another team" in problem(host.post("roster", file="team,member\nG1,one\nG2,two\n"), 422)
    assert [each["name"] for each in host.listed("teams")] == ["Owls"]
    expect(host.request("DELETE", f"teams/{row['team_id']}"), 204)
    (row,) = rows_of(host.post("roster", file="team,member\nG1,one\n", key="renamed"))
    assert not row["token"]


def test_ending_one_teams_extension_asks_first(host):
    expect(host.request("PATCH", "", in_hours(-1)))
    owls, larks = map(host.team, ("Owls", "Larks"))
    for team in (owls, larks):
        expect(host.request("PATCH", f"teams/{team.team_id}", in_hours(1)))
    refused = host.request("PATCH", f"teams/{owls.team_id}", {"deadline": None})
    assert "at once" in problem(refused, 409)
    expect(enter(owls, 1, 1), 201)


def test_the_hosts_probes_are_no_benchmarks(service):
    host, simulation = service.simulated()
    host.upload(solution=solution_of(simulation))
    (probe,) = host.run("probes", kind="feature", count=1)["submissions"]
    expect(host.post(f"submissions/{probe}/submit"))
    assert host.team("Owls").listed("leaderboard") == []
