"""Conventions that every `/v1` route follows."""

import asyncio
import hashlib
import time
from collections.abc import AsyncIterator, Callable, Coroutine, Iterator
from typing import Any

from fastapi import APIRouter, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.dependencies.models import Dependant
from fastapi.routing import APIRoute

from app.api.problems import MEDIA_TYPE
from app.core import housekeeping
from app.core.backend import Backend
from app.errors import InvalidInputError, StalledError, TooLargeError, is_disk_full, quote_some

COMPETITION = "/v1/competitions/{slug}"
MAX_JSON_BYTES = 4 << 20
_SLOWEST_BYTES_PER_SECOND = 500

Handler = Callable[[Request], Coroutine[Any, Any, Response]]


async def limited_body(request: Request, limit: int) -> AsyncIterator[bytes]:
    """The body's chunks. A size that the client declares is refused before anything is read."""
    too_large = TooLargeError(f"The body is larger than {limit:,} bytes, the limit for this route.")
    if int(request.headers.get("content-length", 0)) > limit:
        raise too_large
    size = 0
    async for chunk in _unless_stalled(request):
        size += len(chunk)
        if size > limit:
            raise too_large
        yield chunk


async def _unless_stalled(request: Request) -> AsyncIterator[bytes]:
    """Waiting uses up the patience and bytes restore it, so a trickle counts as a stall too."""
    patience = most = request.app.state.backend.settings.stall_seconds
    chunks = request.stream()
    while True:
        started = time.monotonic()
        try:
            async with asyncio.timeout(patience):
                chunk = await anext(chunks, None)
        except TimeoutError as error:
            raise StalledError(
                f"The upload stalled for {most:g} seconds, and nothing was stored. Send it again."
            ) from error
        if chunk is None:
            return
        waited = time.monotonic() - started
        patience = min(patience - waited + len(chunk) / _SLOWEST_BYTES_PER_SECOND, most)
        yield chunk


def _query_names(dependant: Dependant) -> Iterator[str]:
    yield from (parameter.alias for parameter in dependant.query_params)
    for dependency in dependant.dependencies:
        yield from _query_names(dependency)


class _Route(APIRoute):
    def get_route_handler(self) -> Handler:
        handle, known = super().get_route_handler(), {"wait", *_query_names(self.dependant)}

        async def handler(request: Request) -> Response:
            # A mistyped `submit=false` must not spend a submission.
            if request.method != "GET" and (unknown := sorted(request.query_params.keys() - known)):
                raise InvalidInputError(f"This route has no option {quote_some(unknown)}.")
            if request.method == "DELETE":
                return await _even_on_a_full_disk(handle, request)
            return await handle(await _as_json(request) if self.body_field else request)

        return handler


async def _even_on_a_full_disk(handle: Handler, request: Request) -> Response:
    """Deleting is how users make room, but the database needs a little room to record it."""
    backend: Backend = request.app.state.backend
    try:
        response = await handle(request)
    except Exception as error:
        if not is_disk_full(error):
            raise
        backend.reserve.release()
        response = await handle(request)
    await run_in_threadpool(housekeeping.make_room, backend)
    return response


async def buffered(request: Request, limit: int) -> tuple[Request, bytes]:
    """The whole body, and a request that can be read again."""
    body = b"".join([chunk async for chunk in limited_body(request, limit)])
    request.state.body_digest = hashlib.sha256(body).hexdigest()
    return _with_body(request, body), body


def _with_body(request: Request, body: bytes) -> Request:
    async def receive() -> dict[str, object]:
        return {"type": "http.request", "body": body}

    return Request(request.scope, receive)


async def _as_json(request: Request) -> Request:
    """The body is JSON whatever its label says, since `curl -d` labels it as a form."""
    _, body = await buffered(request, MAX_JSON_BYTES)
    headers = [pair for pair in request.scope["headers"] if pair[0] != b"content-type"]
    request.scope["headers"] = [*headers, (b"content-type", b"application/json")]
    return _with_body(request, body or b"{}")


def new_router(tag: str, prefix: str = COMPETITION) -> APIRouter:
    problem = {
        "description": "A problem document that names the cause",
        "content": {MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/ProblemDetails"}}},
    }
    return APIRouter(prefix=prefix, tags=[tag], route_class=_Route, responses={"4XX": problem})


def downloads(media_type: str) -> dict[int | str, dict[str, Any]]:
    return {200: {"content": {media_type: {"schema": {"type": "string", "format": "binary"}}}}}


def attachment(name: str) -> dict[str, str]:
    return {
        "Content-Disposition": f'attachment; filename="{name}"',
        "X-Content-Type-Options": "nosniff",
    }
