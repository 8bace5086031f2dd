"""The commands. Each imports what it needs when it runs, so that `--help` is quick."""

from __future__ import annotations

import io
import sys

import typer

from leadline import LeadlineError
from leadline.cli import daily, finals, history, hosting, ledger, teams, training
from leadline.cli.output import explain

_HELP = """Leadline keeps, blends and scores prediction-competition submissions.

The daily round is probe, scores and blend. These talk to the service at LEADLINE_URL with
LEADLINE_TOKEN; beside a local `leadline serve`, neither is needed.
"""


def new_cli() -> typer.Typer:
    cli = typer.Typer(
        help=_HELP,
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    for group in (daily, ledger, history, finals, training, hosting, teams):
        cli.add_typer(group.commands)
    return cli


def run(cli: typer.Typer, *refusals: type[Exception]) -> None:
    """An error that is not the user's keeps its traceback."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # A pipe on Windows cannot take every character.
        sys.stdout.reconfigure(errors="backslashreplace")
    expected: tuple[type[Exception], ...] = (LeadlineError, OSError, *refusals)
    try:
        cli(prog_name="leadline")
    except expected as error:
        sys.exit(explain(error))


def main() -> None:
    run(new_cli())
