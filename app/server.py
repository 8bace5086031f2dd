"""The API process."""

import gc
import socket
import warnings
from importlib.metadata import version

import uvicorn
from fastapi import FastAPI
from fastapi_offline import FastAPIOffline
from prometheus_client import CollectorRegistry, ProcessCollector

from app.api import problems
from app.api.connections import WatchedConnection, allow_many_connections
from app.api.observing import Observer
from app.api.proxies import ForwardedScheme
from app.core import tokens
from app.core.backend import Backend
from app.jobs.waiting import JobWatcher
from app.operations import routes as operations
from app.routes import ROUTERS

_DESCRIPTION = """
Keeps a team's leaderboard probes and scores, blends them into submissions, trains models, and
scores files for those who host a competition. Every `/v1` route needs a bearer token: press
**Authorize**.
"""


def create_app(backend: Backend) -> FastAPI:
    # The library still passes FastAPI some options by their former names.
    warnings.filterwarnings(
        "ignore", "The `\\w+` parameter is deprecated", module="fastapi_offline"
    )
    app: FastAPI = FastAPIOffline(
        title="Leadline",
        version=version("leadline"),
        description=_DESCRIPTION,
        redoc_url=None,
        # Swagger UI would otherwise send the API's address to an outside validator.
        swagger_ui_parameters={"validatorUrl": None},
        generate_unique_id_function=lambda route: route.name,
        telemetry={"tracing": False, "metrics": False, "logs": False},
    )
    app.state.backend = backend
    app.state.admin_digest = tokens.admin_digest(backend.settings)
    app.state.watcher = JobWatcher(backend)
    app.state.metrics = CollectorRegistry()
    ProcessCollector(registry=app.state.metrics)
    problems.install(app)
    app.add_middleware(Observer, registry=app.state.metrics)
    app.add_middleware(ForwardedScheme)
    for router in (*ROUTERS, operations.router):
        app.include_router(router)
    return app


def run_app(app: FastAPI, listener: socket.socket) -> None:
    app.openapi()  # Builds every route now rather than in its first request.
    gc.freeze()  # Full collections would go through all that the imports made, again and again.
    allow_many_connections()
    WatchedConnection.stall_seconds = app.state.backend.settings.stall_seconds
    config = uvicorn.Config(
        app,
        http=WatchedConnection,
        log_config=None,
        access_log=False,
        proxy_headers=False,
        timeout_keep_alive=75,
        timeout_graceful_shutdown=5,
    )
    uvicorn.Server(config).run([listener])
