"""Jobs under real faults, on real processes.

A job is held in mid-computation by putting a named pipe in place of the file that it must read.
"""

import os
import signal
from contextlib import contextmanager, suppress

import psutil
import pytest

from tests.processes import has_ended, job_processes, parts
from tests.support import backend_of, eventually, expect, running_service

BLEND = {"method": "raw", "train_weight": 1}


@pytest.fixture(scope="module")
def faulty(tmp_path_factory):
    with running_service(tmp_path_factory.mktemp("faulty"), worker_grace_seconds=2) as running:
        yield running


@pytest.fixture(scope="module")
def limited(tmp_path_factory):
    limits = {"job_time_limit_seconds": 5, "job_memory_limit_bytes": 300_000_000}
    with running_service(tmp_path_factory.mktemp("limited"), workers=1, **limits) as running:
        yield running


def running_job(service, *, other_than=None):
    return eventually(
        lambda: next((pair for pair in job_processes(service) if pair[0] != other_than), None)
    )


def with_train_file(service):
    api, simulation = service.simulated()
    others = service.files()
    api.upload(train=simulation.tables()["train"] | {"extra": simulation.train_labels})
    (parsed,) = (path for path in service.files() - others if path.read_bytes()[:4] == b"PAR1")
    return api, parsed


@contextmanager
def held_job(service):
    """A running job that cannot finish. Once the block ends, a new attempt can."""
    api, parsed = with_train_file(service)
    aside = parsed.rename(service.data / "aside")
    os.mkfifo(parsed)
    try:
        path = f"/v1/jobs/{expect(api.post('blends', BLEND), 202)['id']}"
        eventually(lambda: api.get(path)["state"] != "queued")
        yield api, path
    finally:
        with suppress(FileNotFoundError):
            aside.replace(parsed)


def assert_finished_once(api, path, attempt):
    job = api.get(path, wait=40)
    assert (job["state"], job["attempt"], job["progress"]) == ("succeeded", attempt, 1)
    assert [blend["id"] for blend in api.listed("blends")] == [job["result"]["blend"]]
    assert [each["id"] for each in api.listed()] == [job["result"]["submission"]]


@pytest.mark.slow
def test_a_job_whose_worker_is_killed_finishes_once(faulty):
    with held_job(faulty) as (api, path):
        child, worker = running_job(faulty)
        assert api.get(path, wait=0.2)["state"] == "running"
        worker.send_signal(signal.SIGKILL)
        eventually(lambda: has_ended(child))
    assert_finished_once(api, path, attempt=2)
    eventually(lambda: len(parts(faulty, "worker")) == 2)


@pytest.mark.slow
def test_a_stalled_worker_cannot_disturb_the_attempt_that_replaced_its_own(faulty):
    with held_job(faulty) as (api, path):
        first, worker = running_job(faulty)
        with backend_of(faulty.folder).db.write() as session:
            session.connection()  # Stopped with SQLite's write lock, it would stall everyone.
            worker.suspend()
        try:
            second, _ = running_job(faulty, other_than=first)
        finally:
            worker.resume()
        eventually(lambda: has_ended(first))
        assert api.get(path, wait=1.5)["state"] == "running"
    second.kill()
    assert_finished_once(api, path, attempt=3)


@pytest.mark.slow
def test_a_job_that_always_dies_fails_after_three_attempts(faulty):
    with held_job(faulty) as (api, path):
        child = None
        for _ in range(3):
            child, _worker = running_job(faulty, other_than=child)
            child.kill()
        job = api.get(path, wait=20)
    assert (job["state"], job["attempt"]) == ("failed", 3)
    assert "memory" in job["error"]


def test_a_worker_that_shuts_down_hands_its_job_back_without_spending_an_attempt(faulty):
    with held_job(faulty) as (api, path):
        child = None
        for _ in range(2):
            child, _worker = running_job(faulty, other_than=child)
            child.kill()
        child, worker = running_job(faulty, other_than=child)
        worker.terminate()
        eventually(lambda: has_ended(child))
    assert_finished_once(api, path, attempt=4)


