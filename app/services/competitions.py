"""Making, showing and deleting competitions."""

import secrets
from contextlib import suppress
from uuid import uuid4

from sqlalchemy import bindparam, select
from sqlalchemy import delete as sql_delete
from sqlalchemy.orm import Session

from app.db.models import ADMIN_TEAM_ID, Competition, DeletedFolder, Entry, Submission, Team
from app.errors import ConflictError, InvalidInputError, NotFoundError, UnavailableError, quote
from app.schemas.common import Page
from app.schemas.competitions import CompetitionCreate, CompetitionRead
from app.services.backend import Access, Backend, Scope
from app.services.catalog import load_catalog
from app.services.idempotency import Idempotency
from app.services.paging import Paging, page
from app.tables.names import fold

_BY_SLUG = select(Competition.id).filter_by(slug=bindparam("slug"))
_TEAMS_BY_SLUG = _BY_SLUG.join(Team).where(Team.id == bindparam("team"))


def create(
    backend: Backend, session: Session, request: CompetitionCreate, idempotency: Idempotency
) -> CompetitionRead:
    # There is no competition to lock yet, so creations take turns on the admin's row.
    admin = session.get_one(Team, ADMIN_TEAM_ID, with_for_update={"key_share": True})
    if earlier := idempotency.earlier(session, admin.id, CompetitionRead):
        return earlier
    if fold(request.id_column) == fold(request.target):
        raise InvalidInputError("`id_column` and `target` must name different columns.")
    if session.scalar(select(Competition.id).filter_by(slug=request.slug)):
        raise ConflictError(f"A competition {quote(request.slug)} exists. Choose another slug.")
    seed = secrets.randbits(53) if request.seed is None else request.seed
    competition = Competition(**request.model_dump() | {"seed": seed}, folder=uuid4().hex)
    session.add(competition)
    session.flush()
    scope = Scope(backend, session, competition, admin)
    return idempotency.remember(scope, view(scope))


def find_id(session: Session, team_id: int, slug: str) -> int:
    query = _BY_SLUG if team_id == ADMIN_TEAM_ID else _TEAMS_BY_SLUG
    if (found := session.connection().scalar(query, {"slug": slug, "team": team_id})) is None:
        raise NotFoundError(f"There is no competition {quote(slug)}.")
    return found


def list_visible(
    backend: Backend, session: Session, team_id: int, paging: Paging
) -> Page[CompetitionRead]:
    query, team = select(Competition), session.get_one(Team, team_id)
    if not team.is_admin:
        query = query.filter_by(id=team.competition_id)
    return page(session, query, paging, lambda row: view(Scope(backend, session, row, team)))


def view(scope: Scope) -> CompetitionRead:
    read = CompetitionRead.model_validate(scope.competition)
    read.closed = is_closed(scope)
    read.public_fraction = load_catalog(scope).public_fraction
    if not scope.team.is_admin:
        read.seed = None
    return read


def is_closed(scope: Scope) -> bool:
    deadline = scope.competition.deadline
    return deadline is not None and deadline <= scope.moment


def sees_private(scope: Scope) -> bool:
    """The one gate to a hosted competition's private and unrounded scores."""
    return scope.team.is_admin or is_closed(scope)


def has_entries(scope: Scope) -> bool:
    entries = select(Entry.id).join(Submission).filter_by(competition_id=scope.competition.id)
    return scope.session.scalar(entries.limit(1)) is not None


def delete(access: Access) -> None:
    with access.write() as scope:
        scope.session.execute(sql_delete(Competition).filter_by(id=scope.competition.id))
        scope.session.add(DeletedFolder(name=scope.competition.folder))
    with suppress(UnavailableError):  # Housekeeping tries again.
        scope.folder.delete()
