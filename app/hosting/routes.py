from app.api.dependencies import AdminAccess, Idempotent, PageWanted, PathId, TeamAccess
from app.api.routing import new_router
from app.core.paging import page_of_list
from app.core.schemas import Page
from app.hosting import standings, teams
from app.hosting.schemas import (
    Board,
    FinalsChoice,
    FinalsRead,
    Standing,
    TeamCreate,
    TeamCreated,
    TeamRead,
    TokenCreated,
    TokenRead,
)

router = new_router("Teams and boards")


@router.post("/teams", status_code=201)
def create_team(body: TeamCreate, access: AdminAccess, idempotency: Idempotent) -> TeamCreated:
    """Admin only. No token is kept, so a replay gives the same team a further token."""
    with access.write() as scope:
        team = idempotency.once(scope, TeamRead, lambda: teams.create(scope, body.name))
        token = teams.issue_token(scope, team.id)
        return TeamCreated(**dict(team), token=token.token, token_id=token.id)


@router.get("/teams")
def list_teams(access: AdminAccess, paging: PageWanted) -> Page[TeamRead]:
    """Admin only."""
    with access.read() as scope:
        return teams.list_page(scope, paging)


@router.post("/teams/{team_id}/tokens", status_code=201)
def issue_token(team_id: PathId, access: AdminAccess) -> TokenCreated:
    """Admin only. Every call gives a further token."""
    with access.write() as scope:
        return teams.issue_token(scope, team_id)


@router.get("/teams/{team_id}/tokens")
def list_tokens(team_id: PathId, access: AdminAccess, paging: PageWanted) -> Page[TokenRead]:
    """Admin only."""
    with access.read() as scope:
        return teams.list_tokens(scope, team_id, paging)


@router.delete("/teams/{team_id}/tokens/{token_id}", status_code=204)
def revoke_token(team_id: PathId, token_id: PathId, access: AdminAccess) -> None:
    """Admin only."""
    with access.write() as scope:
        teams.revoke_token(scope, team_id, token_id)


@router.get("/finals")
def read_finals(access: TeamAccess) -> FinalsRead:
    with access.read() as scope:
        return standings.finals(scope)


@router.put("/finals")
def choose_finals(body: FinalsChoice, access: TeamAccess) -> FinalsRead:
    """The entries that count on the private board. With none, the best public ones count."""
    with access.write() as scope:
        return standings.choose_finals(scope, body.submissions)


@router.get("/leaderboard")
def read_leaderboard(
    access: TeamAccess, paging: PageWanted, board: Board = "public"
) -> Page[Standing]:
    """Ties go to the earlier entry. The private board is the admin's alone until the close."""
    with access.read() as scope:
        return page_of_list(standings.leaderboard(scope, board), paging)
