"""Commands for models, ensembles and jobs."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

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
    connect,
    fields,
    file_or_pipe,
    first_rows,
    hand_over,
    reading,
)
from leadline.cli.output import print_json, print_rows, say, warn

commands = typer.Typer()
job_commands = typer.Typer()
commands.add_typer(job_commands, name="jobs")

_JOB_COLUMNS = ("id", "kind", "state", "progress", "attempt", "error")


@commands.command()
def train(
    recipe: Annotated[str, typer.Argument(help="Such as boosting or text_ensemble.")] = "auto",
    output: Output = ".",
    wait: Annotated[bool, typer.Option(help="Or only start the job, and print its id.")] = True,
    extra: Extra = None,
    slug: Slug = None,
    as_json: AsJson = False,
) -> None:
    """Train a model, and save its submission."""
    body = fields(extra, recipe=recipe)
    with competition_of(slug) as competition:
        if not wait:
            job = competition.start("models", **body)
            return print_json(job if as_json else job["id"])
        report = competition.train(**body)
        if not as_json:
            warn(report["warnings"])
            spread = f" ± {report['cv_deviation']:.2g}" if report["cv_deviation"] else ""
            say(f"Model {report['id']} has the validation score {report['cv_score']:.5g}{spread}")
            say(
                "It used",
                ", ".join(f"{name} version {at}" for name, at in report["tables"].items()),
            )
        path = hand_over(competition, report["submission"], output, as_json=as_json)
    return print_json({**report, "file": path}) if as_json else None


@commands.command()
def folds(
    output: Annotated[Path, typer.Option("--output", "-o", dir_okay=False)] = Path("folds.csv"),
    extra: Extra = None,
    slug: Slug = None,
) -> None:
    """Save each training row's fold, as Leadline's own models have it."""
    options = {name: "" if value is None else value for name, value in fields(extra).items()}
    with competition_of(slug) as competition:
        say("Wrote the folds to", competition.save_folds(output, **options))


@commands.command()
def predict(
    model: int,
    file: InputFile,
    output: Annotated[Path, typer.Option("--output", "-o", dir_okay=False)],
    read: Read = None,
    slug: Slug = None,
    as_json: AsJson = False,
) -> None:
    """Predict new rows with a trained model."""
    with competition_of(slug) as competition:
        result = competition.predict(model, file_or_pipe(file), output, **reading(read))
    if as_json:
        return print_json({**result, "file": output})
    warn(result["warnings"])
    return say(f"Wrote {result['rows']:,} predictions to {output}")


@commands.command()
def ensemble(
    method: Annotated[str, typer.Argument(help="Such as mean, rank, greedy or stack.")],
    ids: list[int],
    output: Output = ".",
    extra: Extra = None,
    slug: Slug = None,
    as_json: AsJson = False,
) -> None:
    """Combine submissions, and save the result."""
    with competition_of(slug) as competition:
        result = competition.ensemble(**fields(extra, method=method, submissions=ids))
        if not as_json:
            say("Weights:", *(f"{key}={weight:.3g}" for key, weight in result["weights"].items()))
            say(result["comparison"]["message"])
        path = hand_over(competition, result["submission"], output, as_json=as_json)
    if as_json:
        print_json({**result, "file": path})


@job_commands.callback(invoke_without_command=True)
def jobs(
    context: typer.Context, limit: Limit = None, slug: Slug = None, as_json: AsJson = False
) -> None:
    """List jobs, wait for one, or cancel one."""
    if context.invoked_subcommand is None:
        with competition_of(slug) as competition:
            rows = first_rows(competition.jobs(), limit, as_json=as_json)
            print_rows(rows, _JOB_COLUMNS, as_json=as_json, empty="There are no jobs.")


@job_commands.command("wait")
def wait_for(job: int) -> None:
    """Wait for a job, and print its result as JSON."""
    with connect() as client:
        print_json(client.wait(job))


@job_commands.command()
def cancel(job: int, as_json: AsJson = False) -> None:
    """Stop a job."""
    with connect() as client:
        ended = client.cancel(job)
    return print_json(ended) if as_json else print(f"Job {job}: {ended['state']}")
