from typing import get_args

from fastapi import Request, Response

from app.api.dependencies import AdminAccess, TeamAccess
from app.competitions.catalog import load_catalog
from app.core.paging import Paging
from app.datasets import service as tables
from app.db.models import DecimalsFrom
from app.jobs import service as jobs
from app.ledger import submissions
from app.overview import service as overview
from app.probing import blends, share_windows
from app.tables.stored import TableName
from app.web.charts import probing, training
from app.web.rendering import page_router, render_in

router = page_router()

_LATEST = Paging(5)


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
            may_upload=tables.may_upload(scope),
            names=get_args(TableName),
            tables={name: tables.view(scope, row) for name, row in stored.items()},
            shares=training.class_shares(share_windows.periods(load_catalog(scope), None)),
        )


@router.get("/task")
def task_page(request: Request, access: TeamAccess) -> Response:
    with access.read() as scope:
        catalog = load_catalog(scope)
        form = catalog.format
        predicted = (name for each in form.task_types for name in each.columns)
        return render_in(
            request,
            scope,
            "task",
            header=form.header or (*form.id_columns, *predicted),
            higher_is_better=catalog.roles.metric.higher_is_better,
        )


@router.get("/settings")
def settings_page(request: Request, access: AdminAccess) -> Response:
    with access.read() as scope:
        is_given = scope.competition.decimals_from == DecimalsFrom.RULES
        return render_in(
            request, scope, "settings", learns_decimals=not (is_given or scope.competition.hosted)
        )