def test_cancelling_stops_the_computation(faulty):
    with held_job(faulty) as (api, path):
        child, _ = running_job(faulty)
        assert expect(api.post(f"{path}/cancel"))["state"] == "cancelled"
        eventually(lambda: has_ended(child), seconds=3)
    assert api.get(path)["state"] == "cancelled"
    assert api.listed() == []


def test_deleting_the_competition_stops_its_job(faulty):
    with held_job(faulty) as (api, _):
        child, _ = running_job(faulty)
        expect(api.request("DELETE"), 204)
        assert eventually(lambda: has_ended(child), seconds=3)


def test_a_failure_is_explained_and_not_retried(faulty):
    api, parsed = with_train_file(faulty)
    parsed.unlink()
    job = expect(api.post("blends", BLEND, wait=20), 202)
    assert (job["state"], job["attempt"]) == ("failed", 1)
    assert "stored table is missing" in job["error"]


def test_a_killed_api_comes_back(faulty):
    api = faulty.competition()
    (old,) = parts(faulty, "api")
    old.kill()
    eventually(lambda: not old.is_running())
    assert api.get()["slug"] == api.slug


@pytest.mark.slow
def test_the_limits_on_time_and_memory(limited):
    with held_job(limited) as (api, path):
        child, _ = running_job(limited)
        slow = api.get(path, wait=20)
        assert has_ended(child)
    world = {"test_rows": 300_000, "features": 300}
    large = expect(api.post("rehearsals", {"world": world}, wait=20), 202)
    assert api.listed() == []
    assert eventually(lambda: not list(limited.data.glob("scratch/*")))
    assert [(job["state"], job["attempt"]) for job in (slow, large)] == [("failed", 1)] * 2
    assert "time limit of 5 seconds" in slow["error"]
    assert "memory limit of 300 MB" in large["error"]


@pytest.mark.slow
def test_queued_jobs_keep_their_inputs_and_their_turns_through_a_restart(tmp_path):
    with running_service(tmp_path, workers=0) as service:
        api, simulation = service.simulated()
        expect(api.score_features({"0": 0.7}))
        kept, dropped = (expect(api.post("blends", {"method": "raw"}), 202) for _ in range(2))
        assert (kept["state"], kept["attempt"]) == ("queued", 0)
        expect(api.post(f"/v1/jobs/{dropped['id']}/cancel"))
        expect(api.score_features({"0": 0.2, "1": 0.9}, replace=True))
        api.upload(train=simulation.tables()["train"])
        teams = [api.team("busy")] * 4 + [api.team("late")] * 2
        queued = [expect(team.post("blends", BLEND), 202)["id"] for team in teams]
    with running_service(tmp_path, workers=1) as api.service:
        result = api.get(f"/v1/jobs/{kept['id']}", wait=30)["result"]
        blend = api.get(f"blends/{result['blend']}")
        assert [row["public_auc"] for row in blend["features"][:2]] == [0.7, None]
        assert blend["tables"]["train"] == 1
        assert api.get(f"/v1/jobs/{dropped['id']}")["attempt"] == 0

        ended = [api.get(f"/v1/jobs/{job}", wait=30) for job in queued]
        order = [job["team"] for job in sorted(ended, key=lambda job: job["started_at"])]
        assert order == [teams[at].team_id for at in (0, 4, 1, 5, 2, 3)]


@pytest.mark.slow
def test_killing_the_supervisor_leaves_no_process_behind(limited):
    """It comes last, since it ends the service."""
    with held_job(limited):
        running_job(limited)
        supervisor = psutil.Process(limited.pid)
        family = supervisor.children(recursive=True)
        supervisor.kill()
        assert eventually(lambda: all(map(has_ended, family)))
