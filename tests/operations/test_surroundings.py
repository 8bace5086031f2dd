"""Odd folders, a store that fails now and then, a TLS proxy, and the move to PostgreSQL."""

import io
import json
import sqlite3
import ssl
import subprocess
import tarfile
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import cycle

import httpx
import polars as pl
import pytest
from s3fs import S3FileSystem
from sqlalchemy import event, text

from app import machine
from app.db.engine import Database
from app.settings import Settings
from app.storage.bucket import Bucket
from tests.db.test_stored_folders import STORED, assert_holds
from tests.processes import LEADLINE, run
from tests.servers import await_port, free_ports, program
from tests.support import Api, expect, running_service


@pytest.mark.slow
@pytest.mark.embedded
def test_a_data_folder_may_have_any_name(tmp_path):
    (folder := tmp_path / "q?x a%20b#").mkdir()
    with running_service(folder, workers=1) as service:
        assert service.simulated()[0].run("probes", kind="feature", count=1)["submissions"]
    for command, data in (("backup", folder / "data"), ("restore", folder / "again")):
        done = run(LEADLINE, command, "all.tar", cwd=folder, LEADLINE_DATA_DIR=data)
        assert done.returncode == 0, done.stderr
        assert (data / "leadline.db").exists()
    assert list(tmp_path.iterdir()) == [folder]


def test_sqlite_checkpoints_only_while_it_holds_the_write_lock(tmp_path):
    database, during = Database(Settings(data_dir=tmp_path, database_url=None)), []
    other = sqlite3.connect(tmp_path / "leadline.db", timeout=0)

    def try_to_write(statement):
        if "wal_checkpoint" in statement:
            try:
                other.executescript("BEGIN IMMEDIATE; ROLLBACK")
            except other.OperationalError:
                during.append("locked")
            else:
                during.append("open")

    @event.listens_for(database.engine, "checkout")
    def watch(connection, *_):
        connection.set_trace_callback(try_to_write)

    with database.write() as session:
        assert session.scalar(text("PRAGMA wal_autocheckpoint")) == 0
        session.execute(text("CREATE TABLE filler (bytes)"))
    for _ in range(30):
        with database.write() as session:
            session.execute(text("INSERT INTO filler VALUES (zeroblob(1000000))"))
    other.close()
    assert set(during) == {"locked"}
    assert (tmp_path / "leadline.db-wal").stat().st_size < 8e6


@pytest.mark.parametrize("name", ["memory.max", "memory/memory.limit_in_bytes"])
def test_a_containers_memory_limit_counts(tmp_path, monkeypatch, name):
    monkeypatch.setattr(machine, "_CONTROL_GROUPS", tmp_path)
    whole = machine.memory_bytes()
    (tmp_path / "memory").mkdir()
    (tmp_path / name).write_text("max\n")
    assert machine.memory_bytes() == whole
    (tmp_path / name).write_text("1000000\n")
    assert machine.memory_bytes() == 1_000_000
    assert machine.share_of_memory_in_use() > 1


def test_a_nul_in_a_parquet_history_is_dropped(service):
    api, file = service.competition(), io.BytesIO()
    cells = {
        "fileName": "a\0.csv",
        "date": "2030-01-01 00:00:00",
        "description": "b\0",
        "publicScore": 0.5,
    }
    pl.DataFrame([cells]).write_parquet(file)
    (row,) = expect(api.post("scores", file=file.getvalue()))["unmatched"]
    assert (row["file_name"], row["description"]) == ("a.csv", "b")


@contextmanager
def unsteady_store():
    """It answers two requests in three with a 500 or a 503."""
    objects, statuses = {}, cycle([500, 503, 200])

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def answer(self):
            body, status = self.rfile.read(int(self.headers["content-length"] or 0)), next(statuses)
            if status == 200 and self.command == "PUT":
                objects[self.path] = body
            content = (
                objects.get(self.path, b"") if status == 200 and self.command != "PUT" else b""
            )
            self.send_response(status)
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            self.wfile.write(content * (self.command != "HEAD"))

        do_GET = do_PUT = do_HEAD = answer  # noqa: N815

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


