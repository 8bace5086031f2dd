"""Commands for submissions and boards."""

from collections.abc import Iterable, Mapping
from itertools import islice
from typing import Annotated, Any

import typer

from app.cli.common import (
    AsJson,
    Extra,
    InputFile,
    Output,
    Read,
    Slug,
    competition_of,
    fields,
    file_or_pipe,
    hand_over,
    reading,
)
from app.cli.output import print_json, print_rows, say, warn

commands = typer.Typer()

Limit = Annotated[int, typer.Option(min=0, help="The most rows to show. 0 shows all.")]

_COLUMNS = ("id", "origin", "public_score", "private_score", "cv_score", "description")


def _print_submissions(rows: Iterable[Mapping[str, Any]], *, as_json: bool) -> None:
    print_rows(rows, _COLUMNS, as_json=as_json, empty="There are no such submissions.")


@commands.command()
def validate(
    file: InputFile, read: Read = None, slug: Slug = None, as_json: AsJson = False
) -> None:
    """Check a submission file. It costs no quota."""
    with competition_of(slug) as competition:
        verdict = competition.validate(file_or_pipe(file), **reading(read))
    if as_json:
        return print_json(verdict)
    warn(verdict["warnings"])
    return print(f"Valid, with {verdict['rows']:,} rows.")


@commands.command()
def submit(
    file: InputFile,
    message: Annotated[str | None, typer.Option("--message", "-m", help="Its description.")] = None,
    store_only: Annotated[
        bool, typer.Option("--store-only", help="Keep it off a hosted board for now.")
    ] = False,
    read: Read = None,
    slug: Slug = None,
    as_json: AsJson = False,
) -> None:
    """Store a file of your own. A hosted competition scores it."""
    with competition_of(slug) as competition:
        stored = competition.submit(
            file_or_pipe(file), message, enter=not store_only, **reading(read)
        )
    if as_json:
        return print_json(stored)
    if earlier := stored["duplicate_of"]:
        warn([f"These are the same predictions as submission {earlier}."])
    return _print_submissions([stored], as_json=False)


@commands.command()
def enter(ids: list[int], slug: Slug = None, as_json: AsJson = False) -> None:
    """Put stored submissions on a hosted board."""
    entered = []
    with competition_of(slug) as competition:
        try:
            for submission in ids:
                entered.append(competition.enter(submission))
        finally:
            if entered:
                _print_submissions(entered, as_json=as_json)


@commands.command()
def submissions(
    origin: Annotated[str | None, typer.Option(help="Such as probe, blend or model.")] = None,
    scored: Annotated[bool | None, typer.Option("--scored/--unscored")] = None,
    sort: Annotated[str, typer.Option(help="Or [-]public_score, [-]cv_score and so on.")] = "-id",
    limit: Limit = 50,
    extra: Extra = None,
    slug: Slug = None,
    as_json: AsJson = False,
) -> None:
    """List submissions with their scores."""
    with competition_of(slug) as competition:
        rows = competition.submissions(**fields(extra, origin=origin, scored=scored, sort=sort))
        _print_submissions(islice(rows, limit or None), as_json=as_json)


@commands.command()
def download(
    submission: int,
    output: Output = ".",
    probabilities: Annotated[
        bool, typer.Option("--probabilities", help="Those that were kept behind its labels.")
    ] = False,
    slug: Slug = None,
    as_json: AsJson = False,
) -> None:
    """Save a submission's file."""
    with competition_of(slug) as competition:
        if probabilities:
            path = competition.save(submission, output, probabilities=True)
            say(f"Wrote the probabilities of submission {submission} to {path}")
        else:
            path = hand_over(competition, submission, output, as_json=as_json)
    if as_json:
        print_json({"file": path})


@commands.command()
def leaderboard(
    private: Annotated[bool, typer.Option("--private", help="The private board.")] = False,
    slug: Slug = None,
    as_json: AsJson = False,
) -> None:
    """Show a hosted competition's board."""
    with competition_of(slug) as competition:
        rows = competition.leaderboard("private" if private else "public")
        columns = ("rank", "public_rank", "score", "entries", "team")
        print_rows(rows, columns, as_json=as_json, empty="Nobody has submitted yet.")
