"""Commands that run and look after the service."""

from pathlib import Path
from typing import Annotated

import typer

commands = typer.Typer()

Host = Annotated[str, typer.Option(help="The address to listen on.")]
Port = Annotated[int, typer.Option(min=0, max=65535, help="0 picks a free port.")]


@commands.command()
def serve(
    host: Host = "127.0.0.1",
    port: Port = 8000,
    workers: Annotated[int, typer.Option(min=0, help="How many worker processes.")] = 2,
) -> None:
    """Run the whole service.

    It migrates, then runs the API and the workers, and restarts any that die.
    """
    from app.cli import service

    service.serve(host, port, workers)


@commands.command()
def api(
    host: Host = "127.0.0.1",
    port: Port = 8000,
    descriptor: Annotated[int | None, typer.Option(hidden=True)] = None,
) -> None:
    """Run the API and the dashboard alone."""
    from app.cli import service

    service.api(host, port, descriptor)


@commands.command()
def worker() -> None:
    """Run one worker alone."""
    from app.cli import service

    service.worker()


@commands.command()
def migrate() -> None:
    """Create the database, or bring it up to date."""
    from app.cli import service

    service.migrate()


@commands.command()
def sign_in(
    url: Annotated[str, typer.Option(envvar="LEADLINE_URL")] = "http://127.0.0.1:8000",
) -> None:
    """Print a link that signs the admin in once."""
    from app.cli import service

    service.sign_in(url)


@commands.command()
def backup(file: Annotated[Path, typer.Argument(dir_okay=False, help="A new tar file.")]) -> None:
    """Back up the data folder, also while serving."""
    from app.cli import service

    service.back_up(file)


@commands.command()
def restore(file: Annotated[Path, typer.Argument(exists=True, dir_okay=False)]) -> None:
    """Unpack a backup into an empty data folder."""
    from app.cli import service

    service.restore(file)


@commands.command()
def move_database(
    url: Annotated[str, typer.Argument(help="Of an empty PostgreSQL database.")],
) -> None:
    """Copy a stopped service's SQLite database to PostgreSQL."""
    from app.cli import service

    service.move_database(url)


@commands.command()
def demo(
    seed: Annotated[int, typer.Option(min=0, help="Which competition to simulate.")] = 0,
    output: Annotated[
        Path | None,
        typer.Option(
            dir_okay=False, help="By default submission.csv, unless that would overwrite."
        ),
    ] = None,
    keep: Annotated[
        bool, typer.Option("--keep", help="Then leave its dashboard running until Ctrl-C.")
    ] = False,
) -> None:
    """Probe and blend a simulated competition."""
    from app.cli.demo import run_demo

    run_demo(seed, output, keep=keep)
