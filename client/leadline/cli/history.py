"""Commands for the rows of Kaggle's history that have not found their files."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Annotated

import typer

from leadline import LeadlineError
from leadline.cli.common import AsJson, Replace, Slug, competition_of
from leadline.cli.output import print_json, print_rows, say

if TYPE_CHECKING:
    from leadline.types import HistoryItemRead

commands = typer.Typer()

_COLUMNS = ("row", "date", "file_name", "public_score", "submission", "likely", "message")


def print_history(rows: Iterable[HistoryItemRead], empty: str = "") -> None:
    shown = (
        {
            **row,
            "row": row["id"],
            "date": row["submitted_at"][:16].replace("T", " "),
            "likely": ", ".join(str(each["submission"]) for each in row["likely"]) or None,
            "message": row["description"],
        }
        for row in rows
    )
    print_rows(shown, _COLUMNS, as_json=False, empty=empty)


@commands.command()
def history(
    every_row: Annotated[bool, typer.Option("--all", help="The settled rows too.")] = False,
    slug: Slug = None,
    as_json: AsJson = False,
) -> None:
    """List the imported rows that have no file, with their likely ones."""
    with competition_of(slug) as competition:
        rows = list(
            competition.history()
            if every_row
            else competition.history(matched=False, by_hand=False)
        )
    return print_json(rows) if as_json else print_history(rows, "There are no such rows.")


@commands.command()
def link(
    row: int,
    submission: Annotated[
        int | None, typer.Argument(help="By default, the row's one likely file.")
    ] = None,
    no_file: Annotated[
        bool, typer.Option("--no-file", help="Keep the row as a record, and take it from any file.")
    ] = False,
    replace: Replace = False,
    slug: Slug = None,
    as_json: AsJson = False,
) -> None:
    """Give a row of the history, and its scores, to a submission."""
    if no_file and submission is not None:
        raise typer.BadParameter("give a submission or --no-file, not both")
    with competition_of(slug) as competition:
        if submission is None and not no_file:
            rows = (each for each in competition.history(matched=False) if each["id"] == row)
            if len(likely := [file for each in rows for file in each["likely"]]) != 1:
                raise LeadlineError(
                    f"Row {row} has {len(likely)} likely files. Name the submission."
                )
            submission = likely[0]["submission"]
        linked = competition.link(row, submission, replace=replace)
    return print_json(linked) if as_json else print_history([linked])


@commands.command()
def imports(slug: Slug = None, as_json: AsJson = False) -> None:
    """List the imports of scores."""
    with competition_of(slug) as competition:
        columns = ("id", "created_at", "author", "recorded")
        print_rows(competition.imports(), columns, as_json=as_json, empty="There are none.")


@commands.command()
def undo_import(number: Annotated[int, typer.Argument(metavar="ID")], slug: Slug = None) -> None:
    """Take back the scores and rows that an import brought."""
    with competition_of(slug) as competition:
        competition.undo_import(number)
    say(f"Undid import {number}.")
