"""Seeing a job through: attempts, progress, cancellation, its limits and its result."""

import logging
import platform
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any

from sqlalchemy.exc import DBAPIError
from tenacity import before_sleep_log, retry, retry_if_exception, stop_after_attempt, wait_fixed

from app import logs, machine
from app.competitions.catalog import load_catalog
from app.core.backend import Access, Backend
from app.core.identity import Identity
from app.db.base import now
from app.db.engine import is_outage
from app.db.models import Job
from app.errors import NotFoundError, UnavailableError
from app.jobs import service as jobs
from app.jobs.child import Child, Died, Failed, Finished, Progressed, explain, run_child
from app.jobs.handler import Handler, OutdatedError, Work
from app.jobs.staging import staged
from app.jobs.trials import Claiming, Keeping, TrialRecord
from app.jobs.workload import live_workers

logger = logging.getLogger(__name__)

AnyHandler = Handler[Any, Any, Any, Any]
Handlers = Mapping[str, AnyHandler]
Ending = Finished | Failed | Died | None
"""None if the job was cancelled, deleted or taken over."""

_WATCH_SECONDS = 0.1
_RECONNECT_SECONDS = 1.0
_RECONNECTS = 600
_USUAL_MEMORY_SHARE = 0.75
_ALONE_SECONDS = 5
"""A helper must first read and encode the tables, which a short search would not repay."""
_MEMORY_IN_USE_TO_HELP = 0.5
"""A helper takes as much as the job does."""
_BOOT_ID = Path("/proc/sys/kernel/random/boot_id")


class Runner:
    def __init__(self, backend: Backend, handlers: Handlers, worker: str) -> None:
        self._worker = worker
        self._backend, self._handlers, self._stopping = backend, handlers, threading.Event()
        self._in_hand, self._change = set[int](), threading.Condition()
        self._memory_limit = backend.settings.job_memory_limit_bytes or int(
            _USUAL_MEMORY_SHARE * machine.memory_bytes()
        )

    def run(self, job_id: int) -> None:
        with self._change:
            self._in_hand.add(job_id)
        try:
            with logs.about(job_id=job_id):
                is_done = self._run(job_id)
        finally:
            with self._change:
                self._in_hand.discard(job_id)
                self._change.notify()
        if not is_done:
            # To return would tell the engine that the job is over. The process is about to exit.
            threading.Event().wait()

    def help(self, job_id: int) -> None:
        """Run some of another worker's trials. However that ends, the job goes on."""
        with self._backend.db.read() as session:
            job = jobs.to_help(session, job_id)
        if job is None or machine.share_of_memory_in_use() > _MEMORY_IN_USE_TO_HELP:
            return
        with logs.about(job_id=job_id), self._backend.storage.scratch() as scratch:
            logger.info("Helping with a %s job", job.kind)
            with suppress(NotFoundError):
                self._attempt(job, scratch, is_helping=True)

    def hand_back(self, timeout: float) -> None:
        """Stop the computations and start no more, so that other workers can have the jobs."""
        self._stopping.set()
        with self._change:
            self._change.wait_for(lambda: not self._in_hand, timeout)

    def _run(self, job_id: int) -> bool:
        """Each turn of the loop is an attempt. Only a child that dies leaves the job open."""
        limit = self._backend.settings.job_max_attempts
        while not self._stopping.is_set():
            if not (job := self._write(jobs.start_attempt, job_id, limit, machine_id())):
                return True
            logger.info("Attempt %s at a %s job", job.attempt, job.kind)
            try:
                with self._backend.storage.scratch() as scratch:
                    ending = self._attempt(job, scratch)
            except NotFoundError:  # The competition was deleted, and the job with it.
                return True
            except Exception as error:
                ending = Failed(explain(error))
            if isinstance(ending, Failed):
                logger.info("The job failed: %s", ending.error)
                self._write(jobs.fail, job, ending.error)
            if not isinstance(ending, Died):
                return True
            if self._stopping.is_set():
                self._write(jobs.hand_back, job)
                logger.info("Handed the job back")
            else:
                logger.warning("The job lost its process")
        return False

    def _write[Result](self, change: Callable[..., Result], *arguments: object) -> Result:
        def write() -> Result:
            with self._backend.db.write() as session:
                return change(session, *arguments)

        return _reconnecting(write)

    def _attempt(self, job: Job, scratch: Path, *, is_helping: bool = False) -> Ending:
        identity = Identity(job.team_id, job.competition_id, job.member)
        access = Access(self._backend, job.competition_id, identity)
        handler, settings = self._handlers[job.kind], self._backend.settings
        compute = handler.help if is_helping and handler.help else handler.compute
        work, threads = _reconnecting(partial(_prepare, handler, access, job, scratch))
        deadline = time.monotonic() + settings.job_time_limit_seconds
        record = TrialRecord(access, job.id, self._worker)
        while True:
            files = list(work.inputs.stored_files())
            catalog = _reconnecting(
                partial(staged, work.catalog, handler.kind.tables, files, scratch / "inputs")
            )
            own = replace(work, catalog=catalog)
            with run_child(compute, own, threads, settings.log_format, self._worker[:8]) as child:
                try:
                    ending = self._watch(job, child, deadline, record, is_helping=is_helping)
                    if isinstance(ending, Finished) and not is_helping:
                        _reconnecting(partial(_publish, handler, access, job, ending.outcome))
                except OutdatedError as outdated:
                    work = replace(work, inputs=outdated.inputs)
                else:
                    return ending
                finally:
                    if record.is_used:
                        _reconnecting(record.close)

    def _ask_for_help(self, job: Job) -> None:
        with self._backend.db.read() as session:
            workers = live_workers(session, self._backend.settings.worker_grace_seconds)
        self._backend.queue.ask_for_help(job.id, job.lane, workers - 1)

    def _watch(
        self, job: Job, child: Child, deadline: float, record: TrialRecord, *, is_helping: bool
    ) -> Ending:
        db, next_call = self._backend.db, time.monotonic() + _ALONE_SECONDS
        while (left := deadline - time.monotonic()) > 0:
            message = child.receive(min(_WATCH_SECONDS, left))
            if isinstance(message, Finished | Failed | Died):
                return message
            if isinstance(message, Claiming | Keeping):
                child.answer(_reconnecting(partial(record.answer, message)))
            if self._stopping.is_set():
                return Died()
            if child.memory() > self._memory_limit:
                return Failed(
                    f"The job passed its memory limit of {self._memory_limit / 1e6:,.0f} MB. Ask"
                    " for less, or raise LEADLINE_JOB_MEMORY_LIMIT_BYTES."
                )
            with suppress(DBAPIError):
                if isinstance(message, Progressed) and not is_helping:
                    with db.write() as session:
                        jobs.set_progress(session, job, message.share)
                    is_busy = len(record.in_hand) > 1  # A lone trial cannot be shared.
                    if is_busy and self._handlers[job.kind].help and time.monotonic() > next_call:
                        next_call = time.monotonic() + _ALONE_SECONDS
                        self._ask_for_help(job)
                with db.read() as session:
                    is_wanted = (
                        jobs.to_help(session, job.id)
                        if is_helping
                        else jobs.is_current(session, job)
                    )
                if not is_wanted:
                    return None
        return Failed(
            f"The job passed its time limit of {self._backend.settings.job_time_limit_seconds:g}"
            " seconds. Ask for less, or raise LEADLINE_JOB_TIME_LIMIT_SECONDS."
        )


