from fastapi import Request, Response

from app.api.dependencies import Identified, TheBackend
from app.competitions import service as competitions
from app.core.paging import Paging
from app.errors import NotFoundError
from app.teams import service as teams
from app.web.rendering import ROWS_PER_PAGE, page_router, render

router = page_router("")


@router.get("/")
def home_page(
    request: Request, backend: TheBackend, caller: Identified, cursor: str = ""
) -> Response:
    with backend.db.read() as session:
        page = competitions.list_visible(backend, session, caller, Paging(ROWS_PER_PAGE, cursor))
        team = teams.caller(session, caller.team_id)
        return render(
            request,
            "home",
            team=team,
            identity=caller,
            page=page,
            metrics=competitions.list_metrics(),
        )


@router.get("/c/{_rest:path}")
def missing_page(_rest: str) -> Response:
    raise NotFoundError("There is no such page.")
