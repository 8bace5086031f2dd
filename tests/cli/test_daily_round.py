"""The commands that talk to a service, run as a user's shell would run them."""

import json
import shlex
import zipfile
from uuid import uuid4

import polars as pl
import pytest

from app.methods.probing.simulation import simulate
from tests.processes import LEADLINE, run
from tests.servers import free_ports
from tests.support import SMALL, kaggle_history, public_score, solution_of, write_downloads


@pytest.fixture
def leadline(service, tmp_path):
    def command(line, status=0, stdin="", **variables):
        variables = {"LEADLINE_URL": service.url, "LEADLINE_TOKEN": service.token} | variables
        done = run(LEADLINE, *shlex.split(line), cwd=tmp_path, stdin=stdin, **variables)
        assert (done.returncode, "Traceback" in done.stderr) == (status, False), done.stderr
        if status:
            return done.stderr
        return json.loads(done.stdout) if "--json" in line else done.stdout

    return command


def test_the_daily_round(leadline, tmp_path):
    simulation, slug = simulate(SMALL, 0), f"kaggle-{uuid4().hex[:6]}"
    with zipfile.ZipFile(tmp_path / f"{slug}.zip", "w") as archive:
        for path in write_downloads(tmp_path / "downloads", simulation).iterdir():
            archive.writestr(path.name, path.read_text().replace("id,", "Row Id,", 1))
    made = leadline(f"setup {slug}.zip --metric auc --public-fraction 0.5 --daily-limit 3 --json")
    assert [made["competition"][name] for name in ("id_column", "target")] == ["Row Id", "target"]

    lines = leadline(f"""probe -c {slug} "today's probes" """).splitlines()
    commands = list(map(shlex.split, lines))
    assert [each[:5] for each in commands] == [["kaggle", "competitions", "submit", slug, "-f"]] * 3
    files = [tmp_path / each[5] for each in commands]
    scores = {
        file.name: public_score(simulation, file.read_bytes().replace(b"Row Id", b"id"))
        for file in files
    }
    assert leadline(f"scores -c {slug} --json", stdin=kaggle_history(scores))["recorded"] == 3

    blend = leadline(f"blend -c {slug} -o best.csv --json")
    assert (blend["scores"], blend["file"]) == (3, "best.csv")
    assert pl.read_csv(tmp_path / "best.csv").shape == (SMALL.test_rows, 2)
    assert "3 scored, 0 waiting" in leadline(f"status -c {slug}")
    listed = leadline(f"submissions -c {slug} --scored --sort -public_score --json")
    assert [each["public_score"] for each in listed] == sorted(scores.values(), reverse=True)


@pytest.mark.slow
def test_hosting_and_training(leadline, service, tmp_path):
    api, simulation = service.simulated()
    api.upload(solution=solution_of(simulation))
    slug = {"LEADLINE_COMPETITION": api.slug}
    team = slug | {"LEADLINE_TOKEN": leadline("teams add '<Owls>'", **slug).strip()}

    model = leadline("train bayes_linear --set repeats=1 -o model.csv --json", **slug)
    assert model["options"]["repeats"] == 1
    assert "succeeded" in leadline("jobs", **slug)
    assert "Valid, with 400 rows" in leadline("validate model.csv", **team)
    entry = leadline("submit model.csv -m 'a\x1b[2Jb' --json", **team)
    assert entry["public_score"] == public_score(simulation, tmp_path / "model.csv")
    assert "\x1b" not in leadline("submissions", **team)
    assert leadline("leaderboard", **team).split()[-1] == "<Owls>"

    assert leadline("teams roster -", stdin="team\nLarks\n", **slug).count("leadline_") == 1
    assert leadline("results", **slug).split()[-1] == "Larks"

    broken = (tmp_path / "model.csv").read_text().splitlines()
    broken[2] = broken[2].split(",")[0] + ",oops"
    assert "Line 3" in leadline("submit -", status=1, stdin="\n".join(broken), **team)
    assert "admin" in leadline("teams", status=1, **team)


def test_a_set_up_that_fails_leaves_nothing(leadline, service, tmp_path):
    folder = write_downloads(tmp_path / f"broken-{uuid4().hex[:6]}", simulate(SMALL, 0))
    with (folder / "test.csv").open("a") as file:
        file.write("1,2\n")
    assert "test.csv was refused" in leadline(f"setup {folder.name} --metric auc", status=1)
    assert service.http.get(f"/v1/competitions/{folder.name}").status_code == 404


def test_set_up_asks_for_what_the_headers_leave_open(leadline, tmp_path):
    (folder := tmp_path / f"open-{uuid4().hex[:6]}").mkdir()
    (folder / "train.csv").write_text("PostId,size,closed_on,status\n1,2,,0\n2,3,,1\n")
    (folder / "test.csv").write_text("PostId,size\n3,4\n")
    refusal = leadline(f"setup {folder.name} --metric auc", status=1)
    assert "--target. It may be one of 'closed_on', 'status'" in refusal
    made = leadline(f"setup {folder.name} --metric auc --target status --json")
    assert made["competition"]["id_column"] == "PostId"


def test_exit_codes(leadline):
    nowhere = f"http://127.0.0.1:{free_ports(1)[0]}"
    (line,) = leadline("status", status=3, LEADLINE_URL=nowhere).splitlines()
    assert nowhere in line
    assert "token" in leadline("status", status=1, LEADLINE_TOKEN="wrong")
    assert "--colour" in leadline("status --colour", status=2)
