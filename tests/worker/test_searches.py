"""One search on several real workers, and after a kill."""

import os
import signal
from datetime import datetime

import pytest

from app.db.models import Job
from tests.processes import job_processes
from tests.support import backend_of, eventually, expect, running_service
from tests.tasks import mixed_table, upload_split

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def pair(tmp_path_factory):
    with running_service(tmp_path_factory.mktemp("pair"), worker_grace_seconds=5) as running:
        yield running


def competition(service):
    table, signal = mixed_table(2500)
    api = service.competition("rmse")
    upload_split(api, table.with_columns(target=signal), 2000)
    return api


def kept_trials(service, job):
    with backend_of(service.folder).db.read() as session:
        trials = session.get_one(Job, job).trials or {}
    return {key: each["digest"] for key, each in trials.items() if "digest" in each}


def ended(api, job):
    while (found := api.get(f"/v1/jobs/{job}", wait=5))["state"] in ("queued", "running"):
        pass
    assert found["state"] == "succeeded", found
    return found


def test_a_time_limit_is_spent_on_trials_by_both_workers(pair):
    api = competition(pair)
    job = ended(api, expect(api.post("models", {"time_limit": 15}), 202)["id"])
    start, end = (datetime.fromisoformat(job[each]) for each in ("started_at", "ended_at"))
    result = job["result"]
    assert 12 < (end - start).total_seconds() < 24
    assert len({each["worker"] for each in api.get(f"models/{result['model']}")["tuning"]}) == 2
    eventually(lambda: not job_processes(pair))


def test_help_gives_way_to_a_waiting_job(pair):
    api = competition(pair)
    search = expect(api.post("models", {"time_limit": 300}), 202)["id"]
    eventually(lambda: len(job_processes(pair)) == 2)
    api.run("models", recipe="boosting", leaves=4, rounds=10)
    assert api.get(f"/v1/jobs/{search}")["state"] == "running"
    expect(api.post(f"/v1/jobs/{search}/cancel"), 200)
    eventually(lambda: not job_processes(pair))
    eventually(lambda: not kept_trials(pair, search))


def test_a_killed_search_keeps_its_trials_and_gives_the_same_file(pair):
    api, options = competition(pair), {"budget": 100}
    whole = api.run("models", **options)
    job = expect(api.post("models", options), 202)["id"]
    before = eventually(lambda: len(kept := kept_trials(pair, job)) >= 3 and kept)
    for process, _ in job_processes(pair):
        os.kill(process.pid, signal.SIGKILL)
    # A trial's file holds the seconds that it took, so one that ran again would have a new digest.
    after = eventually(lambda: len(kept := kept_trials(pair, job)) >= len(before) + 3 and kept)
    assert before.items() <= after.items()
    resumed = ended(api, job)
    assert resumed["attempt"] == 2
    eventually(lambda: not {path.name for path in pair.files()} & set(after.values()))
    assert api.frame(resumed["result"]["submission"]).equals(api.frame(whole["submission"]))
