"""Noticing new jobs. The engine's own poll costs far more, so it runs only as a fallback."""

import threading
import time
from contextlib import suppress

from sqlalchemy.exc import SQLAlchemyError

from app.core.backend import Backend
from app.core.queue import Executor
from app.jobs import service as jobs

_ALERT_PAUSE_SECONDS = 0.025
_IDLE_PAUSE_SECONDS = 0.1
_ALERT_SECONDS = 2


def look_out(backend: Backend, executor: Executor) -> None:
    """Start looking for jobs in the background, and more often just after one."""

    def loop() -> None:
        alert_until = 0.0
        while True:
            with suppress(SQLAlchemyError), backend.db.read() as session:
                for lane in jobs.waiting_lanes(session):
                    executor.wake(lane)
                    alert_until = time.monotonic() + _ALERT_SECONDS
            is_alert = time.monotonic() < alert_until
            time.sleep(_ALERT_PAUSE_SECONDS if is_alert else _IDLE_PAUSE_SECONDS)

    threading.Thread(target=loop, name="lookout", daemon=True).start()
