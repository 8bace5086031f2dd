"""A fault run: jobs and score posts go on while the service's processes are killed at random."""

import random
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import count, pairwise

import psutil

from leadline import Client
from tests.processes import job_processes, parts
from tests.support import SMALL, eventually, running_service

JOBS = [
    ("blends", {"method": "raw", "train_weight": 1}),
    ("blends", {"method": "posterior", "train_weight": 1}),
    ("models", {"recipe": "bayes_linear"}),
    ("probes", {"kind": "planned", "count": 1}),
]
FINDERS = {
    "worker": lambda service: parts(service, "worker"),
    "api": lambda service: parts(service, "api"),
    "job": lambda service: [child for child, _ in job_processes(service)],
}


def fault_run(folder, *, jobs, kills, seed, postgres=None):
    """Checks that nothing was lost or done twice, and returns what happened."""
    database = {"database_url": postgres.database_for(folder)} if postgres else {}
    with (
        running_service(folder, worker_grace_seconds=2, **database) as service,
        Client(service.url, service.token, patience=120) as client,
        ThreadPoolExecutor() as threads,
    ):
        competition, scored = (client.competition(service.simulated()[0].slug) for _ in range(2))
        over, draw, killed, started = threading.Event(), random.Random(seed), Counter(), []
        posting = threads.submit(_post_scores, scored, over)
        try:
            victims = [list(FINDERS)[turn % len(FINDERS)] for turn in range(kills)]
            draw.shuffle(victims)
            for turn, victim in enumerate(victims):
                while len(started) < jobs * (turn + 1) // kills:
                    route, body = draw.choice(JOBS)
                    started.append(threads.submit(competition.start, route, **body))
                time.sleep(draw.uniform(0.05, 1))
                _kill(service, victim, draw, lambda: started.append(_more(threads, competition)))
                killed[victim] += 1
                if postgres and turn == kills // 2:
                    postgres.crash()
                    postgres.start()
                    killed["postgres"] += 1
            acknowledged = [each.result()["id"] for each in started]
            eventually(lambda: not list(competition.jobs(ended=False)), seconds=300)
        finally:
            over.set()
        ended = _check_jobs(competition, acknowledged)
        _check_scores(scored, posted := posting.result())
        assert "database is locked" not in service.log.read_text()
    return {
        "killed": dict(killed),
        "jobs": dict(Counter(job["state"] for job in ended)),
        "run again": sum(job["attempt"] > 1 for job in ended),
        "scores": sum(map(len, posted.values())),
    }


def _more(threads, competition):
    return threads.submit(competition.start, "models", recipe="bayes_linear")


def _kill(service, victim, draw, add_job):
    """It waits for a victim, so that every kill is real."""
    for tries in count(1):
        with suppress(IndexError, psutil.Error):
            return draw.choice(FINDERS[victim](service)).kill()
        assert tries < 5000, f"no {victim} process came up"
        if victim == "job" and tries % 100 == 0:
            add_job()
        time.sleep(0.02)
    return None


def _post_scores(competition, over):
    """Each replaces an earlier one, so that a submission's history must show them all, once."""
    posted = {str(feature): [] for feature in range(SMALL.features)}
    for turn in count(1):
        if over.wait(0.02):
            return posted
        feature, score = str(turn % SMALL.features), round(0.3 + turn / 100_000, 5)
        assert competition.post_scores({feature: score}, replace=True)["recorded"] == 1
        posted[feature].append(score)
    return None


def _check_scores(competition, posted):
    probes = {probe["feature"]: probe for probe in competition.submissions()}
    for feature, scores in posted.items():
        probe = probes.pop(feature)
        history = competition.submission(probe["id"])["history"]
        assert [(each["old"], each["new"]) for each in history] == list(pairwise(scores))
        assert probe["public_score"] == scores[-1]
    assert not probes


def _check_jobs(competition, acknowledged):
    ended, published = list(competition.jobs()), []
    assert sorted(job["id"] for job in ended) == sorted(acknowledged)
    for job in ended:
        if result := job["result"]:
            published += result.get("submissions") or [result["submission"]]
        else:
            assert "cut off in each of its" in job["error"], job
    baselines = {
        each["id"]: each["description"] for each in competition.submissions(origin="baseline")
    }
    assert len(set(baselines.values())) == len(baselines)
    assert sorted([*published, *baselines]) == [each["id"] for each in competition.submissions()]
    for kind, listed in (("blend", competition.blends()), ("model", competition.models())):
        made = sorted(job["result"][kind] for job in ended if kind in (job["result"] or {}))
        assert [each["id"] for each in listed] == made
    assert {file.count(b"\n") for _, file in competition.files(published)} == {SMALL.test_rows + 1}
    return ended
