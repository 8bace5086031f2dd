"""Tables for people, JSON for scripts, and errors as plain lines."""

from __future__ import annotations

import json
import re
import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from leadline.errors import ApiError, UnreachableError
from leadline.wording import Fault

REFUSED, UNREACHABLE = 1, 3
_BOARD_CHARACTERS = 13
"""A number this short is as a board showed it, and keeps all its digits."""


def plain(value: object) -> str:
    """A teammate's text must not steer the terminal."""
    if value is None:
        return ""
    text = json.dumps(value, ensure_ascii=False) if isinstance(value, dict | list) else str(value)
    if isinstance(value, float) and len(text) > _BOARD_CHARACTERS:
        text = f"{value:.6g}"
    return "".join(each if each.isprintable() else " " for each in text)


def say(*parts: object) -> None:
    """Standard error takes the remarks, so that standard output can go into a pipe."""
    print(*map(plain, parts), file=sys.stderr)


def warn(warnings: Iterable[str]) -> None:
    for warning in warnings:
        say("Warning:", warning)


def print_json(value: object) -> None:
    print(json.dumps(value, indent=2, default=str))


def print_rows(
    rows: Iterable[Mapping[str, Any]], columns: Sequence[str], *, as_json: bool, empty: str
) -> None:
    listed = list(rows)
    if as_json:
        print_json(listed)
    elif not listed:
        say(empty)
    else:
        used = [name for name in columns if any(row[name] is not None for row in listed)]
        cells = [[plain(row[name]) for name in used] for row in listed]
        _print_table([[name.replace("_", " ").upper() for name in used], *cells])


def print_facts(facts: Mapping[str, object]) -> None:
    _print_table([[name, plain(value)] for name, value in facts.items() if value is not None])


def _print_table(lines: list[list[str]]) -> None:
    """Rich's tables take seconds over thousands of rows, and wrap what a user would copy."""
    from rich.cells import cell_len

    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        padded = (
            cell + " " * (width - cell_len(cell)) for cell, width in zip(line, widths, strict=True)
        )
        print("  ".join(padded).rstrip())


def explain(error: Exception) -> int:
    """Print an error, and give the exit code for it."""
    detail, faults = str(error), error.faults if isinstance(error, ApiError) else []
    if len(faults) > 1:
        detail = str(Fault(**faults[0]))
    say("leadline:", re.sub(r"`\?(\w+)=true`", r"--\1", detail))
    for fault in faults[1:]:
        say(" " * 9, Fault(**fault))
    return UNREACHABLE if isinstance(error, UnreachableError) else REFUSED
