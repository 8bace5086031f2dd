"""Every error as an RFC 9457 problem document."""

import errno
import logging
import math
from collections.abc import Mapping, Sequence
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from sqlalchemy.exc import IntegrityError, OperationalError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from app import errors
from app.errors import Fault, LeadlineError, NotFoundError, OverQuotaError, quote, refuse
from app.schemas.common import FaultRead, Problem

logger = logging.getLogger(__name__)

MEDIA_TYPE = "application/problem+json"

STATUSES: dict[type[LeadlineError], HTTPStatus] = {
    errors.UnauthorizedError: HTTPStatus.UNAUTHORIZED,
    errors.ForbiddenError: HTTPStatus.FORBIDDEN,
    errors.NotFoundError: HTTPStatus.NOT_FOUND,
    errors.ConflictError: HTTPStatus.CONFLICT,
    errors.TooLargeError: HTTPStatus.REQUEST_ENTITY_TOO_LARGE,
    errors.InvalidInputError: HTTPStatus.UNPROCESSABLE_ENTITY,
    errors.OverQuotaError: HTTPStatus.TOO_MANY_REQUESTS,
}
_MAX_FAULTS = 20


def _problem(
    status: int, detail: str, faults: Sequence[Fault] = (), headers: Mapping[str, str] | None = None
) -> Response:
    problem = Problem(
        title=HTTPStatus(status).phrase,
        status=status,
        detail=detail,
        errors=list(map(FaultRead.model_validate, faults)),
    )
    return Response(problem.model_dump_json(), status, headers, MEDIA_TYPE)


def from_validation(found: Sequence[Any]) -> LeadlineError:
    """Pydantic's errors, each named by its field."""
    faults = []
    for error in found[:_MAX_FAULTS]:
        place, *path = error["loc"]
        if place == "path":
            return NotFoundError(f"There is nothing at {quote(error['input'])}: {error['msg']}.")
        message = error["msg"].removeprefix("Value error, ")
        if error["type"] == "json_invalid":
            path, message = [], f"This is not valid JSON ({error['ctx']['error']})"
        field = ".".join(map(str, path)).encode(errors="replace").decode()
        faults.append(Fault(f"`{field}`: {message}." if field else f"The {place}: {message}."))
    return refuse(*faults)


def _respond(request: Request, error: Exception) -> Response:
    match error:
        case RequestValidationError():
            return _respond(request, from_validation(error.errors()))
        case LeadlineError():
            headers = {}
            if isinstance(error, OverQuotaError):
                headers["Retry-After"] = str(max(math.ceil(error.retry_after), 1))
            if isinstance(error, errors.UnauthorizedError):
                headers["WWW-Authenticate"] = "Bearer"
            return _problem(STATUSES[type(error)], str(error), error.faults, headers)
        case HTTPException(status_code=404):
            return _problem(404, "There is no such route. They are listed at /docs.")
        case HTTPException(status_code=400):
            return _problem(422, f"The request's body cannot be read ({error.detail}).")
        case HTTPException():
            return _problem(error.status_code, error.detail, headers=error.headers)
        case ClientDisconnect():
            return _problem(400, "The upload was cut off, and nothing was stored.")
        case IntegrityError():
            return _problem(409, "Another request changed the same thing. Send this one again.")
        case OperationalError():
            logger.error("The database does not answer: %s", error.orig)
            return _problem(
                503, "The database does not answer. Try again.", (), {"Retry-After": "1"}
            )
        case OSError(errno=errno.ENOSPC):
            return _problem(507, "The service's disk is full, and nothing was stored.")
    return _problem(500, "Leadline hit an internal error. The service's log has more.")


def install(app: FastAPI) -> None:
    for kind in (
        RequestValidationError,
        LeadlineError,
        HTTPException,
        ClientDisconnect,
        IntegrityError,
        OperationalError,
        Exception,
    ):
        app.add_exception_handler(kind, _respond)
