from fastapi import Request, Response

from app.api.dependencies import AdminAccess, TeamAccess
from app.core.paging import page_of_list
from app.hosting import results
from app.ledger import submissions
from app.teams import members
from app.teams import service as teams
from app.web.pages.listing import Listed
from app.web.rendering import page_router, render_in

router = page_router()


@router.get("/teams")
def teams_page(request: Request, access: TeamAccess, listing: Listed) -> Response:
    with access.read() as scope:
        page = teams.list_page(scope, listing.paging, listing.search) if scope.is_admin else None
        return render_in(
            request,
            scope,
            "teams",
            members=members.of_team(scope),
            page=page,
            tokens=teams.tokens_by_team(scope, [each.id for each in page.items] if page else []),
        )


@router.get("/results")
def results_page(request: Request, access: AdminAccess, listing: Listed) -> Response:
    with access.read() as scope:
        page = page_of_list(results.of_every_team(scope, listing.search), listing.paging)
        return render_in(
            request,
            scope,
            "results",
            page=page,
            files=submissions.by_id(scope, [key for each in page.items for key in each.finals]),
            identical=results.identical_files(scope),
        )
