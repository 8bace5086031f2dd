"""The client as a package of its own, on the oldest and the newest Python."""

import os
import re
import shutil
import sys
import tomllib

import pytest

from tests.processes import run
from tests.support import ROOT, as_csv, solution_of

UV = ROOT / ".tools/bin/uv"
SCRIPT = """
import importlib, pkgutil, sys
import leadline

for module in pkgutil.walk_packages(leadline.__path__, "leadline."):
    importlib.import_module(module.name)
import numpy

competition = leadline.Client().competition(sys.argv[1])
values = numpy.linspace(0, 1, 400)
stored = competition.submit(values, "caf\\xe9", out_of_fold=values[:80], parameters={"depth": 3})
assert stored["cv_score"] and stored["public_score"], stored
"""

pytestmark = pytest.mark.slow


def uv(*arguments, cwd):
    if not UV.exists():
        pytest.skip("`make` has not installed uv")
    done = run(UV, *arguments, cwd=cwd)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize(("version", "libraries"), [("3.10", "lowest-direct"), ("3.15", "highest")])
def test_it_works_without_the_service_installed(service, tmp_path, version, libraries):
    python = shutil.which(
        f"python{version}",
        path=f"{ROOT}/.tools/python{version}/bin{os.pathsep}{os.environ['PATH']}",
    )
    if not python or run(python, "-V", cwd=tmp_path).returncode:
        pytest.skip(f"Python {version} is not installed")
    uv("venv", "--python", python, ".venv", cwd=tmp_path)
    here = ("--python", tmp_path / ".venv")
    uv(
        "pip",
        "install",
        *here,
        "--resolution",
        libraries,
        "-r",
        ROOT / "client/pyproject.toml",
        ROOT / "client",
        cwd=tmp_path,
    )
    assert not re.search("numpy|polars|fastapi", uv("pip", "freeze", *here, cwd=tmp_path))

    api, simulation = service.simulated()
    api.upload(solution=solution_of(simulation))
    variables = {
        "LEADLINE_URL": service.url,
        "LEADLINE_TOKEN": service.token,
        "LEADLINE_COMPETITION": api.slug,
        "PYTHONPATH": "",
    }

    def command(name, *arguments, stdin=""):
        done = run(
            tmp_path / ".venv/bin" / name, *arguments, cwd=tmp_path, stdin=stdin, **variables
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    assert "leadline enter" in command("leadline", "probe", "--kind", "feature", "--count", "1")
    uv("pip", "install", *here, "numpy", cwd=tmp_path)
    command("python", "-c", SCRIPT, api.slug)
    file = as_csv({"id": solution_of(simulation)["id"], "target": simulation.test[:, 0]})
    assert "Valid" in command("leadline", "validate", "-", stdin=file)
    assert "café" in command("leadline", "submissions")
    names = re.findall(r"^  ([a-z-]+)  ", command("leadline", "--help"), re.MULTILINE)
    assert {"scores", "members", "finals"} <= set(names) - {"serve"}
    for name in names:
        assert "Usage" in command("leadline", name, "--help")


@pytest.mark.parametrize("platform", ["windows", "aarch64-apple-darwin"])
@pytest.mark.parametrize(
    ("package", "version"), [("client", "3.10"), ("client", "3.14"), (".", "3.14")]
)
def test_it_resolves_to_wheels_elsewhere(platform, package, version):
    target = (
        "--python",
        sys.executable,
        "--python-platform",
        platform,
        "--python-version",
        version,
    )
    found = uv(
        "pip", "compile", *target, "--only-binary", ":all:", "pyproject.toml", cwd=ROOT / package
    )
    assert "httpx==" in found
    assert ("uvloop==" in found) == (package == "." and platform != "windows")


def test_the_service_allows_no_library_older_than_those_tested():
    project, client, lock = (
        tomllib.loads((ROOT / name).read_text())
        for name in ("pyproject.toml", "client/pyproject.toml", "uv.lock")
    )
    assert client["project"]["version"] == project["project"]["version"]
    locked = {each["name"]: each["version"] for each in lock["package"]}
    oldest = dict(
        re.match(r"([\w-]+)>=([\d.]+)", each).groups()
        for each in project["project"]["dependencies"]
    )
    assert oldest == {name: locked[name] for name in oldest}
