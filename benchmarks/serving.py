"""Starting, idling, and pages and lists over a long ledger. These have targets, and no peer."""

import statistics
import subprocess
import tempfile
import time
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import polars as pl
import psutil
from sqlalchemy import insert

from app.db.models import Entry, Submission
from app.methods.probing.simulation import World, simulate
from benchmarks.measure import (
    MB,
    competition_of,
    idle_service,
    option_parser,
    print_row,
    timed,
    watch_memory,
)
from tests.browser import running_browser
from tests.processes import LEADLINE
from tests.support import backend_of, copy_of_submission, solution_of

RUNS, TEAMS, IDLE_SECONDS = 5, 200, 5
DRAWN_AT = """() =>
    [...document.querySelectorAll('.plot')].every(plot => plot.querySelector('.trace'))
    && performance.getEntriesByName('first-contentful-paint')[0] && performance.now()
"""


def median_seconds(action):
    return statistics.median(timed(action)[1] for _ in range(RUNS))


def cpu_seconds(service):
    root = psutil.Process(service.pid)
    return sum(sum(each.cpu_times()[:2]) for each in [root, *root.children(recursive=True)])


def starting(folder, tables):
    helping = median_seconds(lambda: subprocess.check_output([LEADLINE, "--help"]))
    print(f"`leadline --help`: {helping:.2f} s")
    started = time.perf_counter()
    with idle_service(folder) as (service, client):
        print(f"From `leadline serve` to ready workers: {time.perf_counter() - started:.1f} s")
        competition = competition_of(client, folder, tables, metric="auc", public_fraction=0.1)
        first, later = timed(competition.blend)[1], median_seconds(competition.blend)
        print(f"The first job, a `posterior` blend: {first:.2f} s; the same again: {later:.2f} s")
        time.sleep(1)
        before = cpu_seconds(service)
        time.sleep(IDLE_SECONDS)
        print(f"Idle: {(cpu_seconds(service) - before) / IDLE_SECONDS:.1%} of one core")


def lengthen(folder, original, teams, count, random):
    """Copies a real submission's rows, with other scores. Uploading as many would take an hour."""
    with backend_of(folder).db.write() as session:
        row = copy_of_submission(session, original)
        scores = random.uniform(0.5, 0.9, count).round(5).tolist()
        copies = [
            row
            | {
                "token": f"{original}-{at}",
                "team_id": teams[at % len(teams)],
                "public_score": score,
            }
            for at, score in enumerate(scores)
        ]
        ids = session.scalars(
            insert(Submission).returning(Submission.id, sort_by_parameter_order=True), copies
        )
        if len(teams) > 1:
            entries = [
                {
                    "submission_id": each,
                    "exact_public": score,
                    "exact_private": score + random.normal(0, 0.01),
                }
                for each, score in zip(ids, scores, strict=True)
            ]
            session.execute(insert(Entry), entries)


def fill(folder, client, simulation, tables, count, random):
    """An external and a hosted competition with so many submissions each, and their pages."""
    own = competition_of(client, folder, tables, metric="auc", public_fraction=0.1)
    own.import_scores(pl.DataFrame({"feature": ["0", "1"], "score": [0.52, 0.49]}))
    blend, model = own.blend(), own.train("rfe_elastic_net", outer_resamples=5)
    own.probes()
    solution = pl.DataFrame(solution_of(simulation))
    hosted = competition_of(client, folder, tables | {"solution": solution}, metric="auc")
    teams = [hosted.create_team(f"Team {at}")["id"] for at in range(TEAMS)]
    file = solution.select("id", target=simulation.test[:, 0])
    lengthen(folder, uploaded := own.submit(file)["id"], [1], count, random)
    lengthen(folder, hosted.submit(file)["id"], teams, count, random)
    hosted.change_rules(deadline=datetime.now(UTC).isoformat(), confirm=True)
    pages = [
        *(
            "",
            "/probes",
            "/submissions",
            "/submissions?order=public_score",
            f"/submissions/{uploaded}",
        ),
        *("/blends", f"/blends/{blend['id']}", "/models", f"/models/{model['id']}"),
        *("/jobs", f"/jobs/{next(own.jobs())['id']}", "/data"),
    ]
    hosted_pages = ["", "/submissions?order=private_score", "/leaderboard", "/teams", "/results"]
    return (
        own,
        hosted,
        {
            "/": "/",
            **{page or "overview": f"/c/{own.slug}{page}" for page in pages},
            **{f"hosted {page or 'overview'}": f"/c/{hosted.slug}{page}" for page in hosted_pages},
        },
    )


def time_pages(service, pages):
    print_row("Page", "Answered (s)", "Shown in Chromium (s)", "With its plots (s)")
    with running_browser() as browser:
        page = browser.new_context(base_url=service.url).new_page()
        page.goto(service.sign_in_link)
        for name, path in pages.items():
            laps = []
            for _ in range(RUNS):
                page.goto("about:blank")
                page.goto(path)
                drawn = page.wait_for_function(DRAWN_AT).json_value()
                marks = page.evaluate(
                    "[performance.getEntriesByType('navigation')[0].responseEnd,"
                    " performance.getEntriesByName('first-contentful-paint')[0].startTime]"
                )
                laps.append([*marks, drawn])
            answered, shown, drawn = (f"{each / 1000:.2f}" for each in np.median(laps, axis=0))
            print_row(name, answered, shown, drawn if page.locator(".plot").count() else "")


def time_lists(service, folder, own, hosted):
    actions = {
        "The best 1,000": lambda: next(own.submissions(sort="-public_score")),
        "All, page by page": lambda: list(own.submissions()),
        "All, as CSV": lambda: own.save_ledger(folder / "ledger.csv"),
        "The private board": lambda: list(hosted.leaderboard("private")),
        "Posting a score": lambda: own.post_scores({"0": 0.52}),
    }
    print_row("Through the client", "Seconds", "Memory above idle (MB)")
    for name, action in actions.items():
        with watch_memory(service, every=0.1) as memory:
            seconds = timed(action)[1]
        print_row(name, f"{seconds:.3f}", f"{memory.largest_rise / MB:.0f}")


def main():
    parser = option_parser(__doc__)
    parser.add_argument("--submissions", type=int, nargs="+", default=[10_000, 100_000])
    options = parser.parse_args()
    print(f"Seed {options.seed}")
    simulation, random = simulate(World(), options.seed), np.random.default_rng(options.seed)
    tables = {name: pl.DataFrame(each) for name, each in simulation.tables().items()}
    with tempfile.TemporaryDirectory() as folder:
        starting(Path(folder), tables)
    for count in options.submissions:
        print(f"\nWith {count:,} submissions")
        with (
            tempfile.TemporaryDirectory() as name,
            idle_service(folder := Path(name)) as (service, client),
        ):
            own, hosted, pages = fill(folder, client, simulation, tables, count, random)
            time_pages(service, pages)
            time_lists(service, folder, own, hosted)


if __name__ == "__main__":
    main()
