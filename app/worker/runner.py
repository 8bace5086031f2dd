"""Seeing one job through: attempts, progress, cancellation, the time limit and the result."""

import logging
import os
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TypeVar

from sqlalchemy.exc import OperationalError

from app.db.models import Job
from app.errors import NotFoundError
from app.services import jobs
from app.services.backend import Access, Backend
from app.services.catalog import load_catalog
from app.worker.child import Child, Died, Failed, Finished, Progressed, explain, run_child
from app.worker.handlers import HANDLERS
from app.worker.handlers.handler import OutdatedError, Work

logger = logging.getLogger(__name__)

Result = TypeVar("Result")

_WATCH_SECONDS = 0.1
_RECONNECT_SECONDS = 1.0
_RECONNECTS = 600


def run_job(backend: Backend, job_id: int) -> None:
    """Each turn of the loop is an attempt. Only a child that dies leaves the job open."""
    while job := _reconnecting(partial(_start_attempt, backend, job_id)):
        access = Access(backend, job.competition_id, job.team_id)
        try:
            with backend.storage.scratch() as scratch:
                ending = _attempt(access, job, scratch)
        except NotFoundError:  # The competition was deleted, and the job with it.
            return
        except Exception as error:
            ending = Failed(explain(error))
        if isinstance(ending, Failed):
            _reconnecting(partial(_fail, backend, job, ending.error))
        if not isinstance(ending, Died):
            return
        logger.warning("Job %s lost its process in attempt %s", job.id, job.attempt)


def _reconnecting(action: Callable[[], Result]) -> Result:
    """Outlast a database outage, so that it costs no computation."""
    for _ in range(_RECONNECTS):
        try:
            return action()
        except OperationalError as error:
            logger.warning("The database does not answer: %s", error.orig)
            time.sleep(_RECONNECT_SECONDS)
    return action()


def _start_attempt(backend: Backend, job_id: int) -> Job | None:
    with backend.db.write() as session:
        return jobs.start_attempt(session, job_id, backend.settings.job_max_attempts)


def _attempt(access: Access, job: Job, scratch: Path) -> Finished | Failed | Died | None:
    work, threads = _reconnecting(partial(_prepare, access, job, scratch))
    while True:
        with run_child(work, threads) as child:
            ending = _watch(access.backend, job, child)
            try:
                if isinstance(ending, Finished):
                    _reconnecting(partial(_publish, access, job, ending.outcome))
            except OutdatedError as outdated:
                work = replace(work, inputs=outdated.inputs)
            else:
                return ending


def _prepare(access: Access, job: Job, scratch: Path) -> tuple[Work, int]:
    """The work, and its share of the cores: a lone job gets them all."""
    with access.read() as scope:
        inputs = scope.session.get_one(Job, job.id).inputs
        work = Work(
            job.kind,
            job.options,
            inputs,
            load_catalog(scope, job.tables),
            scratch,
            HANDLERS[job.kind].truth(scope, job),
        )
        running = jobs.running_count(scope.session)
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return work, max((cores or 1) // max(running, 1), 1)


def _watch(backend: Backend, job: Job, child: Child) -> Finished | Failed | Died | None:
    """None if the job was cancelled, deleted or taken over."""
    limit = backend.settings.job_time_limit_seconds
    deadline = time.monotonic() + limit
    while (left := deadline - time.monotonic()) > 0:
        message = child.receive(min(_WATCH_SECONDS, left))
        if not isinstance(message, Progressed | None):
            return message
        with suppress(OperationalError):
            if message:
                with backend.db.write() as session:
                    jobs.set_progress(session, job, message.share)
            with backend.db.read() as session:
                if not jobs.is_current(session, job):
                    return None
    return Failed(
        f"The job passed its time limit of {limit:g} seconds. Ask for less,"
        " or raise LEADLINE_JOB_TIME_LIMIT_SECONDS."
    )


def _publish(access: Access, job: Job, outcome: object) -> None:
    with access.write() as scope:
        if jobs.is_current(scope.session, job, lock=True):
            load_catalog(scope).require_same_test(job.tables)
            jobs.succeed(scope.session, job, HANDLERS[job.kind].publish(scope, job, outcome))


def _fail(backend: Backend, job: Job, error: str) -> None:
    with backend.db.write() as session:
        jobs.fail(session, job, error)
