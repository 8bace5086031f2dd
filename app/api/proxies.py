"""Knowing that a request came by HTTPS, when a proxy has taken the TLS off."""

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send


class ForwardedScheme:
    """It needs no list of trusted proxies, as a client that lies only gets stricter answers."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http":
            # Each proxy may add what it saw, and the first saw the client.
            first = Headers(scope=scope).get("x-forwarded-proto", "").partition(",")[0]
            if first.strip().lower() == "https":
                scope["scheme"] = "https"
        await self._app(scope, receive, send)
