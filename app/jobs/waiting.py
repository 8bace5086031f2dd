"""`?wait=`: one poll of the database serves all who wait, and none of them holds a thread."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Annotated

from fastapi import Depends, Query, Request
from fastapi.concurrency import run_in_threadpool
from sqlalchemy.exc import SQLAlchemyError

from app.api.dependencies import Idempotent, TeamAccess
from app.core.backend import Backend, Scope
from app.core.identity import Identity
from app.jobs import service as jobs
from app.jobs.schemas import JobRead

_FASTEST_POLL_SECONDS = 0.01
_SLOWEST_POLL_SECONDS = 0.1


class JobWatcher:
    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._waiting: dict[asyncio.Event, int] = {}
        self._newest_at = 0.0
        self._poller: asyncio.Task[None] | None = None

    async def job(self, identity: Identity, job_id: int, seconds: float) -> JobRead:
        """The job, once it has ended or the time is up."""
        job = await run_in_threadpool(self._read, identity, job_id)
        if not (seconds and job.is_open):
            return job
        ended = asyncio.Event()
        self._waiting[ended], self._newest_at = job_id, time.monotonic()
        if self._poller is None or self._poller.done():
            self._poller = asyncio.create_task(self._poll())
        try:
            with suppress(TimeoutError):
                await asyncio.wait_for(ended.wait(), seconds)
        finally:
            del self._waiting[ended]
        return await run_in_threadpool(self._read, identity, job_id)

    async def _poll(self) -> None:
        while self._waiting:
            # The longer a job has taken, the less a little delay matters.
            pause = (time.monotonic() - self._newest_at) / 20
            await asyncio.sleep(min(max(pause, _FASTEST_POLL_SECONDS), _SLOWEST_POLL_SECONDS))
            waiting = dict(self._waiting)
            with suppress(SQLAlchemyError):
                still_open = await run_in_threadpool(self._still_open, set(waiting.values()))
                for ended, job_id in waiting.items():
                    if job_id not in still_open:
                        ended.set()

    def _read(self, identity: Identity, job_id: int) -> JobRead:
        with self._backend.db.read() as session:
            return jobs.read(session, identity, job_id)

    def _still_open(self, job_ids: set[int]) -> set[int]:
        with self._backend.db.read() as session:
            return jobs.still_open(session, job_ids)


async def _watcher(request: Request) -> JobWatcher:
    watcher: JobWatcher = request.app.state.watcher
    return watcher


Watcher = Annotated[JobWatcher, Depends(_watcher)]
Wait = Annotated[
    float, Query(ge=0, le=300, description="Hold the answer this many seconds for the job to end.")
]

Enqueue = Callable[[Scope], JobRead]


async def _job_starter(
    access: TeamAccess, idempotency: Idempotent, watcher: Watcher, wait: Wait = 0
) -> Callable[[Enqueue], Awaitable[JobRead]]:
    def enqueue_once(enqueue: Enqueue) -> JobRead:
        with access.write() as scope:
            return idempotency.once(scope, JobRead, lambda: enqueue(scope))

    async def start(enqueue: Enqueue) -> JobRead:
        job = await run_in_threadpool(enqueue_once, enqueue)
        return await watcher.job(access.identity, job.id, wait)

    return start


StartJob = Annotated[Callable[[Enqueue], Awaitable[JobRead]], Depends(_job_starter)]
