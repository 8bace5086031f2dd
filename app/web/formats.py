"""How values look on a page."""

import json
import re
from collections.abc import Callable
from datetime import datetime
from typing import Any

from markdown_it import MarkdownIt
from markupsafe import Markup

from app.competitions.schemas import CompetitionRead
from app.ledger.schemas import SubmissionRead
from app.methods.scoring.registry import METRICS
from leadline import kaggle

_NOTHING = "—"
_LARGE = 1e5
# It escapes HTML, and takes no link that would run a script. Images could only be blocked.
_MARKDOWN = MarkdownIt("js-default").disable("image")
_SUBMISSION = re.compile(r"\b([Ss]ubmission) (\d+)\b")
_NAMES = {name: metric.title for name, metric in METRICS.items()} | {"cv_score": "Validation score"}


def score(value: float | None, decimals: int | None = None) -> str:
    if value is None:
        return _NOTHING
    if decimals is None:
        return f"{value:#.5g}".rstrip(".") if abs(value) < _LARGE else f"{value:.0f}"
    # A typed score may have more digits than the board shows, and must not seem to have fewer.
    return rounded(value, decimals) if round(value, decimals) == value else str(value)


def rounded(number: float | None, decimals: int) -> str:
    return _NOTHING if number is None else f"{number:.{decimals}f}"


def metric_name(competition: CompetitionRead) -> str:
    options = ", ".join(
        f"{name.replace('_', ' ')} {value(each)}"
        for name, each in competition.metric_options.items()
        if each is not None
    )
    return label(competition.metric) + f" ({options})" * bool(options)


def markdown(text: str) -> Markup:
    return Markup(_MARKDOWN.render(text))


def submit_line(submission: SubmissionRead, slug: str) -> str:
    name = submission.file_name
    return kaggle.submit_line(slug, name, name, submission.description)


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
    """The service's messages put names in backticks. Pages write a file's number with a #."""
    parts = _SUBMISSION.sub(r"\1 #\2", message).split("`")
    return Markup().join(
        Markup("<code>{}</code>").format(part) if at % 2 else part for at, part in enumerate(parts)
    )


def indented(anything: object) -> str:
    return json.dumps(anything, indent=2, ensure_ascii=False)


FILTERS: dict[str, Callable[..., Any]] = {
    each.__name__: each
    for each in (
        score,
        rounded,
        value,
        label,
        metric_name,
        moment,
        prose,
        markdown,
        indented,
        submit_line,
        without,
        zip,
    )
}
