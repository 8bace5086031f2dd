"""The commands. Each imports what it needs when it runs, so that `--help` is quick."""

import os
import signal
import sys
import threading
from pathlib import Path
from typing import Annotated

import typer

from app.errors import LeadlineError

cli = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)

Host = Annotated[str, typer.Option(help="The address to listen on.")]
Port = Annotated[int, typer.Option(min=0, max=65535, help="0 picks a free port.")]


@cli.callback()
def options(supervised: Annotated[bool, typer.Option(hidden=True)] = False) -> None:
    """Leadline keeps, blends and scores prediction-competition submissions."""
    if supervised:
        threading.Thread(target=_stop_with_parent, daemon=True).start()


def _stop_with_parent() -> None:
    """The parent holds our standard input open for as long as it lives."""
    os.read(sys.stdin.fileno(), 1)
    os.kill(os.getpid(), signal.SIGTERM)


@cli.command()
def serve(
    host: Host = "127.0.0.1",
    port: Port = 8000,
    workers: Annotated[int, typer.Option(min=0, help="How many worker processes.")] = 2,
) -> None:
    """Migrate, then run the API and the workers, and restart any that die."""
    from app.cli import service

    service.serve(host, port, workers)


@cli.command()
def api(
    host: Host = "127.0.0.1",
    port: Port = 8000,
    descriptor: Annotated[int | None, typer.Option(hidden=True)] = None,
) -> None:
    """Run the API alone."""
    from app.cli import service

    service.api(host, port, descriptor)


@cli.command()
def worker() -> None:
    """Run one worker alone."""
    from app.cli import service

    service.worker()


@cli.command()
def migrate() -> None:
    """Create the database, or bring it up to date."""
    from app.cli import service

    service.migrate()


@cli.command()
def demo(
    seed: Annotated[int, typer.Option(min=0, help="Which competition to simulate.")] = 0,
    output: Annotated[
        Path | None,
        typer.Option(
            dir_okay=False, help="By default submission.csv, unless that would overwrite."
        ),
    ] = None,
) -> None:
    """Probe, blend and score a simulated competition, over HTTP."""
    from app.cli.demo import run_demo

    run_demo(seed, output)


def main() -> None:
    try:
        cli(prog_name="leadline")
    except (LeadlineError, OSError) as error:
        sys.exit(f"leadline: {error}")
