"""Errors that a user can act on. The API maps each class to a status."""

import errno
import sqlite3
from collections.abc import Sequence

from leadline.wording import Fault as Fault
from leadline.wording import quote as quote
from leadline.wording import quote_some as quote_some
from leadline.wording import significant as significant

MAX_FAULTS = 50
"""A check stops looking once it has found so many."""
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT)
_POSTGRES_DISK_FULL = "53100"


class LeadlineError(Exception):
    """The message names the cause and the fix."""

    faults: Sequence[Fault] = ()


class InvalidInputError(LeadlineError):
    pass


class UnauthorizedError(LeadlineError):
    pass


class ForbiddenError(LeadlineError):
    pass


class NotFoundError(LeadlineError):
    pass


class ConflictError(LeadlineError):
    pass


class TooLargeError(LeadlineError):
    pass


class StalledError(LeadlineError):
    """The client stopped sending its request."""


class UnavailableError(LeadlineError):
    """Something that the service depends on does not answer. Trying again may help."""


class OverQuotaError(LeadlineError):
    def __init__(self, message: str, *, retry_after: float) -> None:
        super().__init__(message)
        self.retry_after = retry_after


def ask_to_confirm(consequence: str) -> ConflictError:
    """An error for a request that is more often a slip than meant."""
    return ConflictError(f"{consequence} To go ahead, pass `?confirm=true`.")


def is_disk_full(error: BaseException) -> bool:
    cause = getattr(error, "orig", error)
    return (
        getattr(cause, "errno", None) in _NO_ROOM
        or getattr(cause, "sqlite_errorcode", None) == sqlite3.SQLITE_FULL
        or getattr(cause, "sqlstate", None) == _POSTGRES_DISK_FULL
        # Polars sets no `errno`, but ends its message with the number.
        or str(cause).endswith(tuple(f"(os error {number})" for number in _NO_ROOM))
    )


def refuse(*faults: Fault) -> InvalidInputError:
    """An error that leads with the first fault and lists them all."""
    more = f" See `errors` for {len(faults) - 1} more." if len(faults) > 1 else ""
    error = InvalidInputError(f"{faults[0]}{more}")
    error.faults = faults
    return error
