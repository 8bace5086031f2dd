"""What each release stored opens whole. `tools/stored_folder.py` wrote these folders."""

import json
import tarfile
from pathlib import Path

import pytest
from sqlalchemy import select

from app.db.models import Submission
from app.operations.upgrades import upgrade
from tests.support import Api, backend_of, expect, running_service

STORED = sorted(Path(__file__).parent.glob("stored-*.tar.xz"))


def assert_holds(now, then):
    """Later releases may add fields, and newer jobs to a list."""
    if isinstance(then, dict):
        for name, value in then.items():
            assert_holds(now[name], value)
    elif isinstance(then, list) and then:
        for one, other in zip(now[-len(then) :], then, strict=True):
            assert_holds(one, other)
    else:
        assert now == then


def test_there_is_a_folder_to_open():
    assert STORED


@pytest.mark.embedded
@pytest.mark.parametrize("stored", STORED, ids=lambda path: path.name)
def test_a_stored_folder_opens_whole(tmp_path, stored):
    with tarfile.open(stored) as archive:
        archive.extractall(tmp_path, filter="data")
    record = json.loads((tmp_path / "record.json").read_text())
    with running_service(tmp_path, workers=1) as service:
        api = Api(service, record["slug"], service.token)
        for path, then in record["answers"].items():
            response = api.request("GET", path)
            assert_holds(response.text if isinstance(then, str) else response.json(), then)
        assert Api(service, *record["team"]).get("finals")["chosen"]
        assert api.get(f"/v1/jobs/{record['queued']}", wait=40)["state"] == "succeeded"
        rows = api.request("GET", "tables/test/file").content
        job = expect(
            api.post(f"models/{record['model']['model']}/predictions", file=rows, wait=40), 202
        )
        assert job["result"]["rows"] == rows.count(b"\n") - 1


@pytest.mark.embedded
def test_damaged_files_do_not_stop_an_upgrade(tmp_path):
    with tarfile.open(STORED[0]) as archive:
        archive.extractall(tmp_path, filter="data")
    for path in tmp_path.glob("data/files/*/*"):
        path.write_bytes(b"damaged")
    backend = backend_of(tmp_path)
    upgrade(backend)
    with backend.db.read() as session:
        assert session.scalars(select(Submission).where(Submission.out_of_fold.is_not(None))).all()
