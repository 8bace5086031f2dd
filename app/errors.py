"""Errors that a user can act on. The API maps each class to a status."""

import errno
import sqlite3
from collections.abc import Sequence
from dataclasses import dataclass

MAX_FAULTS = 50
"""A check stops looking once it has found so many."""
_SHOWN_ITEMS = 5
_SHOWN_CHARACTERS = 60
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT)
_POSTGRES_DISK_FULL = "53100"


@dataclass(frozen=True)
class Fault:
    """One thing wrong with an input. Lines count from 1, as in an editor."""

    message: str
    line: int | None = None
    column: str | None = None

    def __str__(self) -> str:
        place = [f"line {self.line}"] if self.line else []
        if self.column:
            place.append(f"column {quote(self.column)}")
        where = ", ".join(place)
        return f"{where[0].upper()}{where[1:]}: {self.message}" if where else self.message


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


def quote(value: object) -> str:
    """A user's value, short enough for a message."""
    text = str(value)
    return repr(text if len(text) <= _SHOWN_CHARACTERS else f"{text[:_SHOWN_CHARACTERS]}…")


def quote_some(values: Sequence[object], total: int | None = None) -> str:
    """Name the first few values and count the rest."""
    shown = values[:_SHOWN_ITEMS]
    rest = (len(values) if total is None else total) - len(shown)
    return ", ".join(map(quote, shown)) + (f" and {rest:,} more" if rest else "")


def significant(number: float, digits: int) -> str:
    """Round a number for a message, and write it out in full unless it is extreme."""
    return f"{float(f'{number:.{digits}g}'):,.12g}"
