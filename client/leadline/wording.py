"""Values as messages show them. The service's messages use these too."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

_SHOWN_ITEMS = 5
_SHOWN_CHARACTERS = 60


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
