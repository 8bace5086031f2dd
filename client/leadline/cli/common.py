"""What the commands that talk to a service share."""

from __future__ import annotations

import json
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import IO, TYPE_CHECKING, Annotated, Any

import typer

from leadline import LeadlineError
from leadline.cli.output import say
from leadline.wording import quote, quote_some

if TYPE_CHECKING:
    from leadline import Client, Competition

_ROWS_SHOWN = 50

Slug = Annotated[
    str | None,
    typer.Option(
        "--competition",
        "-c",
        envvar="LEADLINE_COMPETITION",
        metavar="SLUG",
        help="By default, the only one that there is.",
    ),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON, for scripts.")]
Extra = Annotated[
    list[str] | None,
    typer.Option(
        "--set",
        metavar="NAME=VALUE",
        help="Any other field of the request. The value is JSON, or else text.",
    ),
]
Read = Annotated[
    list[str] | None,
    typer.Option(
        "--read",
        metavar="NAME=VALUE",
        help="What settles an ambiguous file: date_order, decimal, header or column_types.",
    ),
]
Confirm = Annotated[
    bool, typer.Option("--confirm", help="Go ahead with what was refused as a likely slip.")
]
Replace = Annotated[bool, typer.Option("--replace", help="Correct scores that differ.")]
Limit = Annotated[
    int | None,
    typer.Option(min=0, help="The most rows. By default 50 in a table and all as JSON; 0 is all."),
]
InputFile = Annotated[Path, typer.Argument(help="Or - for a pipe.")]
Output = Annotated[
    str,
    typer.Option("--output", "-o", help="A file, or a folder, where it gets its own name."),
]


def connect() -> Client:
    from leadline import Client

    return Client()


@contextmanager
def competition_of(slug: str | None) -> Iterator[Competition]:
    with connect() as client:
        slugs = [slug] if slug else [each["slug"] for each in client.competitions()]
        if not slugs:
            raise LeadlineError("There is no competition yet. Make one with `leadline setup`.")
        if len(slugs) > 1:
            raise LeadlineError(
                f"Choose among {quote_some(slugs)} with --competition or LEADLINE_COMPETITION."
            )
        try:
            yield client.competition(slugs[0])
        except KeyboardInterrupt:
            say("A job that has started goes on. `leadline jobs` lists it.")
            raise


def first_rows(rows: Iterator[Any], limit: int | None, *, as_json: bool) -> list[Any]:
    """Cut a list short, and say so."""
    if limit is None and not as_json:
        limit = _ROWS_SHOWN
    shown = list(islice(rows, limit or None))
    if next(rows, None) is not None:
        say(f"These are the first {len(shown):,}. --limit 0 shows all.")
    return shown


def pairs(settings: Sequence[str] | None) -> Iterator[tuple[str, str]]:
    for setting in settings or ():
        name, equals, value = setting.partition("=")
        if not (name and equals):
            raise typer.BadParameter(f"write NAME=VALUE, not {quote(setting)}")
        yield name, value


def fields(extra: Sequence[str] | None, **named: object) -> dict[str, Any]:
    """A request's body. `events.time=at` sets a field inside another."""
    body: dict[str, Any] = {name: value for name, value in named.items() if value is not None}
    for name, text in pairs(extra):
        *parents, last = name.split(".")
        inner = body
        for parent in parents:
            if not isinstance(inner := inner.setdefault(parent, {}), dict):
                raise typer.BadParameter(f"{quote(parent)} has a value already")
        try:
            inner[last] = json.loads(text, parse_constant=str)
        except ValueError:
            inner[last] = text
    return body


def reading(settings: Sequence[str] | None) -> Any:
    options: dict[str, object] = dict(pairs(settings))
    if header := options.get("header"):
        options["header"] = str(header).split(",")
    if types := options.get("column_types"):
        options["column_types"] = dict(each.rpartition(":")[::2] for each in str(types).split(","))
    return options


def file_or_pipe(path: Path) -> Path | IO[bytes]:
    if str(path) != "-":
        if path.is_dir() or not path.exists():
            raise typer.BadParameter(f"there is no file {quote(path)}")
        return path
    if sys.stdin.isatty():
        raise typer.BadParameter("name a file, or pipe one in")
    return sys.stdin.buffer


def hand_over(competition: Competition, submission: int, output: str, *, as_json: bool) -> Path:
    """Save a submission's file in the sample's shape, and print the command that submits it."""
    import shlex

    from leadline.kaggle import submit_line

    path = competition.save(submission, output, shape="current")
    if not as_json:
        say(f"Wrote submission {submission} to {path}")
        if competition.rules()["hosted"]:
            print(shlex.join(["leadline", "enter", "-c", competition.slug, str(submission)]))
        else:
            own = competition.submission(submission)
            print(submit_line(competition.slug, path, own["file_name"], own["description"]))
    return path
