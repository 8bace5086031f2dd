"""Finding a service's processes, and running Leadline's commands."""

import os
import re
import subprocess
import sys
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

LEADLINE = Path(sys.executable).with_name("leadline")


def environment(**variables):
    """Without the developer's own settings."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith("LEADLINE_")}
    return kept | {name: str(value) for name, value in variables.items()}


def run(*arguments, cwd, stdin="", **variables):
    return subprocess.run(
        list(map(str, arguments)),
        cwd=cwd,
        env=environment(**variables),
        input=stdin,
        capture_output=True,
        text=True,
        timeout=400,
    )


@contextmanager
def running(*arguments, cwd, **variables):
    """Its log is the file `log` in `cwd`."""
    cwd.mkdir(exist_ok=True)
    with (
        (cwd / "log").open("a") as log,
        subprocess.Popen(
            arguments, cwd=cwd, env=environment(**variables), stdout=subprocess.PIPE, stderr=log
        ) as process,
    ):
        try:
            yield process
        finally:
            process.terminate()


def url_of(api):
    return re.search(r"http://\S+", api.stdout.readline().decode())[0]


def parts(service, command):
    found = []
    for process in psutil.Process(service.pid).children():
        with suppress(psutil.Error):
            found += [process] * (command in process.cmdline())
    return found


def job_processes(service):
    """Each job's process, with its worker. They descend from the worker's fork server."""
    with suppress(psutil.Error, ProcessLookupError):
        return [
            (child, worker)
            for worker in parts(service, "worker")
            for fork_server in worker.children()
            for child in fork_server.children()
            if os.getsid(child.pid) == child.pid
        ]
    return []


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
