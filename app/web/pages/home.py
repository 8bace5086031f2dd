from fastapi import Request, Response

from app.api.dependencies import Identified, TheBackend
from app.competitions import service as competitions
from app.teams import service as teams
from app.web.pages.listing import Listed
from app.web.rendering import page_router, render

router = page_router("")


@router.get("/")
def home_page(
    request: Request, backend: TheBackend, caller: Identified, listing: Listed
) -> Response:
    with backend.db.read() as session:
        page = competitions.list_visible(backend, session, caller, listing.paging)
        team = teams.caller(session, caller.team_id)
        return render(
            request,
            "home",
            team=team,
            identity=caller,
            page=page,
            metrics=competitions.list_metrics(),
        )
