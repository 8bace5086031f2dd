"""The server's connections: when a request arrived, and hanging up on clients that stall."""

import asyncio
import resource
from contextlib import suppress
from typing import ClassVar

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from app.db.base import now

_WANTED_DESCRIPTORS = 65_536


class WatchedConnection(HttpToolsProtocol):
    """Uvicorn by itself waits for ever for a request's headers, and for an answer to be read."""

    stall_seconds: ClassVar[float]

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._last_seen: object = None
        self._watch()

    def connection_lost(self, exc: Exception | None) -> None:
        self._watchdog.cancel()
        super().connection_lost(exc)

    def on_message_complete(self) -> None:
        # A busy service may get round to reading the body much later.
        self.scope["state"]["last_byte_at"] = now()
        super().on_message_complete()

    def resume_writing(self) -> None:
        self._last_seen = None
        super().resume_writing()

    def _watch(self) -> None:
        """Hang up if it was the client's turn at the last look, and nothing has moved since."""
        unsent = self.transport.get_write_buffer_size()
        is_between_requests = self.cycle is None or self.cycle.response_complete
        awaits_request = is_between_requests and self.timeout_keep_alive_task is None
        seen = (self.cycle, unsent) if unsent or awaits_request else None
        if seen is not None and seen == self._last_seen:
            self.transport.abort()
        self._last_seen = seen
        self._watchdog = self.loop.call_later(self.stall_seconds, self._watch)


def allow_many_connections() -> None:
    """Raise this process's limit on open files, which is often only 1,024."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    most = _WANTED_DESCRIPTORS if hard == resource.RLIM_INFINITY else min(_WANTED_DESCRIPTORS, hard)
    with suppress(ValueError, OSError):  # macOS has a lower ceiling than it reports.
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, most), hard))
