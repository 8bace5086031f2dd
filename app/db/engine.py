"""Connections and transactions, alike on SQLite and PostgreSQL."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext, suppress
from pathlib import Path

from sqlalchemy import Connection, Engine, create_engine, event, make_url
from sqlalchemy.exc import DBAPIError, OperationalError
from sqlalchemy.orm import Session

from app.settings import Settings

_BUSY_SECONDS = 30
_CONNECT_SECONDS = 10
_LOG_BYTES = 4 << 20


class Database:
    def __init__(self, settings: Settings) -> None:
        settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.engine = open_engine(settings.database)
        self._writing_engine = self.engine.execution_options(writes=True)
        self._reading_engine = self.engine
        self._writers: AbstractContextManager[object] = nullcontext()
        self._log: Path | None = None
        if self.engine.dialect.name == "sqlite":
            # It has one writer at a time. Queueing here is fairer and faster than its sleep loop.
            self._writers = threading.Lock()
            self._log = Path(f"{self.engine.url.database}-wal")
        else:
            # Each statement has its own snapshot anyway, and a rollback drops the prepared ones.
            self._reading_engine = self.engine.execution_options(isolation_level="AUTOCOMMIT")

    @contextmanager
    def read(self) -> Iterator[Session]:
        with Session(self._reading_engine) as session:
            yield session

    @contextmanager
    def write(self) -> Iterator[Session]:
        """Commits on leaving. Keep it short: on SQLite it holds the only write lock."""
        with self._writers:
            self._checkpoint_if_due()
            with Session(self._writing_engine, expire_on_commit=False) as session, session.begin():
                yield session

    def _checkpoint_if_due(self) -> None:
        """Copy SQLite's log into its database, while no other process can write.

        Up to 3.51.2, a write that restarts the log just as a checkpoint begins can corrupt the
        database (sqlite.org/wal.html#walresetbug). So SQLite's own checkpoints are off.
        """
        if not (self._log and self._log.exists() and self._log.stat().st_size > _LOG_BYTES):
            return
        # A connection cannot run one inside its own transaction, so another holds the lock.
        with (
            self._writing_engine.begin(),
            closing(self.engine.raw_connection()) as other,
            suppress(sqlite3.OperationalError),  # On a full disk, a deletion must still get by.
        ):
            other.cursor().execute("PRAGMA wal_checkpoint(PASSIVE)").fetchall()


@event.listens_for(Engine, "connect")
def _leave_checkpoints_to_us(connection: object, _record: object) -> None:
    """This reaches the job engine's connections too."""
    if isinstance(connection, sqlite3.Connection):
        connection.execute("PRAGMA wal_autocheckpoint = 0")
        connection.execute(f"PRAGMA journal_size_limit = {_LOG_BYTES}")


def is_outage(error: DBAPIError) -> bool:
    """Whether the same statement may well succeed later."""
    return isinstance(error, OperationalError) or error.connection_invalidated


def open_engine(url: str, *, foreign_keys: bool = True) -> Engine:
    is_sqlite = make_url(url).get_backend_name() == "sqlite"
    return _open_sqlite(url, foreign_keys=foreign_keys) if is_sqlite else _open_postgres(url)


def _open_postgres(url: str) -> Engine:
    return create_engine(
        url,
        connect_args={"connect_timeout": _CONNECT_SECONDS},
        pool_size=20,
        max_overflow=0,
        pool_use_lifo=True,
        pool_pre_ping=True,
        hide_parameters=True,
    )


def _open_sqlite(url: str, *, foreign_keys: bool) -> Engine:
    engine = create_engine(
        url,
        connect_args={"timeout": _BUSY_SECONDS, "isolation_level": None},
        pool_size=20,
        max_overflow=-1,
        hide_parameters=True,
    )

    @event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, _record: object) -> None:
        connection.execute("PRAGMA journal_mode = WAL")
        connection.execute("PRAGMA synchronous = FULL")
        connection.execute(f"PRAGMA foreign_keys = {int(foreign_keys)}")

    @event.listens_for(engine, "begin")
    def begin(connection: Connection) -> None:
        # A transaction that reads first and writes later would fail at once rather than wait.
        writes = connection.get_execution_options().get("writes")
        connection.exec_driver_sql("BEGIN IMMEDIATE" if writes else "BEGIN")

    return engine
