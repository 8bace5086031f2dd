"""Commands for competitions, their rules and their tables."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated, Literal

import typer

from leadline import LeadlineError
from leadline.cli.common import (
    AsJson,
    Confirm,
    Extra,
    InputFile,
    Read,
    Slug,
    competition_of,
    connect,
    fields,
    file_or_pipe,
    reading,
)
from leadline.cli.output import plain, print_facts, print_json, print_rows, warn

commands = typer.Typer()

TABLE_COLUMNS = ("name", "version", "rows", "columns")


@commands.command()
def upload(
    name: Literal[
        "train", "train_labels", "extra_train", "test", "sample_submission", "events", "solution"
    ],
    file: InputFile,
    read: Read = None,
    confirm: Confirm = False,
    skip_unlabelled: Annotated[
        bool, typer.Option("--skip-unlabelled", help="Leave out training rows with no target.")
    ] = False,
    slug: Slug = None,
    as_json: AsJson = False,
) -> None:
    """Add a table, or a new version of one."""
    with competition_of(slug) as competition:
        table = competition.upload_table(
            name,
            file_or_pipe(file),
            confirm=confirm,
            skip_unlabelled=skip_unlabelled,
            **reading(read),
        )
    if as_json:
        return print_json(table)
    warn(table["warnings"])
    return print_rows([table], TABLE_COLUMNS, as_json=False, empty="")


@commands.command()
def rules(
    extra: Extra = None, confirm: Confirm = False, slug: Slug = None, as_json: AsJson = False
) -> None:
    """Show a competition's rules, or change them with --set."""
    with competition_of(slug) as competition:
        current = (
            competition.change_rules(confirm=confirm, **fields(extra))
            if extra
            else competition.rules()
        )
    return print_json(current) if as_json else print_facts({**current, "description": None})


@commands.command()
def describe(
    file: Annotated[
        Path | None, typer.Argument(exists=True, dir_okay=False, help="Markdown, in UTF-8.")
    ] = None,
    slug: Slug = None,
) -> None:
    """Show the page that describes the task, or set it from a file."""
    with competition_of(slug) as competition:
        if file is None:
            return print(
                *map(plain, (competition.rules()["description"] or "").splitlines()), sep="\n"
            )
        try:
            competition.change_rules(description=file.read_text("utf-8-sig"))
        except UnicodeDecodeError as error:
            raise LeadlineError(f"{file} is not UTF-8 text. Save it as such.") from error
    return None


@commands.command()
def competitions(as_json: AsJson = False) -> None:
    """List the competitions."""
    with connect() as client:
        columns = ("slug", "metric", "hosted", "daily_limit", "deadline")
        print_rows(client.competitions(), columns, as_json=as_json, empty="There are none yet.")


@commands.command()
def metrics(as_json: AsJson = False) -> None:
    """List the metrics, with their options."""
    with connect() as client:
        listed = list(client.metrics())
    if as_json:
        return print_json(listed)
    rows = ({**each, "options": ", ".join(each["options"])} for each in listed)
    return print_rows(rows, ("name", "options", "description"), as_json=False, empty="")
