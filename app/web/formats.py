"""How values look on a page."""

import json
from collections.abc import Callable
from datetime import datetime
from typing import Any

from markupsafe import Markup

from app.methods.scoring.registry import METRICS

_NOTHING = "—"
_NAMES = {name: metric.title for name, metric in METRICS.items()} | {"cv_score": "Validation score"}


def score(value: float | None, decimals: int | None = None) -> str:
    if value is None:
        return _NOTHING
    return f"{value:#.5g}".rstrip(".") if decimals is None else f"{value:.{decimals}f}"


def without(pairs: dict[str, object], name: str) -> dict[str, object]:
    return {key: each for key, each in pairs.items() if key != name}


def value(anything: object) -> str:
    match anything:
        case None:
            return _NOTHING
        case bool():
            return "yes" if anything else "no"
        case int():
            return f"{anything:,}"
        case float():
            return f"{anything:.4g}"
        case list() | tuple():
            return ", ".join(map(value, anything)) or _NOTHING
        case dict():
            return "; ".join(f"{name}: {value(each)}" for name, each in anything.items())
    return str(anything)


def label(name: str) -> str:
    return _NAMES.get(name) or name.replace("_", " ").capitalize()


def moment(when: datetime | None) -> Markup:
    """Show a moment in UTC, by which quotas go."""
    if when is None:
        return Markup(_NOTHING)
    shown = f"{when.day} {when:%b %Y, %H:%M}"
    return Markup('<time datetime="{0}" title="{0}">{1}</time>').format(when.isoformat(), shown)


def prose(message: str) -> Markup:
    """The service's messages put names in backticks."""
    parts = message.split("`")
    return Markup().join(
        Markup("<code>{}</code>").format(part) if at % 2 else part for at, part in enumerate(parts)
    )


def indented(anything: object) -> str:
    return json.dumps(anything, indent=2, ensure_ascii=False)


FILTERS: dict[str, Callable[..., Any]] = {
    each.__name__: each for each in (score, value, label, moment, prose, indented, without)
}
