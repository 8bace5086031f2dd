from typing import get_args

from fastapi import Request, Response

from app.api.dependencies import AdminAccess, TeamAccess
from app.competitions import service as competitions
from app.competitions.catalog import load_catalog
from app.core.paging import Paging, page_of_list
from app.datasets import service as tables
from app.hosting import standings
from app.hosting.schemas import Board
from app.jobs import service as jobs
from app.ledger import submissions
from app.overview import service as overview
from app.probing import blends, share_windows
from app.tables.stored import TableName
from app.teams import service as teams
from app.web.charts import probing, training
from app.web.rendering import ROWS_PER_PAGE, page_router, render_in

router = page_router()

_LATEST = Paging(5)
_BOARD_ROWS = 200


@router.get("")
def overview_page(request: Request, access: TeamAccess) -> Response:
    with access.read() as scope:
        own = submissions.Filters(team=scope.team.id, sort="-id")
        return render_in(
            request,
            scope,
            "overview",
            overview=overview.read(scope),
            latest=submissions.list_page(scope, own, _LATEST).items,
            open_jobs=jobs.list_page(scope, _LATEST, ended=False).items,
            forecasts=probing.forecasts(blends.own_forecasts(scope)),
        )


@router.get("/data")
def data_page(request: Request, access: TeamAccess) -> Response:
    with access.read() as scope:
        stored = tables.visible_rows(scope)
        return render_in(
            request,
            scope,
            "data",
            names=get_args(TableName),
            tables={name: tables.view(scope, row) for name, row in stored.items()},
            shares=training.class_shares(share_windows.periods(load_catalog(scope), None)),
        )


@router.get("/leaderboard")
def leaderboard_page(
    request: Request, access: TeamAccess, board: Board | None = None, cursor: str = ""
) -> Response:
    with access.read() as scope:
        board = board or ("private" if competitions.is_closed(scope) else "public")
        page = page_of_list(standings.leaderboard(scope, board), Paging(_BOARD_ROWS, cursor))
        sees_private = competitions.sees_private(scope)
        return render_in(
            request, scope, "leaderboard", board=board, page=page, sees_private=sees_private
        )


@router.get("/settings")
def settings_page(request: Request, access: AdminAccess, cursor: str = "") -> Response:
    with access.read() as scope:
        page = teams.list_page(scope, Paging(ROWS_PER_PAGE, cursor))
        tokens = {
            team.id: teams.list_tokens(scope, team.id, Paging(ROWS_PER_PAGE)).items
            for team in page.items
        }
        return render_in(request, scope, "settings", page=page, tokens=tokens)
