import re
import sys
import zipfile

import httpx
import polars as pl
import psutil
import pytest
from hatchling.builders.wheel import WheelBuilder

from tests.processes import LEADLINE, run
from tests.support import ROOT


@pytest.mark.slow
def test_the_demo_runs_from_a_wheel_and_leaves_only_its_submission(tmp_path):
    (wheel,) = WheelBuilder(str(ROOT)).build(directory=str(tmp_path), versions=["standard"])
    installed, folder = tmp_path / "installed", tmp_path / "work"
    zipfile.ZipFile(wheel).extractall(installed)
    folder.mkdir()
    own_files = {
        "submission.csv": "my real submission",
        "app.py": "raise SystemExit('the wrong app')",
    }
    for name, text in own_files.items():
        (folder / name).write_text(text)

    done = run(
        LEADLINE,
        "demo",
        cwd=folder,
        PYTHONPATH=str(installed),
        LEADLINE_DATABASE_URL="not-for-the-demo",
    )
    assert done.returncode == 0, done.stderr
    for packed in ("db/migrations/versions/*.py", "web/templates/*.html", "web/static/*.js"):
        assert list(installed.glob(f"app/{packed}"))
    private = {
        row[0].strip(): float(row[1])
        for row in re.findall(r"│([^│\n]+)│.*│ (0\.\d+) +│\n", done.stdout)
    }
    assert private.keys() >= {"train only", "raw", "cap", "curve_300", "curve_50", "curve_50_late"}
    assert private["curve_50"] > private["train only"] + 0.1
    assert private["posterior, planned probes"] > private["curve_50"] - 0.01
    rents = re.findall(r"│ (?:the team's boosting|blend) .*│ (\d+\.\d) +│\n", done.stdout)
    assert float(rents[-1]) < 0.7 * float(rents[0])
    assert pl.read_csv(folder / "submission-2.csv").shape == (19_750, 2)
    assert {path.name for path in folder.iterdir()} == {*own_files, "submission-2.csv"}
    assert (folder / "submission.csv").read_text() == own_files["submission.csv"]
    assert not [each for each in psutil.process_iter(["cwd"]) if each.info["cwd"] == str(folder)]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("command", "environment", "words"),
    [
        ("worker", {}, "leadline migrate"),
        ("migrate", {"LEADLINE_MAX_ROWS": "many"}, "LEADLINE_MAX_ROWS"),
        ("migrate", {"LEADLINE_DATABASE_URL": "nonsense"}, "database"),
    ],
)
def test_a_bad_start_is_one_line(tmp_path, command, environment, words):
    done = run(LEADLINE, command, cwd=tmp_path, **environment)
    assert done.returncode == 1
    (line,) = done.stderr.splitlines()
    assert words in line


def test_a_taken_port_is_one_line(tmp_path, service):
    done = run(LEADLINE, "serve", "--port", str(httpx.URL(service.url).port), cwd=tmp_path)
    assert done.returncode == 1
    assert "--port" in done.stderr


@pytest.mark.parametrize(
    ("module", "heavy"),
    [
        ("app.server", {"sklearn"}),
        ("leadline", {"numpy", "sqlalchemy", "fastapi"}),
        ("app.cli.main", {"numpy", "sqlalchemy"}),
    ],
)
def test_what_each_part_leaves_unloaded(tmp_path, module, heavy):
    loaded = run(
        sys.executable, "-c", f"import sys, {module}; print(*sys.modules)", cwd=tmp_path
    ).stdout.split()
    assert module in loaded
    assert not heavy.intersection(loaded)
