"""Requests: the token, retries, paging, and files in both directions."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack
from datetime import date
from pathlib import Path
from typing import Any, TypeVar
from uuid import uuid4

import httpx
from typing_extensions import Self

from leadline.errors import ApiError, LeadlineError, UnreachableError
from leadline.files import Place, Table, blocks, readable, write_whole

_LOOPBACK = ("127.0.0.1", "localhost", "::1")
_PASSING_STATUSES = (502, 503, 504)
_FIRST_PAUSE_SECONDS = 0.1
_LONGEST_PAUSE_SECONDS = 5
_PAGE = 1000
_NO_NAME = "/"
"""A multipart field is a file only if it has a name, and this one has no last part."""

Answer = TypeVar("Answer")


def _local_admin_token() -> str | None:
    saved = Path(os.environ.get("LEADLINE_DATA_DIR") or "leadline-data", "admin-token")
    return os.environ.get("LEADLINE_ADMIN_TOKEN") or (saved.read_text() if saved.exists() else None)


def plain(value: Any) -> Any:
    """Convert for JSON: dates to text, and NumPy's numbers and arrays to Python's."""
    if isinstance(value, Mapping):
        return {str(key): plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple | set | range):
        return list(map(plain, value))
    if isinstance(value, date):
        return value.isoformat()
    return value.tolist() if hasattr(value, "tolist") else value


def _refusal(response: httpx.Response) -> ApiError:
    response.read()
    if response.headers.get("content-type") != "application/problem+json":
        detail = f"{response.url.netloc.decode()} answered {response.status_code}. Is it Leadline?"
        return ApiError(response.status_code, detail)
    problem, wait = response.json(), response.headers.get("retry-after")
    return ApiError(
        response.status_code, problem["detail"], problem["errors"], float(wait) if wait else None
    )


def _whole(response: httpx.Response) -> httpx.Response:
    response.read()
    return response


class Connection:
    def __init__(self, url: str | None, token: str | None, patience: float) -> None:
        self.url = url or os.environ.get("LEADLINE_URL") or "http://127.0.0.1:8000"
        try:
            address = httpx.URL(self.url)
        except httpx.InvalidURL as error:
            raise LeadlineError(f"{self.url!r} is not a URL ({error}).") from error
        if address.scheme not in ("http", "https"):
            raise LeadlineError(f"The URL {self.url!r} must start with http:// or https://.")
        is_local = address.host in _LOOPBACK
        # This machine's admin token must not go to another's service.
        token = (
            token or os.environ.get("LEADLINE_TOKEN") or (is_local and _local_admin_token()) or ""
        )
        if not (token := token.strip()) or not (token.isascii() and token.isprintable()):
            raise LeadlineError(
                "There is no usable token. Set LEADLINE_TOKEN, or work in the folder where"
                " `leadline serve` runs."
            )
        self._patience, self._has_answered = patience, False
        self._http = httpx.Client(
            base_url=address,
            headers={"Authorization": f"Bearer {token}"},
            timeout=httpx.Timeout(3600, connect=10),
            # A proxy must not see the traffic, or the token, of a service on this machine.
            trust_env=not is_local,
            # Loading the certificates takes longer than most requests.
            verify=not is_local or address.scheme == "https",
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._http.close()

    def request(
        self,
        method: str,
        path: str,
        json: object = None,
        *,
        file: Table | None = None,
        beside: Mapping[str, Table] | None = None,
        **query: Any,
    ) -> httpx.Response:
        """Any route, with a JSON body or a file. Further options go into the query.

        `beside` has the other fields of a multipart body.
        """
        files = {} if file is None else {"file": file, **(beside or {})}
        return self._send(method, path, json, files, query, _whole)

    def save(self, path: str, target: Place, **query: Any) -> Path:
        """Download straight to the disk."""

        def write(response: httpx.Response) -> Path:
            return write_whole(Path(target), response.iter_bytes())

        return self._send("GET", path, None, {}, query, write)

    def pages(self, path: str, **query: Any) -> Iterator[Any]:
        """Every item of a list, fetched as it is needed."""
        page: dict[str, Any] = {"next_cursor": ""}
        while page["next_cursor"] is not None:
            cursor = page["next_cursor"] or None
            page = self.request("GET", path, **{"limit": _PAGE, **query, "cursor": cursor}).json()
            yield from page["items"]

    def _send(
        self,
        method: str,
        path: str,
        json: object,
        files: Mapping[str, Table],
        query: Mapping[str, Any],
        read: Callable[[httpx.Response], Answer],
    ) -> Answer:
        given = {name: plain(value) for name, value in query.items() if value is not None}
        url = httpx.URL(path).copy_merge_params(given)
        # Every try carries the same key, so the service does the work at most once.
        headers = {"Idempotency-Key": uuid4().hex} if method == "POST" else {}
        with ExitStack() as stack:
            sources = {name: stack.enter_context(readable(each)) for name, each in files.items()}
            source = sources.pop("file") if len(sources) == 1 else None
            parts = {name: (_NO_NAME, each) for name, each in sources.items()}

            def attempt() -> Answer:
                if source:
                    headers["Content-Length"] = str(source.seek(0, os.SEEK_END))
                    source.seek(0)
                content = blocks(source) if source else None
                with self._http.stream(
                    method,
                    url,
                    json=plain(json),
                    content=content,
                    files=parts or None,
                    headers=headers,
                ) as response:
                    self._has_answered = True
                    if not response.is_success:
                        raise _refusal(response)
                    return read(response)

            return self._patiently(attempt, is_delete=method == "DELETE")

    def _patiently(self, attempt: Callable[[], Answer], *, is_delete: bool) -> Answer:
        """Wait out a restart, but fail at once if the service has never been there."""
        pause, deadline = _FIRST_PAUSE_SECONDS, None
        while True:
            try:
                return attempt()
            except ApiError as error:
                if is_delete and deadline and error.status == httpx.codes.NOT_FOUND:
                    return None  # type: ignore[return-value]  # The lost try deleted it.
                failure: LeadlineError = error
                may_pass = error.status in _PASSING_STATUSES
            except httpx.TransportError as error:
                failure = UnreachableError(
                    f"Leadline does not answer at {self.url} ({error or type(error).__name__})."
                )
                never_connected = isinstance(error, httpx.ConnectError | httpx.ConnectTimeout)
                may_pass = self._has_answered or not never_connected
            deadline = deadline or time.monotonic() + self._patience
            if not may_pass or time.monotonic() + pause > deadline:
                raise failure
            time.sleep(pause)
            pause = min(2 * pause, _LONGEST_PAUSE_SECONDS)
