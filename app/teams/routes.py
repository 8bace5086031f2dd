from typing import Annotated

from fastapi import Query, Request, Response
from fastapi.concurrency import run_in_threadpool

from app.api.dependencies import AdminAccess, Confirm, Idempotent, PageWanted, PathId, TeamAccess
from app.api.routing import attachment, downloads, new_router
from app.api.uploads import Options, file_body, receive_file
from app.core.paging import page_of_list
from app.core.schemas import Page
from app.core.uploads import SMALL_FILE_BYTES, Upload, score_limits
from app.tables.roster import read_roster
from app.teams import members, roster
from app.teams import service as teams
from app.teams.schemas import (
    MemberCreate,
    MemberCreated,
    MemberRead,
    TeamChange,
    TeamCreate,
    TeamCreated,
    TeamRead,
    TokenCreated,
    TokenRead,
)

router = new_router("Teams and members")


@router.post("/members", status_code=201)
def add_member(body: MemberCreate, access: TeamAccess, idempotency: Idempotent) -> MemberCreated:
    """A token for the caller's own team in this competition. It never has the admin's powers."""
    with access.write() as scope:
        member = idempotency.once(scope, MemberRead, lambda: members.add(scope, body.name))
        return members.with_token(scope, member)


@router.get("/members")
def list_members(access: TeamAccess, paging: PageWanted) -> Page[MemberRead]:
    with access.read() as scope:
        return page_of_list(members.of_team(scope), paging)


@router.delete("/members/{member_id}", status_code=204)
def remove_member(member_id: PathId, access: TeamAccess) -> None:
    """Their token stops working at once. Their files stay."""
    with access.write() as scope:
        members.remove(scope, member_id)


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


@router.post(
    "/roster", openapi_extra=file_body(), response_class=Response, responses=downloads("text/csv")
)
async def add_roster(
    request: Request,
    access: AdminAccess,
    options: Options,
    idempotency: Idempotent,
    new_tokens: Annotated[bool, Query(description="Also for those who exist already.")] = False,
) -> Response:
    """Admin only. A table with a column `team`, `member` or both gives their tokens as CSV."""

    def enrol(upload: Upload) -> bytes:
        rows = read_roster(upload.source(score_limits(access.backend.settings)))
        with access.write() as scope:
            holders = idempotency.once(scope, roster.Holders, lambda: roster.enrol(scope, rows))
            return roster.tokens_csv(scope, holders, for_all=new_tokens)

    async with receive_file(request, access, options, SMALL_FILE_BYTES) as upload:
        content = await run_in_threadpool(enrol, upload)
    return Response(content, media_type="text/csv", headers=attachment("tokens.csv"))


@router.patch("/teams/{team_id}")
def change_team(
    team_id: PathId, body: TeamChange, access: AdminAccess, confirm: Confirm = False
) -> TeamRead:
    """Admin only. Private scores stay hidden from all until the last team's deadline."""
    with access.write() as scope:
        return teams.change(scope, team_id, body, confirmed=confirm)


@router.delete("/teams/{team_id}", status_code=204)
def remove_team(team_id: PathId, access: AdminAccess, confirm: Confirm = False) -> None:
    """Admin only. Its submissions go with it, so if it has any this needs `confirm`."""
    with access.write() as scope:
        teams.remove(scope, team_id, confirmed=confirm)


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
