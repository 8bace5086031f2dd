"""What routes ask for: the caller, the competition, paging and the idempotency key."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial
from typing import Annotated

from fastapi import Depends, Header, Path, Query, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from sqlalchemy.orm import Session

from app.core import tokens
from app.core.backend import Access, Backend, find_competition
from app.core.idempotency import Idempotency
from app.core.identity import Identity
from app.core.paging import Paging
from app.core.schemas import MAX_ID, SLUG_PATTERN
from app.db.base import now
from app.errors import ForbiddenError, UnauthorizedError

_BEARER = HTTPBearer(auto_error=False, description="The admin token, or a team's.")


async def _backend(request: Request) -> Backend:
    backend: Backend = request.app.state.backend
    return backend


TheBackend = Annotated[Backend, Depends(_backend)]


Identify = Callable[[Session], Identity]


async def bearer_token(
    given: Annotated[HTTPAuthorizationCredentials | None, Depends(_BEARER)],
) -> str:
    if given is None:
        raise UnauthorizedError(
            "Send the header `Authorization: Bearer TOKEN`. Unless LEADLINE_ADMIN_TOKEN is set,"
            " the admin's token is in the file `admin-token` in the data folder."
        )
    return given.credentials


async def _identify(
    request: Request, given: Annotated[HTTPAuthorizationCredentials | None, Depends(_BEARER)]
) -> Identify:
    """Identify the caller by the token, unless the router has set another way."""
    other_way: Identify | None = getattr(request.state, "identify", None)
    return other_way or partial(
        tokens.authenticate,
        token=await bearer_token(given),
        admin_digest=request.app.state.admin_digest,
    )


_Identify = Annotated[Identify, Depends(_identify)]


def _caller(backend: TheBackend, identify: _Identify) -> Identity:
    with backend.db.read() as session:
        return identify(session)


@dataclass(frozen=True)
class _Caller:
    request: Request
    identify: Identify
    taken_up_at: datetime = field(default_factory=now)

    def arrived_at(self) -> datetime:
        # A client can park a request behind another on its connection, and call it off later.
        return max(getattr(self.request.state, "last_byte_at", None) or now(), self.taken_up_at)


async def _opener(
    request: Request,
    backend: TheBackend,
    identify: _Identify,
    slug: Annotated[str, Path(pattern=SLUG_PATTERN, examples=["dont-overfit-ii"])],
) -> Callable[[], Access]:
    caller = _Caller(request, identify)

    def open_access() -> Access:
        with backend.db.read() as session:
            identity = identify(session)
            return Access(backend, find_competition(session, identity, slug), identity, caller)

    return open_access


OpenAccess = Annotated[Callable[[], Access], Depends(_opener)]
"""For a route so quick that a second visit to the thread pool would show."""


def _access(open_access: OpenAccess) -> Access:
    return open_access()


Identified = Annotated[Identity, Depends(_caller)]
TeamAccess = Annotated[Access, Depends(_access)]


def require_admin(identity: Identity) -> None:
    if not identity.is_admin:
        raise ForbiddenError("Only the admin can do this.")


async def _admin_access(access: TeamAccess) -> Access:
    require_admin(access.identity)
    return access


AdminAccess = Annotated[Access, Depends(_admin_access)]


async def _paging(
    limit: Annotated[int, Query(ge=1, le=1000)] = 100,
    cursor: Annotated[str | None, Query(max_length=200)] = None,
) -> Paging:
    return Paging(limit, cursor)


async def _idempotency(
    request: Request,
    idempotency_key: Annotated[
        str | None,
        Header(max_length=255, description="A repeat of the request gets the first one's answer."),
    ] = None,
) -> Idempotency:
    def fingerprint() -> str:
        query = sorted(pair for pair in request.query_params.multi_items() if pair[0] != "wait")
        body = getattr(request.state, "body_digest", None)
        return hashlib.sha256(ascii((request.scope["path"], query, body)).encode()).hexdigest()

    return Idempotency(idempotency_key, fingerprint)


PageWanted = Annotated[Paging, Depends(_paging)]
Idempotent = Annotated[Idempotency, Depends(_idempotency)]
Confirm = Annotated[bool, Query(description="Go ahead with what was refused as a likely slip.")]
WithProbabilities = Annotated[
    bool, Query(description="Those behind the labels, where they were kept.")
]
PathId = Annotated[int, Path(ge=1, le=MAX_ID)]
