"""A real PostgreSQL and a real S3-compatible store, on loopback, for as long as a block lasts."""

import os
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import ExitStack, contextmanager, suppress
from hashlib import sha256
from pathlib import Path
from urllib.parse import quote

import psycopg
import s3fs

TOOLS = Path(__file__).parents[1] / ".tools" / "servers" / "bin"


def program(name):
    places = [os.environ["PATH"], TOOLS, *sorted(Path("/usr/lib/postgresql").glob("*/bin"))]
    found = shutil.which(name, path=os.pathsep.join(map(str, places)))
    assert found, f"{name} is not installed. `.ci/run` shows how to get it."
    return found


def free_ports(count):
    with ExitStack() as stack:
        held = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [each.getsockname()[1] for each in held]


class Postgres:
    def __init__(self, folder, user, password):
        self._folder, (self.port,) = folder, free_ports(1)
        self._owner = "postgres" if os.geteuid() == 0 else None  # It refuses to run as root.
        self._address = f"postgresql://{user}:{quote(password, safe='')}@127.0.0.1:{self.port}"
        (folder / "password").write_text(password)
        if self._owner:
            shutil.chown(folder, self._owner)
        options = "--pwfile=password", "--auth=scram-sha-256", "--encoding=UTF8", "--no-sync"
        self.run("initdb", "data", "--username", user, *options)

    def run(self, name, *arguments):
        command = [program(name), *arguments]
        subprocess.run(command, cwd=self._folder, user=self._owner, check=True, capture_output=True)

    def start(self):
        # Several services use it at once, and each keeps its pool.
        options = f"-p {self.port} -h 127.0.0.1 -k '' -c max_connections=300"
        self.run("pg_ctl", "start", "--wait", "-D", "data", "-l", "log", "-o", options)

    def crash(self):
        self.run("pg_ctl", "stop", "--wait", "-D", "data", "--mode", "immediate")

    def database(self, name):
        with (
            psycopg.connect(f"{self._address}/postgres", autocommit=True) as connection,
            suppress(psycopg.errors.DuplicateDatabase),
        ):
            connection.execute(f'CREATE DATABASE "{name}"')
        return f"{self._address}/{name}"

    def database_for(self, folder):
        """The same folder gets the same database, as with SQLite."""
        return self.database(sha256(bytes(folder)).hexdigest()[:20])


@contextmanager
def running_postgres(user="tests", password="only-for-tests"):
    with tempfile.TemporaryDirectory() as folder:
        server = Postgres(Path(folder), user, password)
        server.start()
        try:
            yield server
        finally:
            server.crash()


@contextmanager
def running_store(folder, bucket):
    """SeaweedFS. Gives its variables, and a file system that looks into it."""
    ports = dict(zip(("master", "volume", "filer", "s3"), free_ports(8)[::2], strict=True))
    variables = {
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{ports['s3']}",
        "AWS_ACCESS_KEY_ID": "tests",
        "AWS_SECRET_ACCESS_KEY": "only-for-tests",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
    }
    options = [f"-dir={folder}", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-s3"]
    options += ["-master.telemetry=false", "-master.volumeSizeLimitMB=64", "-s3.port.iceberg=0"]
    for (part, port), grpc in zip(ports.items(), free_ports(4), strict=True):
        options += [f"-{part}.port={port}", f"-{part}.port.grpc={grpc}"]
    store = s3fs.S3FileSystem(
        key=variables["AWS_ACCESS_KEY_ID"],
        secret=variables["AWS_SECRET_ACCESS_KEY"],
        endpoint_url=variables["AWS_ENDPOINT_URL"],
        client_kwargs={"region_name": variables["AWS_DEFAULT_REGION"]},
        use_listings_cache=False,
    )
    with (
        (folder / "log").open("w") as log,
        subprocess.Popen(
            [program("weed"), "server", *options],
            env=os.environ | variables,
            cwd=folder,
            stderr=log,
        ) as server,
    ):
        try:
            await_port(ports["s3"], server, folder / "log")
            store.mkdir(bucket)
            yield variables, store
        finally:
            server.kill()


def await_port(port, server, log):
    deadline = time.monotonic() + 90
    while server.poll() is None and time.monotonic() < deadline:
        with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
            return
        time.sleep(0.1)
    raise AssertionError(log.read_text()[-2000:])
