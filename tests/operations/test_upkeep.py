"""Backups, the clean-up, and what an operator can observe."""

import json
import tarfile
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from itertools import count

import httpx
import pytest
from prometheus_client.parser import text_string_to_metric_families

from app.core.housekeeping import tidy
from app.errors import InvalidInputError
from app.operations.backups import back_up, restore
from app.settings import Settings
from tests.processes import LEADLINE, run
from tests.support import backend_of, eventually, expect, problem, running_service, solution_of


@pytest.mark.slow
@pytest.mark.embedded
def test_a_backup_made_while_serving_restores_whole(service, tmp_path):
    api, simulation = service.simulated()
    team, ids, done = api.team("kept"), simulation.tables()["test"]["id"], threading.Event()
    blend = team.blend("posterior")["submission"]
    content, backup = team.content(blend), tmp_path / "backup.tar"

    def keep_writing():
        for turn in count():
            expect(team.submit({"id": ids, "target": simulation.test[:, 0] + turn}), 201)
            if done.wait(0.02):
                return

    with ThreadPoolExecutor() as threads:
        writing = threads.submit(keep_writing)
        made = run(LEADLINE, "backup", backup, cwd=tmp_path, LEADLINE_DATA_DIR=service.data)
        done.set()
        writing.result()
    assert made.returncode == 0, made.stderr
    assert service.token.encode() not in backup.read_bytes()

    def restore_from(file):
        return run(LEADLINE, "restore", file, cwd=tmp_path, LEADLINE_DATA_DIR=tmp_path / "data")

    (tmp_path / "cut.tar").write_bytes(backup.read_bytes()[: backup.stat().st_size * 2 // 3])
    assert restore_from("cut.tar").returncode == 1
    assert restore_from(backup).returncode == 0
    assert "not empty" in restore_from(backup).stderr
    with running_service(tmp_path, workers=0) as team.service:
        listed = team.listed()
        assert len(listed) > 2
        assert team.content(blend) == content
        assert all(team.frame(each["id"]).height == len(ids) for each in listed)


@pytest.mark.slow
@pytest.mark.embedded
def test_a_damaged_backup_is_refused(tmp_path):
    with running_service(tmp_path, workers=0) as service:
        api, simulation = service.simulated()
        ids = simulation.tables()["test"]["id"]
        expect(api.submit({"id": ids, "target": simulation.test[:, 0]}), 201)
    settings, restored = Settings(data_dir=service.data), Settings(data_dir=tmp_path / "restored")
    back_up(settings, whole := tmp_path / "whole.tar")
    with tarfile.open(whole) as archive:
        *members, checksums = archive.getmembers()
    # A backup that ends before its checksums is what release 0.1.0 wrote.
    for content in (whole.read_bytes(), whole.read_bytes()[: checksums.offset] + bytes(1024)):
        for member in members if content == whole.read_bytes() else members[1:]:
            damaged = bytearray(content)
            damaged[member.offset_data + member.size // 2] ^= 1
            (tmp_path / "damaged.tar").write_bytes(damaged)
            with pytest.raises(InvalidInputError, match="damaged"):
                restore(restored, tmp_path / "damaged.tar")
            assert not any(restored.data_dir.iterdir())
    (tmp_path / "older.tar").write_bytes(content)
    restore(restored, tmp_path / "older.tar")

    (service.data / members[1].name).write_text("rotten")
    with pytest.raises(InvalidInputError, match=f"{members[1].name} is damaged"):
        back_up(settings, tmp_path / "second.tar")


@pytest.mark.slow
def test_the_clean_up_removes_only_what_nothing_needs(tmp_path):
    with running_service(tmp_path, workers=0) as service:
        api, simulation = service.simulated()
        api.upload(solution=solution_of(simulation))
        ids = simulation.tables()["test"]["id"]
        kept, entered, pinned, dropped = (
            expect(api.submit({"id": ids, "target": simulation.test[:, at]}, submit=at == 1), 201)[
                "id"
            ]
            for at in range(4)
        )
        expect(api.post("ensembles", {"method": "mean", "submissions": [kept, pinned]}), 202)
        for each in (entered, pinned, dropped):
            expect(api.request("DELETE", f"submissions/{each}"), 204)
        before, backend = service.files(), backend_of(tmp_path)
        folder = next(iter(before)).parent
        (folder / ("0" * 64)).write_text("left by a crash")
        (unknown := folder.with_name("of-another-database")).mkdir()
        (unknown / ("1" * 64)).write_text("not ours to judge")

        assert tidy(backend) == 0
        assert tidy(backend, grace=timedelta(seconds=-1)) == 2
        assert len(before - service.files()) == 1
        assert service.files() - before == {unknown / ("1" * 64)}
        assert api.frame(kept).height == len(ids)
        api.upload(solution=solution_of(simulation))  # It scores the deleted entry again.


@pytest.mark.slow
def test_logs_readiness_and_metrics(tmp_path):
    with running_service(tmp_path, workers=1, log_format="json") as service:
        api, _ = service.simulated()
        answer = service.http.post(
            f"/v1/competitions/{api.slug}/blends?wait=30", headers={"X-Request-ID": "mine-1"}
        )
        assert answer.headers["x-request-id"] == "mine-1"
        eventually(lambda: service.log.read_text().count("mine-1") == 2)
        records = list(map(json.loads, service.log.read_text().splitlines()))
        of_job = [each for each in records if each.get("job_id") == answer.json()["id"]]
        assert [each.get("request_id") for each in of_job] == ["mine-1", None]
        assert service.token not in service.log.read_text()

        problem(httpx.get(f"{service.url}/metrics", trust_env=False), 401)
        problem(api.team("curious").request("GET", "/metrics"), 403)
        samples = {
            (sample.name, *sample.labels.values()): sample.value
            for family in text_string_to_metric_families(service.http.get("/metrics").text)
            for sample in family.samples
        }
        assert samples["leadline_workers",] == samples["leadline_jobs", "quick", "succeeded"] == 1
        assert samples["leadline_requests_total", "upload_table", "200"] == 3

        expect(service.http.get("/ready"))
        (service.data / "files").rename(tmp_path / "unmounted")
        assert "files" in problem(service.http.get("/ready"), 503)
        expect(service.http.get("/health"))
