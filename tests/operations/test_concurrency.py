"""Many clients at once, on two API processes."""

import asyncio
import time
from collections import Counter

import httpx
import pytest

from tests.processes import LEADLINE, running, url_of
from tests.support import SMALL, as_csv, database_url, expect, running_service, solution_of

CLIENTS = 50

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def pair(tmp_path_factory):
    """A service, and the addresses of its API and of a second one."""
    folder = tmp_path_factory.mktemp("pair")
    settings = {
        "LEADLINE_DATA_DIR": folder / "data",
        "LEADLINE_DATABASE_URL": database_url(folder) or "",
    }
    with (
        running_service(folder) as service,
        running(LEADLINE, "api", "--port", "0", cwd=folder, **settings) as second,
    ):
        yield service, [service.url, url_of(second)]
        logs = service.log.read_text() + (folder / "log").read_text()
    assert "locked" not in logs
    assert "Traceback" not in logs


def post_at_once(urls, api, route, options):
    async def post_all():
        headers = {"Authorization": f"Bearer {api.token}"}
        async with httpx.AsyncClient(headers=headers, timeout=90, trust_env=False) as http:
            posts = (
                http.post(f"{urls[at % 2]}/v1/competitions/{api.slug}/{route}", **options(at))
                for at in range(CLIENTS)
            )
            return await asyncio.gather(*posts)

    return asyncio.run(post_all())


def test_the_quota_holds(pair):
    service, urls = pair
    admin, simulation = service.simulated(daily_limit=7)
    admin.upload(solution=solution_of(simulation))
    team, ids = admin.team("eager"), solution_of(simulation)["id"]
    answers = post_at_once(
        urls,
        team,
        "submissions",
        lambda at: {"content": as_csv({"id": ids, "target": simulation.test[:, 0] + at})},
    )
    assert Counter(each.status_code for each in answers) == {201: 7, 429: CLIENTS - 7}
    assert len(team.listed()) == 7


def test_no_probe_is_made_twice(pair):
    service, urls = pair
    api, _ = service.simulated(SMALL.model_copy(update={"features": 60}))
    asked = {"json": {"kind": "feature", "count": 1}, "params": {"wait": 80}}
    jobs = [expect(each, 202) for each in post_at_once(urls, api, "probes", lambda _: asked)]
    assert len({each for job in jobs for each in job["result"]["submissions"]}) == CLIENTS

    def scores(_):
        return {"json": [{"feature": str(at), "public_score": 0.6} for at in range(60)]}

    assert sum(expect(each)["recorded"] for each in post_at_once(urls, api, "scores", scores)) == 60
    assert sorted(int(each["feature"]) for each in api.listed()) == list(range(60))


def test_one_idempotency_key_does_the_work_once(pair):
    service, urls = pair
    api, _ = service.simulated()
    asked = {"json": {"method": "raw", "train_weight": 1}, "headers": {"Idempotency-Key": api.slug}}
    answers = post_at_once(urls, api, "blends", lambda _: asked)
    assert {expect(each, 202)["id"] for each in answers} == {
        job["id"] for job in api.listed("jobs")
    }
    assert len(api.listed("jobs")) == 1


def test_five_hundred_who_wait_stall_nobody(tmp_path):
    async def wait_for(job):
        reader, writer = await asyncio.open_connection("127.0.0.1", httpx.URL(service.url).port)
        writer.write(
            f"GET /v1/jobs/{job}?wait=100 HTTP/1.1\r\nHost: x\r\nConnection: close\r\n"
            f"Authorization: Bearer {service.token}\r\n\r\n".encode()
        )
        return reader, writer

    async def scene():
        job = expect(api.post("blends", {}), 202)["id"]
        waiting = [await wait_for(job) for _ in range(500)]
        for _ in range(5):  # These come behind the five hundred, and so let them settle.
            api.get(f"/v1/jobs/{job}", wait=0.1)
        started = time.perf_counter()
        for turn in range(20):
            expect(api.score_features({"0": 0.5 + turn / 100}, replace=True))
        assert time.perf_counter() - started < 5
        expect(api.post(f"/v1/jobs/{job}/cancel"))
        for reader, writer in waiting:
            assert b'"state":"cancelled"' in await asyncio.wait_for(reader.read(), 30)
            writer.close()

    with running_service(tmp_path, workers=0) as service:
        api, _ = service.simulated()
        asyncio.run(scene())