@pytest.mark.slow
def test_a_store_that_fails_now_and_then_fails_no_request(tmp_path, monkeypatch):
    (source := tmp_path / "source").write_bytes(b"predictions")
    with unsteady_store() as url:
        variables = {
            "ENDPOINT_URL": url,
            "ACCESS_KEY_ID": "tests",
            "SECRET_ACCESS_KEY": "only-for-tests",
            "DEFAULT_REGION": "us-east-1",
            "EC2_METADATA_DISABLED": "true",
        }
        for name, value in variables.items():
            monkeypatch.setenv(f"AWS_{name}", value)
        S3FileSystem.clear_instance_cache()
        try:
            (bucket := Bucket("leadline/files")).put("one", source)
            bucket.get("one", tmp_path / "copy")
        finally:
            S3FileSystem.clear_instance_cache()
    assert (tmp_path / "copy").read_bytes() == b"predictions"


NGINX = """
user root root; daemon off; master_process off; pid pid; events {{}}
http {{
  access_log off; client_body_temp_path body; proxy_temp_path proxied;
  fastcgi_temp_path body; uwsgi_temp_path body; scgi_temp_path body;
  server {{
    listen 127.0.0.1:{port} ssl; ssl_certificate cert.pem; ssl_certificate_key key.pem;
    location / {{
      proxy_pass {url}; proxy_bind 127.0.0.2;
      proxy_set_header Host $http_host; proxy_set_header X-Forwarded-Proto "$scheme, http";
    }}
  }}
}}
"""


@pytest.mark.servers
def test_behind_a_tls_proxy_redirects_and_cookies_stay_secure(service, tmp_path):
    (port,) = free_ports(1)
    (tmp_path / "nginx.conf").write_text(NGINX.format(port=port, url=service.url))
    subject = ("-subj", "/CN=127.0.0.1", "-addext", "subjectAltName=IP:127.0.0.1")
    files = ("-keyout", "key.pem", "-out", "cert.pem")
    run(
        program("openssl"),
        "req",
        "-x509",
        "-newkey",
        "rsa:2048",
        "-nodes",
        *subject,
        *files,
        cwd=tmp_path,
    )
    command = [program("nginx"), "-p", tmp_path, "-c", "nginx.conf", "-e", "log"]
    trust, url = (
        ssl.create_default_context(cafile=tmp_path / "cert.pem"),
        f"https://127.0.0.1:{port}",
    )
    with (
        subprocess.Popen(command) as proxy,
        httpx.Client(base_url=url, verify=trust, trust_env=False) as browser,
    ):
        try:
            await_port(port, proxy, tmp_path / "log")
            signed_in = browser.post(
                "/sign-in", headers={"Authorization": f"Bearer {service.token}"}
            )
            assert "Secure" in signed_in.headers["set-cookie"]
            assert browser.get("/v1/metrics/").headers["location"] == f"{url}/v1/metrics"
            assert "Sign out" in browser.get("/").text
        finally:
            proxy.terminate()


@pytest.mark.servers
def test_the_first_releases_folder_moves_to_postgresql_whole(tmp_path, postgres):
    with tarfile.open(STORED[0]) as archive:
        archive.extractall(tmp_path, filter="data")
    record, url = (
        json.loads((tmp_path / "record.json").read_text()),
        postgres.database_for(tmp_path),
    )
    command = (LEADLINE, "move-database", url.replace("postgresql:", "postgres:"))
    moved, again = (run(*command, cwd=tmp_path, LEADLINE_DATA_DIR="data") for _ in range(2))
    assert moved.returncode == 0, moved.stderr
    assert "competitions already" in again.stderr
    for path in tmp_path.glob("data/leadline.db*"):
        path.unlink()
    with running_service(tmp_path, workers=1) as service:
        api = Api(service, record["slug"], service.token)
        for path, then in record["answers"].items():
            response = api.request("GET", path)
            assert_holds(response.text if isinstance(then, str) else response.json(), then)
        assert Api(service, *record["team"]).get("finals")["chosen"]
        assert api.get(f"/v1/jobs/{record['queued']}", wait=40)["state"] == "succeeded"
        assert api.team("new").team_id > 1
