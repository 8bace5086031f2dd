from app.api.dependencies import (
    AdminAccess,
    Confirm,
    Idempotent,
    Identified,
    PageWanted,
    TeamAccess,
    TheBackend,
    require_admin,
)
from app.api.routing import new_router
from app.competitions import rules
from app.competitions import service as competitions
from app.competitions.schemas import CompetitionCreate, CompetitionRead, MetricRead, Rules
from app.core.paging import page_of_list
from app.core.schemas import Page
from app.overview import service as overview
from app.overview.schemas import Overview

router = new_router("Competitions", "/v1")


@router.post("/competitions", status_code=201)
def create_competition(
    body: CompetitionCreate, backend: TheBackend, caller: Identified, idempotency: Idempotent
) -> CompetitionRead:
    """Admin only. It is external until it gets a `solution` table."""
    require_admin(caller)
    with backend.db.write() as session:
        return competitions.create(backend, session, body, idempotency)


@router.get("/competitions")
def list_competitions(
    backend: TheBackend, caller: Identified, paging: PageWanted
) -> Page[CompetitionRead]:
    with backend.db.read() as session:
        return competitions.list_visible(backend, session, caller, paging)


@router.get("/competitions/{slug}")
def read_competition(access: TeamAccess) -> CompetitionRead:
    with access.read() as scope:
        return competitions.view(scope)


@router.get("/competitions/{slug}/overview")
def read_overview(access: TeamAccess) -> Overview:
    """Where the team stands, and what to do next."""
    with access.read() as scope:
        return overview.read(scope)


@router.patch("/competitions/{slug}")
def change_rules(body: Rules, access: AdminAccess, confirm: Confirm = False) -> CompetitionRead:
    """Admin only. Closing a board that has entries, or altering its outcome, needs `confirm`."""
    with access.write() as scope:
        return rules.change(scope, body, confirmed=confirm)


@router.delete("/competitions/{slug}", status_code=204)
def delete_competition(access: AdminAccess) -> None:
    """Admin only. Its teams, jobs, scores and files go with it, for good."""
    competitions.delete(access)


@router.get("/metrics")
def list_metrics(_caller: Identified, paging: PageWanted) -> Page[MetricRead]:
    """Lists the metrics that are built in, and those that the host has installed."""
    return page_of_list(competitions.list_metrics(), paging)
