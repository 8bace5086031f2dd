"""Making, showing and deleting competitions."""

import secrets
from contextlib import suppress
from uuid import uuid4

from pydantic import ValidationError
from sqlalchemy import delete as sql_delete
from sqlalchemy import select
from sqlalchemy.orm import Session

from app.competitions import deadlines
from app.competitions.catalog import public_fraction
from app.competitions.schemas import CompetitionCreate, CompetitionRead, MetricRead
from app.core.backend import Access, Backend, Scope
from app.core.idempotency import Idempotency
from app.core.identity import ADMIN, Identity
from app.core.paging import Paging, page
from app.core.schemas import Page
from app.db.base import Json
from app.db.models import (
    ADMIN_TEAM_ID,
    Competition,
    DecimalsFrom,
    DeletedFolder,
    Entry,
    Submission,
    Team,
)
from app.errors import (
    ConflictError,
    InvalidInputError,
    UnavailableError,
    quote,
    quote_some,
)
from app.methods.scoring.registry import METRICS
from app.tables.names import fold


def create(
    backend: Backend, session: Session, request: CompetitionCreate, idempotency: Idempotency
) -> CompetitionRead:
    # There is no competition to lock yet, so creations take turns on the admin's row.
    admin = session.get_one(Team, ADMIN_TEAM_ID, with_for_update={"key_share": True})
    if earlier := idempotency.earlier(session, admin.id, CompetitionRead):
        return earlier
    id_columns, targets = _listed(request.id_column), _listed(request.target)
    names = [*id_columns, *targets, *_listed(request.weight_column)]
    if len(set(map(fold, names))) < len(names):
        raise InvalidInputError(
            "`id_column`, `target` and `weight_column` must name different columns."
        )
    if session.scalar(select(Competition.id).filter_by(slug=request.slug)):
        raise ConflictError(f"A competition {quote(request.slug)} exists. Choose another slug.")
    seed = secrets.randbits(53) if request.seed is None else request.seed
    has_decimals = "score_decimals" in request.model_fields_set
    competition = Competition(
        **request.model_dump(exclude={"id_column", "target", "metric_options", "seed"}),
        metric_options=_checked_options(request.metric, request.metric_options),
        id_columns=id_columns,
        targets=targets,
        seed=seed,
        decimals_from=DecimalsFrom.RULES if has_decimals else DecimalsFrom.DEFAULT,
        folder=uuid4().hex,
    )
    session.add(competition)
    session.flush()
    scope = Scope(backend, session, competition, admin, ADMIN)
    return idempotency.remember(scope, view(scope))


def _listed(names: str | list[str] | None) -> list[str]:
    return [names] if isinstance(names, str) else names or []


def _checked_options(metric: str, options: Json) -> Json:
    """The options with their defaults filled in, so that a later default cannot change a score."""
    model = METRICS[metric].options_model
    try:
        return model.model_validate(options).model_dump(mode="json")
    except ValidationError as error:
        first, known = error.errors()[0], quote_some(list(model.model_fields)) or "none"
        field = ".".join(map(str, ("metric_options", *first["loc"])))
        raise InvalidInputError(
            f"{quote(field)}: {first['msg']}. The options of `{metric}` are {known}."
        ) from error


def list_metrics() -> list[MetricRead]:
    return [
        MetricRead(
            name=name,
            title=metric.title,
            description=(metric.__doc__ or "").partition("\n")[0],
            task_type=getattr(metric, "task_type", None),
            higher_is_better=getattr(metric, "higher_is_better", None),
            options=metric.options_model.model_json_schema()["properties"],
        )
        for name, metric in METRICS.items()
    ]


def list_visible(
    backend: Backend, session: Session, identity: Identity, paging: Paging
) -> Page[CompetitionRead]:
    query, team = select(Competition), session.get_one(Team, identity.team_id)
    if not identity.is_admin:
        query = query.filter_by(id=identity.competition_id)
    return page(
        session, query, paging, lambda row: view(Scope(backend, session, row, team, identity))
    )


def view(scope: Scope) -> CompetitionRead:
    read = CompetitionRead.model_validate(scope.competition)
    read.closed, read.ended = deadlines.is_closed(scope), deadlines.has_ended(scope)
    read.own_deadline, read.last_deadline = (
        deadlines.own_deadline(scope),
        deadlines.last_deadline(scope),
    )
    read.public_fraction = public_fraction(scope)
    if not scope.is_admin:
        read.seed = None
    return read


def affects_no_rival(scope: Scope) -> bool:
    """Whether the caller's team may change what all teams share: it is the host's, or alone."""
    rivals = select(Team.id).where(
        Team.competition_id == scope.competition.id, Team.id != scope.team.id
    )
    return scope.team.id == ADMIN_TEAM_ID or scope.session.scalar(rivals.limit(1)) is None


def has_entries(scope: Scope) -> bool:
    entries = select(Entry.id).join(Submission).filter_by(competition_id=scope.competition.id)
    return scope.session.scalar(entries.limit(1)) is not None


def delete(access: Access) -> None:
    with access.write() as scope:
        scope.session.execute(sql_delete(Competition).filter_by(id=scope.competition.id))
        scope.session.add(DeletedFolder(name=scope.competition.folder))
    with suppress(UnavailableError):  # Housekeeping tries again.
        scope.folder.delete()
