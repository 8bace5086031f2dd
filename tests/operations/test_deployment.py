"""What the containers would run, as plain processes; and parts that share only a bucket."""

import json
import shlex
import shutil
import sys
from contextlib import ExitStack
from datetime import timedelta
from pathlib import Path

import polars as pl
import pytest

from app.core.backend import Backend
from app.core.housekeeping import tidy
from app.methods.probing.simulation import simulate
from app.settings import Settings
from leadline import Client
from tests.processes import LEADLINE, run, running, url_of
from tests.servers import free_ports, program, running_postgres, running_store
from tests.support import ROOT, SMALL, public_score, running_service, solution_of

pytestmark = pytest.mark.servers

PASSWORD = "an odd/pass@word"


def work_through(url, token):
    """Each kind of stored file goes from the API to a worker, or back."""
    simulation = simulate(SMALL, 0)
    with Client(url, token) as client:
        competition = client.create_competition(slug="deployed", metric="auc")
        for name, table in (simulation.tables() | {"solution": solution_of(simulation)}).items():
            competition.upload_table(name, pl.DataFrame(table))
        for probe in competition.probes(count=2)["submissions"]:
            competition.enter(probe)
        model = competition.train("bayes_linear", repeats=1)
        files = [competition.blend()["submission"], model["submission"]]
        final = competition.ensemble("rank", files)["submission"]
        score = competition.enter(final)["public_score"]
        assert score == public_score(simulation, competition.download(final)) > 0.7
        rows = pl.DataFrame(simulation.tables()["test"])
        job = client.request(
            "POST", f"{competition.path}/models/{model['id']}/predictions", file=rows
        )
        assert (
            client.request("GET", client.wait(job.json())["file"]).text.count("\n") == len(rows) + 1
        )
        assert "Sign in" in client.request("GET", "/").text


def compose_config(folder, **variables):
    for name in ("docker-compose.yml", "compose-defaults.env"):
        shutil.copy(ROOT / name, folder)
    return run(program("docker-compose"), "config", "--format", "json", cwd=folder, **variables)


def build_image(root):
    """Runs the build stage under `root`. Returns the last stage's variables and health check."""
    allowed = {line[1:] for line in (ROOT / ".dockerignore").read_text().split() if line[0] == "!"}
    text = (ROOT / "Dockerfile").read_text().replace("/opt/", f"{root}/opt/")
    build, final = (
        [line.split(" ", 1) for line in stage.splitlines()[1:] if line]
        for stage in text.split("FROM ")[1:]
    )
    (source := root / "source").mkdir()
    variables = {"UV_PYTHON": Path(sys.executable).resolve()}
    for word, rest in build:
        if word == "ENV":
            variables |= dict(each.split("=") for each in rest.split())
        elif word == "COPY":
            for name in rest.split()[:-1]:
                assert name in allowed
                (shutil.copytree if (ROOT / name).is_dir() else shutil.copy)(
                    ROOT / name, source / name
                )
        elif word == "RUN" and rest.startswith("uv "):
            done = run(ROOT / ".tools/bin/uv", *shlex.split(rest)[1:], cwd=source, **variables)
            assert done.returncode == 0, done.stderr
    shutil.rmtree(source)
    final = dict(final)
    assert final["USER"] != "root"
    variables = dict(each.split("=") for each in final["ENV"].replace("$PATH", "/bin").split())
    return variables | {"LEADLINE_DATA_DIR": root / "data"}, json.loads(
        final["HEALTHCHECK"].split("CMD")[1]
    )


def test_the_compose_file_has_no_default_secret_and_stays_on_loopback(tmp_path):
    assert "POSTGRES_PASSWORD" in compose_config(tmp_path).stderr
    services = json.loads(compose_config(tmp_path, POSTGRES_PASSWORD=PASSWORD).stdout)["services"]
    published = {name: each["ports"] for name, each in services.items() if "ports" in each}
    assert [(name, port["host_ip"]) for name, (port,) in published.items()] == [
        ("api", "127.0.0.1")
    ]
    assert services["api"]["environment"]["LEADLINE_ADMIN_TOKEN"] == ""
    assert "container_name" not in services["worker"]  # It would forbid --scale.


