"""The session cookie, and the token that shows a request to come from our own pages."""

import hmac
from functools import partial
from http import HTTPMethod
from typing import Any

from fastapi import Request, Response

from app.core.sign_ins import SESSION_LIFE, SignIns
from app.errors import ForbiddenError, UnauthorizedError


def sign_ins(request: Request) -> SignIns:
    return SignIns(request.app.state.admin_digest)


def _name(request: Request) -> str:
    """Browsers share cookies among a host's ports, and a demo must not sign a user out."""
    return f"leadline-{request.url.port or 'session'}"


def _flags(request: Request) -> dict[str, Any]:
    return {"httponly": True, "samesite": "lax", "secure": request.url.scheme == "https"}


def secret_of(request: Request) -> str:
    return request.cookies.get(_name(request), "")


def csrf_token(request: Request) -> str:
    return hmac.new(secret_of(request).encode(), b"csrf", "sha256").hexdigest()


def remember(request: Request, response: Response, secret: str) -> None:
    seconds = int(SESSION_LIFE.total_seconds())
    response.set_cookie(_name(request), secret, max_age=seconds, **_flags(request))


def forget(request: Request, response: Response) -> None:
    response.delete_cookie(_name(request), **_flags(request))


async def use_cookie(request: Request) -> None:
    """Has the request's team found by its cookie, in place of a bearer token."""
    if not (secret := secret_of(request)):
        raise UnauthorizedError("You are not signed in. Load the page again to sign in.")
    given = request.headers.get("x-csrf-token", "").encode()
    if request.method != HTTPMethod.GET and not hmac.compare_digest(
        given, csrf_token(request).encode()
    ):
        raise ForbiddenError("This did not come from the dashboard's page. Load the page again.")
    request.state.identify = partial(sign_ins(request).identify, secret=secret)