@cache
def machine_id() -> str:
    """Containers on one host have different names, but share its cores and its boot id."""
    return _BOOT_ID.read_text().strip() if _BOOT_ID.exists() else platform.node()


def _is_passing(error: BaseException) -> bool:
    return (
        is_outage(error) if isinstance(error, DBAPIError) else isinstance(error, UnavailableError)
    )


@retry(
    retry=retry_if_exception(_is_passing),
    stop=stop_after_attempt(_RECONNECTS + 1),
    wait=wait_fixed(_RECONNECT_SECONDS),
    before_sleep=before_sleep_log(logger, logging.WARNING),
    reraise=True,
)
def _reconnecting[Result](action: Callable[[], Result]) -> Result:
    """Outlast an outage of the database or the file store, so that it costs no computation."""
    return action()


def _prepare(
    handler: AnyHandler, access: Access, job: Job, scratch: Path
) -> tuple[Work[Any, Any], int]:
    """The work, and its share of the cores: a lone job gets them all."""
    with access.read() as scope:
        inputs = scope.session.get_one(Job, job.id).inputs
        work = Work(
            handler.kind.read_options(job.options),
            handler.kind.inputs.model_validate(inputs),
            load_catalog(scope, job.tables),
            scratch,
            handler.truth(scope, job),
            job.started_at or now(),
        )
        running = jobs.running_count(scope.session, machine_id())
    return work, max(machine.cores() // max(running, 1), 1)


def _publish(handler: AnyHandler, access: Access, job: Job, outcome: object) -> None:
    with access.write() as scope:
        if jobs.is_current(scope.session, job, lock=True):
            result = handler.publish(scope, job, outcome)
            jobs.succeed(scope.session, job, result.model_dump(mode="json"))
