"""Moving a service's database from SQLite to PostgreSQL. Its files stay where they are."""

from sqlalchemy import Table, func, select, text
from sqlalchemy.orm import Session

from app.core.backend import Backend
from app.core.queue import Lane
from app.db.base import Base
from app.db.models import OPEN_STATES, Competition, Heartbeat, Job, JobState, Team
from app.errors import ConflictError, InvalidInputError
from app.jobs.workload import live_workers
from app.operations.upgrades import upgrade
from app.settings import Settings

_ROWS_AT_ONCE = 2000


def move_database(settings: Settings, url: str) -> int:
    """Copy every row in one transaction, and count them. The SQLite file is left as it was."""
    wanted = settings.model_copy(update={"database_url": url})
    if not (settings.database.startswith("sqlite") and wanted.database.startswith("postgresql")):
        raise InvalidInputError(
            "This moves from SQLite to PostgreSQL. Leave LEADLINE_DATABASE_URL as it is for now,"
            " and give a URL such as postgresql://user:password@host/name."
        )
    if not (settings.database_url or settings.database_file.exists()):
        raise InvalidInputError(f"{settings.data_dir} has no database. Set LEADLINE_DATA_DIR.")
    source, target = Backend(settings), Backend(wanted)
    with source.db.read() as session:
        if live_workers(session, settings.worker_grace_seconds):
            raise ConflictError("The service is running. Stop it first, or its work would be lost.")
    upgrade(source)
    target.migrate()
    with source.db.write() as old, target.db.write() as new:
        if new.scalar(select(Competition.id).limit(1)):
            raise ConflictError("That database has competitions already. Give an empty one.")
        new.delete(new.scalars(select(Team)).one())  # The admin's team comes with the rest.
        new.flush()
        tables = [each for each in Base.metadata.sorted_tables if each is not Heartbeat.__table__]
        rows = sum(_copy(table, old, new) for table in tables)
        for job in new.scalars(select(Job).where(Job.state.in_(OPEN_STATES))).all():
            job.state, job.progress = JobState.QUEUED, 0.0
            target.queue.enqueue(new, job.id, Lane(job.lane), job.turn)
    return rows


def _copy(table: Table, old: Session, new: Session) -> int:
    count = 0
    for some in old.execute(select(table)).mappings().partitions(_ROWS_AT_ONCE):
        new.execute(
            table.insert(), [{name: _storable(each) for name, each in row.items()} for row in some]
        )
        count += len(some)
    if "id" in table.c:
        # The ids of deleted rows stay spent, so that an old link never leads to something new.
        spent = old.scalar(
            text("SELECT seq FROM sqlite_sequence WHERE name = :name"), {"name": table.name}
        )
        if last := max(spent or 0, old.scalar(select(func.max(table.c.id))) or 0):
            new.execute(select(func.setval(func.pg_get_serial_sequence(table.name, "id"), last)))
    return count


def _storable(value: object) -> object:
    """PostgreSQL's text cannot hold a NUL."""
    return value.replace("\0", "") if isinstance(value, str) else value
