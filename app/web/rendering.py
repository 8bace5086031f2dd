"""From a template and its facts to a page, and from an error to a page."""

from collections.abc import Callable, Coroutine
from http import HTTPStatus
from importlib.metadata import version
from typing import Any

from fastapi import APIRouter, Request, Response
from fastapi.responses import HTMLResponse
from fastapi.routing import APIRoute
from jinja2 import Environment, PackageLoader, StrictUndefined

from app.api.problems import refusal_for
from app.competitions import service as competitions
from app.core.backend import Scope
from app.jobs import service as jobs
from app.web import plotly
from app.web.cookies import csrf_token
from app.web.formats import FILTERS

API_PREFIX = "/ui"
ROWS_PER_PAGE = 50

_POLICY = (
    "default-src 'none'; script-src 'self'; connect-src 'self'; img-src 'self' data:;"
    f" style-src 'self' {plotly.EMPTY_STYLE};"
    " form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)
_HEADERS = {
    "Content-Security-Policy": _POLICY,
    "Cache-Control": "no-store",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}

TEMPLATES = Environment(
    loader=PackageLoader("app.web"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
TEMPLATES.filters |= FILTERS
TEMPLATES.globals |= {"ui": API_PREFIX, "plotly": plotly, "version": version("leadline")}


def render(request: Request, template: str, *, status: int = 200, **facts: object) -> HTMLResponse:
    common = {"request": request, "csrf": csrf_token(request), "team": None, "competition": None}
    html = TEMPLATES.get_template(f"{template}.html").render(common | facts)
    return HTMLResponse(html, status, _HEADERS)


def render_in(request: Request, scope: Scope, template: str, **facts: Any) -> HTMLResponse:
    """A page of a competition."""
    slug = scope.competition.slug
    return render(
        request,
        template,
        team=scope.team,
        identity=scope.identity,
        competition=competitions.view(scope),
        may_run_jobs=jobs.may_run_jobs(scope),
        here=f"/c/{slug}",
        api=f"{API_PREFIX}/v1/competitions/{slug}",
        **facts,
    )


class _PageRoute(APIRoute):
    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def handler(request: Request) -> Response:
            try:
                return await handle(request)
            except Exception as error:
                refusal = refusal_for(error)
            if refusal.status == HTTPStatus.UNAUTHORIZED:
                status = HTTPStatus.OK if request.url.path == "/" else refusal.status
                return render(request, "sign_in", status=status, problem="")
            heading = HTTPStatus(refusal.status).phrase.capitalize()
            return render(
                request, "error", status=refusal.status, heading=heading, detail=refusal.detail
            )

        return handler


def page_router(prefix: str = "/c/{slug}") -> APIRouter:
    return APIRouter(prefix=prefix, route_class=_PageRoute, include_in_schema=False)
