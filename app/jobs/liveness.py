"""Heartbeats, and the sweep that takes over from workers whose heartbeat has stopped."""

import logging

from sqlalchemy import ColumnElement, Double, cast, delete, extract, func, select
from sqlalchemy.orm import Session

from app.core.backend import Backend
from app.core.queue import Executor
from app.db.models import Heartbeat
from app.jobs import service as jobs

logger = logging.getLogger(__name__)

_JULIAN_DAY_OF_1970 = 2440587.5
_SECONDS_PER_DAY = 86400


def _database_time(session: Session) -> float:
    seconds: ColumnElement[float]
    if session.get_bind().dialect.name == "sqlite":
        seconds = (func.julianday("now") - _JULIAN_DAY_OF_1970) * _SECONDS_PER_DAY
    else:
        seconds = cast(extract("epoch", func.clock_timestamp()), Double)
    return session.scalars(select(seconds)).one()


class Liveness:
    def __init__(self, backend: Backend, worker: str) -> None:
        self._backend, self._worker = backend, worker
        self._grace = backend.settings.worker_grace_seconds
        self._last_beat = self._steady_since = 0.0

    @property
    def interval(self) -> float:
        return self._grace / 5

    def beat(self) -> None:
        with self._backend.db.write() as session:
            now = _database_time(session)
            session.merge(Heartbeat(worker=self._worker, at=now))
            # After a database outage or a laptop's sleep, the others need time to beat again too.
            if now - self._last_beat > self._grace / 2:
                self._steady_since = now
            if now - self._steady_since > self._grace:
                session.execute(delete(Heartbeat).where(Heartbeat.at < now - self._grace))
        self._last_beat = now

    def retire(self) -> None:
        """Let the others take over at once."""
        with self._backend.db.write() as session:
            session.execute(delete(Heartbeat).filter_by(worker=self._worker))

    def sweep(self, executor: Executor) -> None:
        # Owners first: a worker beats before it takes a job, so a new one is never misjudged.
        owners = executor.owners()
        with self._backend.db.read() as session:
            dead = owners - set(session.scalars(select(Heartbeat.worker)))
        if dead:
            logger.warning("Taking over the jobs of %s stopped worker(s)", len(dead))
            executor.recover(dead)
        executor.forget_ended(self._fail_abandoned)

    def _fail_abandoned(self, job_ids: list[int]) -> None:
        with self._backend.db.write() as session:
            jobs.fail_abandoned(session, job_ids)
