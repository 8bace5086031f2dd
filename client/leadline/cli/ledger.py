"""Commands for submissions and boards."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any

import typer

from leadline.cli.common import (
    AsJson,
    Extra,
    InputFile,
    Limit,
    Output,
    Read,
    Slug,
    competition_of,
    fields,
    file_or_pipe,
    first_rows,
    hand_over,
    reading,
)
from leadline.cli.output import print_facts, print_json, print_rows, say, warn
from leadline.kaggle import submit_line

commands = typer.Typer()

_Message = Annotated[str | None, typer.Option("--message", "-m", help="Its description.")]
_CvScore = Annotated[float | None, typer.Option(help="Your own validation score.")]
_Parameters = Annotated[str | None, typer.Option(help="A JSON object, or a file that holds one.")]

_COLUMNS = ("id", "origin", "public_score", "private_score", "cv_score", "author", "description")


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
    message: _Message = None,
    out_of_fold: Annotated[
        Path | None,
        typer.Option(exists=True, dir_okay=False, help="Predictions for the training rows."),
    ] = None,
    parameters: _Parameters = None,
    cv_score: _CvScore = None,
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
            file_or_pipe(file),
            message,
            out_of_fold=out_of_fold,
            parameters=_parameters(parameters),
            cv_score=cv_score,
            enter=not store_only,
            **reading(read),
        )
        is_external = not (as_json or competition.rules()["hosted"])
    if as_json:
        return print_json(stored)
    if earlier := stored["duplicate_of"]:
        warn([f"These are the same predictions as submission {earlier}."])
    _print_submissions([stored], as_json=False)
    if is_external and file.is_file():
        say(
            "Submit it with:",
            submit_line(competition.slug, file, stored["file_name"], message or ""),
        )
    return None


def _parameters(given: str | None) -> dict[str, Any] | None:
    if given is None:
        return None
    text = given if given.lstrip().startswith("{") else Path(given).read_bytes()
    try:
        return dict(json.loads(text))
    except (ValueError, TypeError) as error:
        raise typer.BadParameter(f"--parameters is not a JSON object ({error})") from error


@commands.command()
def edit(
    submission: int,
    message: _Message = None,
    parameters: _Parameters = None,
    cv_score: _CvScore = None,
    public_score: Annotated[float | None, typer.Option(help="Record or correct it.")] = None,
    take_back: Annotated[
        bool, typer.Option("--take-back", help="Take its public score back.")
    ] = False,
    slug: Slug = None,
    as_json: AsJson = False,
) -> None:
    """Show a submission, or change its description, parameters or scores."""
    if take_back and public_score is not None:
        raise typer.BadParameter("give --public-score or --take-back, not both")
    changes = fields(
        None, description=message, parameters=_parameters(parameters), cv_score=cv_score
    )
    changes |= {"public_score": None} if take_back else {}
    with competition_of(slug) as competition:
        if changes:
            competition.change_submission(submission, **changes)
        if public_score is not None:
            competition.post_scores({submission: public_score}, replace=True)
        own = competition.submission(submission)
    if as_json:
        return print_json(own)
    return print_facts(
        {name: each for name, each in own.items() if each not in ([], "") and each is not False}
    )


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
    limit: Limit = None,
    extra: Extra = None,
    slug: Slug = None,
    as_json: AsJson = False,
) -> None:
    """List submissions with their scores."""
    with competition_of(slug) as competition:
        rows = competition.submissions(**fields(extra, origin=origin, scored=scored, sort=sort))
        _print_submissions(first_rows(rows, limit, as_json=as_json), as_json=as_json)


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
            path = competition.save(submission, output, probabilities=True, shape="current")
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
        columns = ("rank", "public_rank", "score", "entries", "benchmark", "team")
        print_rows(rows, columns, as_json=as_json, empty="Nobody has submitted yet.")