def test_compose_takes_the_users_own_settings(tmp_path):
    def environment():
        return json.loads(compose_config(tmp_path).stdout)["services"]["api"]["environment"]

    (tmp_path / ".env").write_text("POSTGRES_PASSWORD=a\nLEADLINE_ADMIN_TOKEN=first\n")
    assert environment()["LEADLINE_ADMIN_TOKEN"] == "first"
    own = {"LEADLINE_ADMIN_TOKEN": "second", "LEADLINE_DATABASE_URL": "postgresql://other/name"}
    (tmp_path / "leadline.env").write_text("\n".join(map("=".join, own.items())))
    assert own.items() <= environment().items()


def test_the_images_steps_and_each_services_command(tmp_path):
    image, health_check = build_image(tmp_path)
    services = json.loads(compose_config(tmp_path, POSTGRES_PASSWORD=PASSWORD).stdout)["services"]
    user, (port,) = services["postgres"]["environment"]["POSTGRES_USER"], free_ports(1)
    with running_postgres(user, PASSWORD) as database, ExitStack() as stack:
        database.database(user)

        def local(words):
            """Only addresses differ from a container's."""
            moved = {
                "postgres:5432": f"127.0.0.1:{database.port}",
                "0.0.0.0": "127.0.0.1",
                "8000": str(port),
            }
            for old, new in moved.items():
                words = [word.replace(old, new) for word in words]
            return words

        def variables(name):
            given = services[name]["environment"]
            return image | dict(zip(given, local(given.values()), strict=True))

        done = run(*services["migrate"]["command"], cwd=tmp_path, **variables("migrate"))
        assert done.returncode == 0, done.stderr
        assert run(*local(health_check), cwd=tmp_path, **image).returncode == 1
        api, *workers = (
            stack.enter_context(
                running(*local(services[name]["command"]), cwd=tmp_path, **variables(name))
            )
            for name in ["api", *["worker"] * services["worker"]["deploy"]["replicas"]]
        )
        url = url_of(api)
        assert run(*local(health_check), cwd=tmp_path, **image).returncode == 0
        work_through(url, token := (tmp_path / "data" / "admin-token").read_text().strip())
        restored = database.database("restored")
        database.run("pg_dump", "-Fc", "--file", "dump", database.database(user))
        database.run("pg_restore", "--dbname", restored, "dump")
        shutil.copytree(tmp_path / "data" / "files", tmp_path / "copy" / "data" / "files")
        with (
            running_service(tmp_path / "copy", 0, database_url=restored, admin_token=token) as copy,
            Client(copy.url, token) as client,
        ):
            competition = client.competition("deployed")
            files = competition.files([each["id"] for each in competition.submissions()])
            origins = [submission["origin"] for submission, content in files if content]
            assert len(origins) - origins.count("baseline") == 5
    assert [worker.returncode for worker in workers] == [0, 0]
    log = (tmp_path / "log").read_text()
    assert {json.loads(line)["level"] for line in log.splitlines()} == {"INFO"}
    assert PASSWORD not in log


def test_an_api_and_a_worker_that_share_no_folder(tmp_path, postgres, monkeypatch):
    with running_store(tmp_path, "leadline") as (variables, store):
        variables |= {
            "LEADLINE_DATABASE_URL": postgres.database_for(tmp_path),
            "LEADLINE_STORAGE_URL": "s3://leadline/files",
            "LEADLINE_ADMIN_TOKEN": "only-for-tests",
        }
        assert run(LEADLINE, "migrate", cwd=tmp_path, **variables).returncode == 0
        missing = run(
            LEADLINE, "worker", cwd=tmp_path, **variables | {"LEADLINE_STORAGE_URL": "s3://other"}
        )
        assert "no bucket `other`" in missing.stderr
        with (
            running(LEADLINE, "api", "--port", "0", cwd=tmp_path / "api", **variables) as api,
            running(LEADLINE, "worker", cwd=tmp_path / "worker", **variables),
        ):
            work_through(url := url_of(api), "only-for-tests")
            kept = store.find("leadline/files")
            store.pipe(f"{kept[0].rpartition('/')[0]}/{'0' * 64}", b"left by a crash")
            for name, value in variables.items():
                monkeypatch.setenv(name, value)
            assert tidy(Backend(Settings(data_dir=tmp_path / "third")), timedelta(seconds=-5)) == 1
            assert store.find("leadline/files") == kept
            with Client(url, "only-for-tests") as client:
                client.competition("deployed").delete()
            assert not set(kept) & set(store.find("leadline"))
