"""The manual's `sh` and `python` examples run, and its links lead somewhere."""

import re
import sys

import numpy as np
import polars as pl
import pytest

from app.methods.probing.simulation import simulate
from tests.docs.shell import EXAMPLE, path_with_kaggle
from tests.processes import run
from tests.support import ROOT, SMALL, expect, running_service, solution_of, write_downloads
from tests.tasks import mixed_table, posts

PAGES = {path.name: path for path in sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])}
WITH_EXAMPLES = [
    pytest.param(name, marks=[pytest.mark.slow] * (name != "api.md"))
    for name, path in PAGES.items()
    if EXAMPLE.search(path.read_text()) and name != "README.md"  # It has a test of its own.
]


@pytest.fixture(scope="module")
def own_service(tmp_path_factory):
    """The examples count on being alone, as on a new user's machine."""
    with running_service(tmp_path_factory.mktemp("examples"), workers=1) as running:
        yield running
        assert "Traceback" not in running.log.read_text()


def write_split(folder, table, rows):
    folder.mkdir()
    table[:rows].write_csv(folder / "train.csv")
    table[rows:].drop("target").write_csv(folder / "test.csv")


def write_competitions(folder):
    simulation, random = simulate(SMALL, 0), np.random.default_rng(0)
    for name in ("", "dont-overfit-ii", "overfit", "cup"):
        write_downloads(folder / name, simulation)
    solution = pl.DataFrame(solution_of(simulation))
    for place in (folder, folder / "cup"):
        solution.write_csv(place / "solution.csv")
    solution.drop("Usage").write_csv(folder / "submission.csv")
    table, signal = mixed_table(160)
    days = np.datetime64("2006-01-01") + np.timedelta64(1, "D") * (7 * np.arange(160))
    write_split(folder / "grants", table.with_columns(day=days, target=signal > 0), 140)
    write_split(folder / "posts", posts(70), 60)
    write_split(folder / "bots", pl.DataFrame({"id": range(50), "target": [0, 1] * 25}), 40)
    columns = ("bidder_id", "auction", "merchandise", "device", "country", "ip", "url")
    bids = {name: random.integers(50 if name == "bidder_id" else 4, size=900) for name in columns}
    pl.DataFrame(bids | {"time": random.integers(10**6, size=900)}).write_csv(
        folder / "bots/bids.csv"
    )


@pytest.mark.parametrize("page", WITH_EXAMPLES)
def test_the_examples_run(own_service, tmp_path, page):
    write_competitions(tmp_path)
    (tmp_path / "leadline-data").symlink_to(own_service.data)
    path = path_with_kaggle(tmp_path)
    try:
        for language, code in EXAMPLE.findall(PAGES[page].read_text()):
            shell = ["bash", "-euo", "pipefail"] if language == "sh" else [sys.executable]
            local = code.replace("http://127.0.0.1:8000", own_service.url)
            done = run(*shell, "-c", local, cwd=tmp_path, PATH=path, LEADLINE_URL=own_service.url)
            assert done.returncode == 0, code + done.stdout + done.stderr
            assert '"state":"failed"' not in done.stdout
    finally:
        for each in expect(own_service.http.get("/v1/competitions"))["items"]:
            own_service.http.delete(f"/v1/competitions/{each['slug']}")


@pytest.mark.parametrize("page", PAGES)
def test_the_links_lead_somewhere(page):
    for target, heading in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", PAGES[page].read_text()):
        path = PAGES[page].parent / target if target else PAGES[page]
        assert path.exists(), target
        if heading:
            headings = re.findall(r"^#+ (.*)", path.read_text().lower(), re.MULTILINE)
            assert heading in [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings]
