"""Around each request: its id, the answer to an error, its line in the log and its metrics."""

import logging
import re
import secrets
import time
from http import HTTPMethod
from urllib.parse import quote

from prometheus_client import CollectorRegistry, Counter, Histogram
from starlette.datastructures import Headers, MutableHeaders
from starlette.requests import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app import logs
from app.api.problems import answer

logger = logging.getLogger(__name__)

_SOUND_ID = re.compile(r"[\w.-]{1,64}", re.ASCII)
_BUCKETS = (0.005, 0.02, 0.1, 0.3, 1, 5, 30, 300)


class Observer:
    def __init__(self, app: ASGIApp, registry: CollectorRegistry) -> None:
        self._app = app
        self._count = Counter(
            "leadline_requests", "Requests answered", ["route", "status"], registry=registry
        )
        self._seconds = Histogram(
            "leadline_request_seconds",
            "Time to the end of the answer",
            ["route"],
            buckets=_BUCKETS,
            registry=registry,
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        request_id = Headers(scope=scope).get("x-request-id", "")
        if not _SOUND_ID.fullmatch(request_id):
            request_id = secrets.token_hex(8)
        started, status = time.perf_counter(), 0

        async def send_with_id(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                MutableHeaders(scope=message)["X-Request-ID"] = request_id
            await send(message)

        with logs.about(request_id=request_id):
            try:
                await self._app(scope, receive, send_with_id)
            except Exception as error:
                if status:
                    raise  # Only a cut connection can tell the client now.
                await answer(Request(scope), error)(scope, receive, send_with_id)
            finally:
                self._record(scope, status, time.perf_counter() - started)
        return None

    def _record(self, scope: Scope, status: int, seconds: float) -> None:
        route = getattr(scope.get("route"), "name", "other")
        self._count.labels(route, status).inc()
        self._seconds.labels(route).observe(seconds)
        if scope["method"] != HTTPMethod.GET or status >= 400:
            # Never the query, which may hold a sign-in code.
            facts = {"method": scope["method"], "path": quote(scope["path"]), "status": status}
            logger.info("%s %s %s", *facts.values(), extra=facts | {"seconds": round(seconds, 4)})
