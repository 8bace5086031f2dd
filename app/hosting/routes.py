from app.api.dependencies import PageWanted, TeamAccess
from app.api.routing import new_router
from app.core.paging import page_of_list
from app.core.schemas import Page
from app.hosting import standings
from app.hosting.schemas import (
    Board,
    FinalsChoice,
    FinalsRead,
    Standing,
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
