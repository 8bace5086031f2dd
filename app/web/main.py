"""Puts the dashboard on the API's application."""

from pathlib import Path

from fastapi import Depends, FastAPI
from fastapi.staticfiles import StaticFiles

from app.routes import ROUTERS
from app.web import plotly, sign_in
from app.web.cookies import use_cookie
from app.web.pages import PAGE_ROUTERS
from app.web.rendering import API_PREFIX, STATIC, error_page


def add_dashboard(app: FastAPI) -> None:
    """Pages only read. Their forms go to the API's own routes, which here take the cookie."""
    app.state.error_page = error_page
    by_cookie = [Depends(use_cookie)]
    for router in ROUTERS:
        app.include_router(
            router, prefix=API_PREFIX, dependencies=by_cookie, include_in_schema=False
        )
    for router in PAGE_ROUTERS:
        app.include_router(router, dependencies=by_cookie)
    app.include_router(sign_in.router)
    app.add_api_route(plotly.URL, plotly.script, include_in_schema=False)
    app.mount(STATIC, StaticFiles(directory=Path(__file__).with_name("static")))
