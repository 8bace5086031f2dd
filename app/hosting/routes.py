from fastapi import Response

from app.api.dependencies import AdminAccess, PageWanted, TeamAccess
from app.api.routing import attachment, downloads, new_router
from app.core.paging import page_of_list
from app.core.schemas import Page, Search
from app.hosting import results, standings
from app.hosting.schemas import (
    Board,
    FinalsChoice,
    FinalsRead,
    IdenticalFiles,
    Standing,
    TeamResult,
)

router = new_router("Boards")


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


@router.get("/results")
def list_results(access: AdminAccess, paging: PageWanted) -> Page[TeamResult]:
    """Admin only. Each team's ranks and finals, also if it never entered."""
    with access.read() as scope:
        return page_of_list(results.of_every_team(scope), paging)


@router.get("/results.csv", response_class=Response, responses=downloads("text/csv"))
def export_results(access: AdminAccess, search: Search = "") -> Response:
    """Admin only. The same, safe to open in a spreadsheet."""
    with access.read() as scope:
        content = results.export(scope, search)
    return Response(content, media_type="text/csv", headers=attachment("results.csv"))


@router.get("/identical-files")
def list_identical_files(access: AdminAccess, paging: PageWanted) -> Page[IdenticalFiles]:
    """Admin only. Uploads with the same predictions that came from different teams."""
    with access.read() as scope:
        return page_of_list(results.identical_files(scope), paging)
