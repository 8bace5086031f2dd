"""Nothing is lost or half stored when processes die, a client drops or the disk fills."""

import select
import socket
import subprocess
from contextlib import nullcontext, suppress
from uuid import uuid4

import httpx
import numpy as np
import pytest

from tests.faults import fault_run
from tests.servers import running_postgres
from tests.support import (
    as_csv,
    backend_of,
    eventually,
    expect,
    problem,
    running_service,
    status_on,
)


@pytest.mark.slow
def test_a_short_fault_run(tmp_path, postgres):
    # It crashes its database, so it needs one of its own.
    with running_postgres() if postgres else nullcontext() as own:
        happened = fault_run(tmp_path, jobs=16, kills=6, seed=0, postgres=own)
    assert happened["jobs"]["succeeded"] >= 14
    assert happened["scores"] > 50


def test_a_client_that_drops_in_mid_upload(service):
    api, before = service.competition(), service.files()
    path = f"/v1/competitions/{api.slug}/tables/test"
    with service.start_request("PUT", path, service.token, 1000, b"id,a\n1,2\n3,4\n"):
        eventually(lambda: service.files() - before)
    eventually(lambda: f"{api.slug}/tables/test 400" in service.log.read_text())
    assert not service.files() - before
    assert api.listed("tables") == []


@pytest.fixture
def small_disk(tmp_path):
    (disk := tmp_path / "data").mkdir()
    mounted = subprocess.run(["mount", "-t", "tmpfs", "-o", "size=24m", "tmpfs", disk], check=False)
    if mounted.returncode:
        pytest.skip("a small file system cannot be mounted here")
    yield disk
    subprocess.run(["umount", "--lazy", disk], check=True)


def fill(disk):
    with suppress(OSError), (disk / "filler").open("wb", buffering=0) as filler:
        while True:
            filler.write(bytes(1 << 12))


@pytest.mark.slow
def test_a_full_disk(tmp_path, small_disk):
    with running_service(tmp_path, workers=1) as service:
        api, simulation = service.simulated()
        api.blend("raw", train_weight=1)
        before, ledger = service.files(), api.listed()
        train = as_csv(simulation.tables()["train"])
        too_large = train + train.partition("\n")[2] * 8000
        assert "disk is full" in problem(api.put_table("train", too_large), 507)

        fill(small_disk)
        file = {"id": simulation.tables()["test"]["id"], "target": simulation.test[:, 0]}
        assert "disk is full" in problem(api.submit(file), 507)
        job = api.post("blends", {"method": "posterior"}, wait=2)
        assert job.status_code == 507 or job.json()["state"] != "succeeded"
        assert (api.listed(), api.get("tables/train")["version"]) == (ledger, 1)

        (small_disk / "filler").unlink()
        if job.is_success:
            ended = api.get(f"/v1/jobs/{job.json()['id']}", wait=30)
            assert ended["state"] == "succeeded" or "disk is full" in ended["error"]
        assert eventually(lambda: len(service.files() - before) == len(api.listed()) - len(ledger))
        expect(api.submit(file), 201)
        assert api.blend("posterior")["coefficients"]


@pytest.mark.slow
@pytest.mark.embedded
def test_deleting_makes_room_on_a_full_disk(tmp_path, small_disk):
    with running_service(tmp_path, workers=0) as service:
        api, other, ids = service.competition("mae"), service.competition(), np.arange(200_000)
        api.upload(test={"id": ids})
        large = expect(api.submit({"id": ids, "target": np.sqrt(ids)}), 201)["id"]
        for victim, path in ((api, f"submissions/{large}"), (other, "")):
            fill(small_disk)
            # The database's log has room left, until a few small writes have used it up.
            eventually(lambda: other.post("teams", {"name": uuid4().hex}).status_code == 507)
            assert "disk is full" in problem(service.http.get("/ready"), 503)
            before = service.files()
            expect(victim.request("DELETE", path), 204)
            assert len(before - service.files()) == (victim is api)
            expect(service.http.get("/ready"))
            if victim is api:
                (small_disk / "filler").unlink()
                backend_of(tmp_path).reserve.hold()


@pytest.mark.slow
def test_stalled_clients_are_cut_off(tmp_path):
    with running_service(tmp_path, workers=0, stall_seconds=5) as service:
        admin, file = service.competition("mae"), b"id,target\n1,1\n" + b"\n" * 100
        admin.upload(test="id\n1\n")
        team, port = admin.team("slow"), httpx.URL(service.url).port
        silent, headless = (socket.create_connection(("127.0.0.1", port), 30) for _ in range(2))
        headless.sendall(b"POST /v1/competitions HTTP/1.1\r\nHost:")
        stalled = [team.start_submission(file, 5) for _ in range(150)]
        expect(admin.team("honest").submit(file), 201)
        assert set(map(status_on, stalled)) == {408, 429}

        trickling = team.start_submission(file, 0)
        for byte in file:
            trickling.sendall(bytes([byte]))
            if select.select([trickling], [], [], 0.3)[0]:
                break
        assert status_on(trickling) == 408
        for connection in (silent, headless):
            with connection, suppress(ConnectionResetError):
                assert connection.recv(1) == b""
        assert team.listed() == []
        assert not any((service.data / "scratch").iterdir())
        expect(team.submit(file), 201)
