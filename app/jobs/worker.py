"""A worker process."""

import logging
import os
import signal
import threading
from contextlib import suppress
from typing import NoReturn
from uuid import uuid4

from sqlalchemy.exc import SQLAlchemyError

from app.core.backend import Backend
from app.core.housekeeping import keep_tidy
from app.core.queue import Executor
from app.jobs.child import start_fork_server
from app.jobs.liveness import Liveness
from app.jobs.lookout import look_out
from app.jobs.runner import Handlers, Runner

logger = logging.getLogger(__name__)

_HAND_BACK_SECONDS = 5


def run_worker(backend: Backend, handlers: Handlers) -> NoReturn:
    stopping = threading.Event()
    for stop_signal in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop_signal, lambda *_: stopping.set())
    runner = Runner(backend, handlers, worker := uuid4().hex)
    start_fork_server()
    liveness = Liveness(backend, worker)
    liveness.beat()
    executor = Executor(backend.settings.database, worker, runner.run, runner.help)
    look_out(backend, executor)
    keep_tidy(backend)
    logger.info("Worker %s is ready", os.getpid())

    while not stopping.is_set():
        try:
            liveness.beat()
            liveness.sweep(executor)
        except SQLAlchemyError as error:
            logger.warning("The heartbeat or the sweep failed: %s", getattr(error, "orig", error))
        stopping.wait(liveness.interval)

    runner.hand_back(_HAND_BACK_SECONDS)
    with suppress(SQLAlchemyError):
        liveness.retire()
    # The engine must not see these jobs end, or no other worker would take them.
    os._exit(0)
