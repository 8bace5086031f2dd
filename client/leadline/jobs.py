"""Waiting for a job, with a progress bar where someone is watching."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from leadline.connection import Connection
from leadline.errors import JobError
from leadline.types import JobRead

Result = dict[str, Any]

FIRST_WAIT_SECONDS = 1
"""A job that ends this soon takes one request, and shows no bar."""
_SILENT_WAIT_SECONDS = 60
_WATCHED_WAIT_SECONDS = 0.5


class Jobs(Connection):
    def __init__(
        self, url: str | None, token: str | None, patience: float, progress: bool | None
    ) -> None:
        super().__init__(url, token, patience)
        is_watched = sys.stderr.isatty() or "ipykernel" in sys.modules
        self._shows_progress = is_watched if progress is None else progress

    def job(self, job_id: int, wait: float | None = None) -> JobRead:
        job: JobRead = self.request("GET", f"/v1/jobs/{job_id}", wait=wait).json()
        return job

    def cancel(self, job_id: int) -> JobRead:
        job: JobRead = self.request("POST", f"/v1/jobs/{job_id}/cancel").json()
        return job

    def wait(self, job: JobRead | int) -> Result:
        """Its result. Interrupting the wait leaves the job running."""
        current = job if isinstance(job, dict) else self.job(job)
        if _is_open(current):
            seconds = _WATCHED_WAIT_SECONDS if self._shows_progress else _SILENT_WAIT_SECONDS
            with _bar(self._shows_progress) as show:
                while _is_open(current):
                    show(current)
                    current = self.job(current["id"], seconds)
        if current["result"] is None:
            raise JobError(current)
        return current["result"]


def _is_open(job: JobRead) -> bool:
    return job["state"] in ("queued", "running")


@contextmanager
def _bar(shown: bool) -> Iterator[Callable[[JobRead], None]]:
    if not shown:
        yield lambda _: None
        return
    from tqdm.auto import tqdm

    with tqdm(total=1, leave=False, bar_format="{desc} {percentage:3.0f}%|{bar}| {elapsed}") as bar:

        def show(job: JobRead) -> None:
            bar.n = job["progress"]
            bar.set_description_str(f"Job {job['id']} ({job['kind']}) {job['state']}")

        yield show
