"""A worker process."""

import logging
import os
import signal
import threading
import time
from contextlib import suppress
from functools import partial
from typing import NoReturn
from uuid import uuid4

from sqlalchemy.exc import SQLAlchemyError

from app.queue import Executor
from app.services.backend import Backend
from app.services.idempotency import forget_old_keys
from app.settings import Settings
from app.worker.child import start_fork_server
from app.worker.liveness import Liveness
from app.worker.runner import run_job

logger = logging.getLogger(__name__)

_TIDY_SECONDS = 3600
_SCRATCH_SECONDS = 24 * 3600


def run_worker(settings: Settings) -> NoReturn:
    stopping = threading.Event()
    for stop_signal in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop_signal, lambda *_: stopping.set())
    backend, worker = Backend(settings), uuid4().hex
    backend.require_migrated()
    start_fork_server()
    liveness = Liveness(backend, worker)
    liveness.beat()
    executor = Executor(settings.database, worker, partial(run_job, backend))
    logger.info("Worker %s is ready", os.getpid())

    tidy_at = time.monotonic()
    while not stopping.is_set():
        try:
            liveness.beat()
            liveness.sweep(executor)
            if time.monotonic() >= tidy_at:
                tidy_at += _TIDY_SECONDS
                _tidy(backend)
        except (SQLAlchemyError, OSError) as error:
            logger.warning("The heartbeat or the sweep failed: %s", error)
        stopping.wait(liveness.interval)

    with suppress(SQLAlchemyError):
        liveness.retire()
    # A running job must stay unfinished for another worker to take. Its child dies with us.
    os._exit(0)


def _tidy(backend: Backend) -> None:
    backend.storage.clear_scratch(backend.settings.job_time_limit_seconds + _SCRATCH_SECONDS)
    with backend.db.write() as session:
        forget_old_keys(session)
