"""People who join a team share its work, and none of the admin's powers."""

from tests.support import Api, expect, problem, solution_of


def join(api, name, **options):
    made = expect(api.post("members", {"name": name}, **options), 201)
    return Api(api.service, api.slug, made["token"], api.team_id), made["id"]


def test_a_member_shares_the_ledger_the_quota_and_the_probes(service):
    admin, simulation = service.simulated(daily_limit=5)
    (first,) = admin.run("probes", kind="feature", count=1)["submissions"]
    expect(admin.post("scores", [{"submission": first, "public_score": 0.6}]))
    member, key = join(admin, "laptop", key="once")
    assert join(admin, "laptop", key="once")[1] == key
    assert "taken" in problem(admin.post("members", {"name": "Laptop"}), 409)

    member.run("probes", kind="feature", count=1)
    assert [each["author"] for each in member.listed()] == ["admin", "laptop"]
    assert len({each["feature"] for each in admin.listed()}) == 2
    assert member.get("quota")["used"] == 1
    member.upload(test=simulation.tables()["test"])

    expect(admin.request("DELETE", f"members/{key}"), 204)
    problem(member.request("GET", "submissions"), 401)
    assert admin.listed()[1]["author"] == "laptop"


def test_a_member_of_the_admins_team_is_no_admin(service):
    (admin, simulation), (other, _) = service.simulated(), service.simulated()
    member, _ = join(admin, "laptop")
    elsewhere = expect(other.post("probes", {"kind": "feature", "count": 1}), 202)["id"]
    problem(member.put_table("solution", solution_of(simulation)), 403)
    admin.upload(solution=solution_of(simulation))
    file = {"id": solution_of(simulation)["id"], "target": simulation.test[:, 0]}
    rival, own = (expect(each.submit(file), 201)["id"] for each in (admin.team("rival"), admin))
    secret = expect(admin.post("rehearsals", {"against": "solution", "probes": 0}), 202)["id"]

    assert member.get(f"submissions/{own}")["private_score"] is None
    assert (member.get()["seed"], member.listed("jobs")) == (None, [])
    assert [each["slug"] for each in member.listed("/v1/competitions")] == [admin.slug]
    for path in (
        f"submissions/{rival}",
        "tables/solution/file",
        f"/v1/jobs/{elsewhere}",
        f"/v1/jobs/{secret}",
        f"/v1/competitions/{other.slug}",
    ):
        problem(member.request("GET", path), 404)
    for method, path in [
        ("GET", "teams"),
        ("GET", "/metrics"),
        ("PATCH", ""),
        ("DELETE", ""),
        ("PUT", "tables/test"),
        ("DELETE", "tables/train"),
    ]:
        problem(member.request(method, path), 403)
    assert admin.get(f"/v1/jobs/{secret}", wait=50)["state"] == "succeeded"


def test_no_team_can_change_the_tables_of_a_rival(service):
    admin, simulation = service.simulated()
    team, test = admin.team("ours"), simulation.tables()["test"]
    member, key = join(team, "laptop")
    problem(team.put_table("test", test), 403)
    member.upload(test=test)
    rival = admin.team("theirs")
    problem(member.put_table("test", test), 403)
    problem(rival.request("DELETE", f"members/{key}"), 404)
    assert (rival.listed("members"), len(team.listed("members"))) == ([], 1)
