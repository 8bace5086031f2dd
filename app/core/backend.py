"""What a process needs in order to do anything, and the scope of one piece of work."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from typing import Protocol

from sqlalchemy import ColumnElement, Select, bindparam, select
from sqlalchemy.orm import Session

from app.core.identity import Identity
from app.core.queue import Queue, migrate_queue
from app.db import migrate
from app.db.base import now
from app.db.engine import Database
from app.db.models import (
    ADMIN_TEAM_ID,
    Blend,
    Competition,
    HistoryItem,
    Job,
    Member,
    Model,
    Output,
    ScoreImport,
    Submission,
    Team,
)
from app.errors import ConflictError, NotFoundError, quote
from app.settings import Settings
from app.storage import Folder, Storage
from app.storage.reserve import Reserve, has_room

# Building a statement takes longer than running it, so those of every request are built once.
_PAIR = (
    select(Competition, Team)
    .join(Team, Team.id == bindparam("team"))
    .where(Competition.id == bindparam("competition"))
)
_LOCKED_PAIR = _PAIR.with_for_update(of=Competition)
_BY_SLUG = select(Competition.id).filter_by(slug=bindparam("slug"))

type TeamOwned = Submission | Blend | Model | Output | Job | HistoryItem | ScoreImport | Member


class Backend:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.db = Database(settings)
        self.storage = Storage(settings)
        self.reserve = Reserve(settings.data_dir / "reserve")
        self.queue = Queue(self.db.engine)

    def migrate(self) -> None:
        migrate.upgrade(self.settings.database)
        migrate_queue(self.settings.database)
        self.queue.register_lanes()

    def require_migrated(self) -> None:
        with self.db.engine.connect() as connection:
            if not migrate.is_up_to_date(connection):
                raise ConflictError("The database is not up to date. Run `leadline migrate`.")

    def require_ready(self) -> None:
        with self.db.read() as session:
            session.get_one(Team, ADMIN_TEAM_ID)
        self.storage.check()

    def has_room(self) -> bool:
        return has_room(self.settings.data_dir) and self.storage.has_room()


class Caller(Protocol):
    """The request for which work is done."""

    def identify(self, session: Session) -> Identity:
        """Find whose it is, or refuse a token that is not valid now."""

    def arrived_at(self) -> datetime:
        """When its last byte came in, or now if more are to come."""


@dataclass(frozen=True)
class Scope:
    """A team at work in a competition, within one transaction."""

    backend: Backend
    session: Session
    competition: Competition
    team: Team
    identity: Identity
    moment: datetime = field(default_factory=now)
    """When the request arrived. Deadlines and quotas go by it, however long the work takes."""

    @property
    def is_admin(self) -> bool:
        return self.identity.is_admin

    @property
    def author(self) -> str:
        return self.identity.member or self.team.name

    @property
    def folder(self) -> Folder:
        return self.backend.storage.folder(self.competition.folder)

    def own[Row: TeamOwned](self, model: type[Row]) -> ColumnElement[bool]:
        return (model.competition_id == self.competition.id) & (model.team_id == self.team.id)

    def visible[Row: TeamOwned](self, model: type[Row]) -> Select[Row]:
        """The team's own rows; for the admin, every team's."""
        if self.is_admin:
            return select(model).where(model.competition_id == self.competition.id)
        return select(model).where(self.own(model))


@dataclass(frozen=True)
class Access:
    """A team's way into a competition. Slow work belongs between `read` and `write`."""

    backend: Backend
    competition_id: int
    identity: Identity
    caller: Caller | None = None

    @contextmanager
    def read(self) -> Iterator[Scope]:
        with self.backend.db.read() as session:
            yield self._scope(session, lock=False)

    @contextmanager
    def write(self) -> Iterator[Scope]:
        """A competition has one writer at a time, which keeps quotas and probes consistent."""
        with self.backend.db.write() as session:
            scope = self._scope(session, lock=True)
            if self.caller:  # Its token may have been revoked while its file was on the way.
                self.caller.identify(session)
            yield scope

    def _scope(self, session: Session, *, lock: bool) -> Scope:
        ids = {"competition": self.competition_id, "team": self.identity.team_id}
        if (found := session.execute(_LOCKED_PAIR if lock else _PAIR, ids).first()) is None:
            raise NotFoundError("The competition or the team has been deleted.")
        moment = self.caller.arrived_at() if self.caller else now()
        return Scope(self.backend, session, *found, self.identity, moment)


def find_competition(session: Session, identity: Identity, slug: str) -> int:
    found = session.connection().scalar(_BY_SLUG, {"slug": slug})
    if found is None or not (identity.is_admin or identity.competition_id == found):
        raise NotFoundError(f"There is no competition {quote(slug)}.")
    return found
