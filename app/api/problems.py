"""Every error as an RFC 9457 problem document."""

import logging
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from sqlalchemy.exc import DBAPIError, IntegrityError
from sqlalchemy.exc import TimeoutError as PoolTimeoutError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from app import errors
from app.core.schemas import FaultRead, ProblemDetails
from app.db.engine import is_outage
from app.errors import (
    MAX_FAULTS,
    Fault,
    LeadlineError,
    NotFoundError,
    OverQuotaError,
    is_disk_full,
    quote,
    refuse,
)

logger = logging.getLogger(__name__)

MEDIA_TYPE = "application/problem+json"

STATUSES: dict[type[LeadlineError], HTTPStatus] = {
    errors.UnauthorizedError: HTTPStatus.UNAUTHORIZED,
    errors.ForbiddenError: HTTPStatus.FORBIDDEN,
    errors.NotFoundError: HTTPStatus.NOT_FOUND,
    errors.StalledError: HTTPStatus.REQUEST_TIMEOUT,
    errors.ConflictError: HTTPStatus.CONFLICT,
    errors.TooLargeError: HTTPStatus.REQUEST_ENTITY_TOO_LARGE,
    errors.InvalidInputError: HTTPStatus.UNPROCESSABLE_ENTITY,
    errors.OverQuotaError: HTTPStatus.TOO_MANY_REQUESTS,
    errors.UnavailableError: HTTPStatus.SERVICE_UNAVAILABLE,
}


@dataclass(frozen=True)
class Refusal:
    status: int
    detail: str
    faults: Sequence[Fault] = ()
    headers: Mapping[str, str] | None = None

    def response(self) -> Response:
        problem = ProblemDetails(
            title=HTTPStatus(self.status).phrase,
            status=self.status,
            detail=self.detail,
            errors=list(map(FaultRead.model_validate, self.faults)),
        )
        return Response(problem.model_dump_json(), self.status, self.headers, MEDIA_TYPE)


_TRY_AGAIN = Refusal(503, "The database does not answer. Try again.", (), {"Retry-After": "1"})


def from_validation(found: Sequence[Any]) -> LeadlineError:
    """Pydantic's errors, each named by its field."""
    faults = []
    for error in found[:MAX_FAULTS]:
        place, *path = error["loc"]
        if place == "path":
            return NotFoundError(f"There is nothing at {quote(error['input'])}: {error['msg']}.")
        message = error["msg"].removeprefix("Value error, ")
        if error["type"] == "json_invalid":
            path, message = [], f"This is not valid JSON ({error['ctx']['error']})"
        if error["type"] == "union_tag_invalid":
            facts = error["ctx"]
            path.append(facts["discriminator"].strip("'"))
            message = f"{quote(facts['tag'])} is not one of {facts['expected_tags']}"
        field = ".".join(map(str, path)).encode(errors="replace").decode()
        faults.append(Fault(f"`{field}`: {message}." if field else f"The {place}: {message}."))
    return refuse(*faults)


def refusal_for(error: Exception) -> Refusal:
    match error:
        case RequestValidationError():
            return refusal_for(from_validation(error.errors()))
        case LeadlineError():
            headers = {}
            if isinstance(error, OverQuotaError):
                headers["Retry-After"] = str(max(math.ceil(error.retry_after), 1))
            if isinstance(error, errors.UnauthorizedError):
                headers["WWW-Authenticate"] = "Bearer"
            if isinstance(error, errors.StalledError):
                headers["Connection"] = "close"
            return Refusal(STATUSES[type(error)], str(error), error.faults, headers)
        case HTTPException(status_code=404):
            return Refusal(404, "There is no such route. They are listed at /docs.")
        case HTTPException(status_code=400):
            return Refusal(422, f"The request's body cannot be read ({error.detail}).")
        case HTTPException():
            return Refusal(error.status_code, error.detail, headers=error.headers)
        case ClientDisconnect():
            return Refusal(400, "The upload was cut off, and nothing was stored.")
        case IntegrityError():
            return Refusal(409, "Another request changed the same thing. Send this one again.")
        case _ if is_disk_full(error):
            logger.error("The disk is full")
            return Refusal(507, "The service's disk is full, and nothing was stored.")
        case DBAPIError() if is_outage(error):
            logger.error("The database does not answer: %s", error.orig)
            return _TRY_AGAIN
        case PoolTimeoutError():
            logger.error("Every connection to the database is in use")
            return _TRY_AGAIN
    logger.error("A request failed", exc_info=error)
    return Refusal(500, "Leadline hit an internal error. The service's log has more.")


def answer(request: Request, error: Exception) -> Response:
    """Give a problem document, unless the dashboard has a page for this request."""
    refusal, as_page = refusal_for(error), getattr(request.app.state, "error_page", None)
    return (as_page and as_page(request, refusal)) or refusal.response()


async def _respond(request: Request, error: Exception) -> Response:
    return answer(request, error)


def install(app: FastAPI) -> None:
    """FastAPI would answer these in its own way. The observer catches all others."""
    for kind in (RequestValidationError, HTTPException):
        app.add_exception_handler(kind, _respond)
