"""Helpers for talking to a running service and for making small competitions."""

import io
import socket
import time
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

import httpx
import numpy as np
import polars as pl
import pytest
from sqlalchemy import select

from app.cli.local import local_service
from app.core.backend import Backend
from app.db.models import Submission
from app.methods.probing.simulation import World, simulate
from app.methods.scoring.auc import column_aucs
from app.settings import Settings

ROOT = Path(__file__).parents[1]
SMALL = World(train_rows=80, test_rows=400, features=8, active_features=3, public_fraction=0.5)
POSTGRES = None
"""Under --servers, the server that has every service's database."""


def real_data(name):
    path = ROOT.parent / "shared" / "data" / name
    if not path.exists():
        pytest.skip(f"the public data file {name} is not on this machine")
    return path


def as_csv(table):
    if isinstance(table, dict):
        table = pl.DataFrame(table)
    return table.write_csv() if isinstance(table, pl.DataFrame) else table


def expect(response, status=200):
    assert response.status_code == status, response.text
    return response.json() if response.content else None


def problem(response, status):
    """All that a problem document says, as one string."""
    body = expect(response, status)
    assert response.headers["content-type"] == "application/problem+json"
    assert body["status"] == status
    return " ".join([body["detail"], *(fault["message"] for fault in body["errors"])])


def status_on(connection):
    """Of the answer that comes on a bare connection, which is then closed."""
    with connection, connection.makefile("rb") as answer:
        return int(answer.readline().split()[1])


def eventually(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.02)
    return value


class Service:
    def __init__(self, local, folder):
        self.url, self.token, self.pid, self.log = local.url, local.token, local.pid, local.log
        self.folder, self.data, self.sign_in_link = folder, folder / "data", local.sign_in_link
        self.http = httpx.Client(
            base_url=self.url,
            headers={"Authorization": f"Bearer {self.token}"},
            timeout=60,
            trust_env=False,
        )

    def competition(self, metric="auc", **rules):
        slug = f"c-{uuid4().hex[:8]}"
        expect(
            self.http.post("/v1/competitions", json={"slug": slug, "metric": metric, **rules}), 201
        )
        return Api(self, slug, self.token)

    def simulated(self, world=SMALL, seed=0, **rules):
        """An external competition with its tables, and the simulation behind it."""
        api, simulation = (
            self.competition(public_fraction=world.public_fraction, **rules),
            simulate(world, seed),
        )
        api.upload(**simulation.tables())
        return api, simulation

    def start_request(self, method, path, token, length, start=b""):
        """A connection on which only the start of a request's body has been sent."""
        connection = socket.create_connection(("127.0.0.1", httpx.URL(self.url).port), timeout=30)
        head = f"{method} {path} HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {token}\r\n"
        connection.sendall(f"{head}Content-Length: {length}\r\n\r\n".encode() + start)
        return connection

    def files(self):
        return {path for path in self.data.glob("*/**/*") if path.is_file()}


def database_url(folder):
    return POSTGRES.database_for(folder) if POSTGRES else None


def backend_of(folder):
    """The inside of the service in this folder."""
    return Backend(
        Settings(data_dir=folder / "data", database_url=database_url(folder), storage_url=None)
    )


def copy_of_submission(session, submission):
    """Its row, for filling a ledger faster than uploads would."""
    columns = (column for column in Submission.__table__.c if column.name != "id")
    return dict(
        session.execute(select(*columns).where(Submission.id == submission)).mappings().one()
    )


@contextmanager
def running_service(folder, workers=2, **settings):
    settings = {"database_url": database_url(folder) or ""} | settings
    environment = {f"LEADLINE_{name.upper()}": str(value) for name, value in settings.items()}
    with local_service(folder, workers=workers, settings=environment) as local:
        service = Service(local, folder)
        with service.http:
            yield service


class Api:
    """One competition, as one team sees it. A path with a leading slash is absolute."""

    def __init__(self, service, slug, token, team_id=1):
        self.service, self.slug, self.token, self.team_id = service, slug, token, team_id

    def request(self, method, path="", body=None, *, key=None, file=None, **params):
        if not path.startswith("/"):
            path = f"/v1/competitions/{self.slug}/{path}".rstrip("/")
        headers = {"Authorization": f"Bearer {self.token}"} | (
            {"Idempotency-Key": key} if key else {}
        )
        return self.service.http.request(
            method, path, json=body, content=as_csv(file), params=params or None, headers=headers
        )

    def get(self, path="", **params):
        return expect(self.request("GET", path, **params))

    def post(self, path, body=None, **options):
        return self.request("POST", path, body, **options)

    def put_table(self, name, table, **params):
        return self.request("PUT", f"tables/{name}", file=table, **params)

    def upload(self, **tables):
        for name, table in tables.items():
            expect(self.put_table(name, table))

    def run(self, path, **body):
        job = expect(self.post(path, body, wait=50), 202)
        if job["state"] in ("queued", "running"):  # A busy machine may need longer.
            job = self.get(f"/v1/jobs/{job['id']}", wait=55)
        assert job["state"] == "succeeded", job
        return job["result"]

    def blend(self, method, **options):
        return self.get(f"blends/{self.run('blends', method=method, **options)['blend']}")

    def score_features(self, scores, **params):
        body = [{"feature": name, "public_score": score} for name, score in scores.items()]
        return self.post("scores", body, **params)

    def submit(self, table, **params):
        return self.post("submissions", file=table, **params)

    def start_submission(self, file, sent):
        path = f"/v1/competitions/{self.slug}/submissions"
        return self.service.start_request("POST", path, self.token, len(file), file[:sent])

    def listed(self, path="submissions", **params):
        return self.get(path, limit=1000, **params)["items"]

    def content(self, submission):
        response = self.request("GET", f"submissions/{submission}/file")
        assert response.status_code == 200, response.text
        return response.content

    def frame(self, submission):
        return pl.read_csv(io.BytesIO(self.content(submission)))

    def team(self, name):
        made = expect(self.post("teams", {"name": name}), 201)
        return Api(self.service, self.slug, made["token"], made["id"])


def public_aucs(simulation):
    rows = simulation.public
    aucs = column_aucs(simulation.test_labels[rows], simulation.test[rows])
    return {str(index): round(auc, 5) for index, auc in enumerate(aucs)}


def solution_of(simulation):
    ids = simulation.tables()["test"]["id"]
    usage = np.where(simulation.public, "Public", "Private")
    return {"id": ids, "target": simulation.test_labels, "Usage": usage}


def write_downloads(folder, simulation):
    """As Kaggle gives them."""
    folder.mkdir(exist_ok=True)
    for name, table in simulation.tables().items():
        pl.DataFrame(table).write_csv(folder / f"{name}.csv")
    return folder


def public_score(simulation, file):
    rows, predictions = simulation.public, pl.read_csv(file).sort("id")["target"].to_numpy()
    return int(1e5 * column_aucs(simulation.test_labels[rows], predictions[rows, None])[0]) / 1e5


def kaggle_history(scores):
    """From scores by file name."""
    rows = (
        f"{ref},{name},2030-02-08 09:00:00,,SubmissionStatus.COMPLETE,{score},"
        for ref, (name, score) in enumerate(scores.items(), 100)
    )
    return "\n".join(["ref,fileName,date,description,status,publicScore,privateScore", *rows])
