"""The client's commands, and beside them those that need the service's code."""

import os
import signal
import sys
import threading
from typing import Annotated

import typer

from app.cli import operating, setup
from app.errors import LeadlineError
from leadline.cli.main import new_cli, run

cli = new_cli()
cli.add_typer(setup.commands)
cli.add_typer(operating.commands)


@cli.callback()
def options(
    context: typer.Context, supervised: Annotated[bool, typer.Option(hidden=True)] = False
) -> None:
    if os.name == "nt" and context.invoked_subcommand in ("serve", "api", "worker", "demo"):
        raise LeadlineError("The service does not run on Windows. Start it in WSL or a container.")
    if supervised:
        threading.Thread(target=_stop_with_parent, daemon=True).start()


def _stop_with_parent() -> None:
    """The parent holds our standard input open for as long as it lives."""
    os.read(sys.stdin.fileno(), 1)
    os.kill(os.getpid(), signal.SIGTERM)


def main() -> None:
    run(cli, LeadlineError)
