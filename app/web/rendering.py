"""From a template and its facts to a page, and from an error to a page."""

from functools import cache, partial
from http import HTTPMethod, HTTPStatus
from importlib.metadata import version
from typing import Any

from fastapi import APIRouter, Request, Response
from fastapi.responses import HTMLResponse
from jinja2 import Environment, PackageLoader, StrictUndefined

from app.api.problems import Refusal
from app.competitions import service as competitions
from app.core.backend import Scope
from app.hosting import board
from app.jobs import service as jobs
from app.ledger import quota
from app.teams import service as teams
from app.web import plotly
from app.web.cookies import csrf_token
from app.web.formats import FILTERS
from leadline import kaggle

API_PREFIX = "/ui"
STATIC = f"/static/{version('leadline')}"
"""A new release has new addresses, so no browser mixes its scripts with older ones."""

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
TEMPLATES.globals |= {
    "ui": API_PREFIX,
    "plotly": plotly,
    "version": version("leadline"),
    "static": STATIC,
    "kaggle": kaggle,
}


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
        # A page calls these only if it shows them.
        quota=partial(quota.read, scope),
        teams=partial(teams.names, scope),
        rescored_at=cache(partial(board.rescored_at, scope)),
        **facts,
    )


def error_page(request: Request, refusal: Refusal) -> Response | None:
    """Answer a page's request, or a link that a browser follows, with a page. Scripts get none."""
    path = request.url.path
    is_followed = "text/html" in request.headers.get("accept", "") and not path.startswith("/v1/")
    if request.method != HTTPMethod.GET or not (
        is_followed or path == "/" or path.startswith("/c/")
    ):
        return None
    if refusal.status == HTTPStatus.UNAUTHORIZED:
        status = HTTPStatus.OK if path == "/" else refusal.status
        return render(
            request, "sign_in", status=status, problem="", is_link=path.startswith(API_PREFIX)
        )
    is_unknown = refusal.status == HTTPStatus.NOT_FOUND and "route" not in request.scope
    slug = request.path_params.get("slug")
    return render(
        request,
        "error",
        status=refusal.status,
        heading=HTTPStatus(refusal.status).phrase.capitalize(),
        detail="There is no such page." if is_unknown else refusal.detail,
        slug=slug,
    )


def page_router(prefix: str = "/c/{slug}") -> APIRouter:
    return APIRouter(prefix=prefix, include_in_schema=False)
