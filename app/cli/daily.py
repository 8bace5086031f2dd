"""The daily round: fetch probes, bring their scores back, and blend."""

from pathlib import Path
from typing import Annotated, Any, Literal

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
from app.cli.output import print_facts, print_json, say, warn
from app.errors import InvalidInputError

commands = typer.Typer()


@commands.command()
def status(slug: Slug = None, as_json: AsJson = False) -> None:
    """Show the quota, the best scores and what to do next."""
    with competition_of(slug) as competition:
        overview = competition.overview()
    if as_json:
        return print_json(overview)
    quota, probes = overview["quota"], overview["probes"]
    best, validated = overview["best_public"], overview["best_validated"]
    left = f"{quota['remaining']} of {quota['limit']} left" if quota["limit"] else "no limit"
    return print_facts(
        {
            "Competition": f"{competition.slug} ({overview['competition']['metric']})",
            "Today": f"{quota['used']} used, {left}",
            "Submissions": overview["submissions"],
            "Probes": f"{probes['scored']} scored, {probes['waiting']} waiting",
            "Best public": best and f"{best['public_score']} (submission {best['id']})",
            "Best validated": validated
            and f"{validated['cv_score']:.5g} (submission {validated['id']})",
            "Next": overview["next_step"]["message"],
        }
    )


@commands.command()
def probe(
    folder: Annotated[Path, typer.Argument(file_okay=False, help="Where the files go.")] = Path(
        "probes"
    ),
    kind: Annotated[
        Literal["planned", "feature", "constant", "row_sum"] | None,
        typer.Option(help="By default, the best for the metric."),
    ] = None,
    count: Annotated[
        int | None, typer.Option(help="For planned probes, by default what the quota has left.")
    ] = None,
    waiting: Annotated[
        bool, typer.Option("--waiting", help="Write the unscored probes again, and make none.")
    ] = False,
    extra: Extra = None,
    slug: Slug = None,
    as_json: AsJson = False,
) -> None:
    """Write the next probes, and print the lines that submit them."""
    from leadline.kaggle import submit_line

    folder.mkdir(parents=True, exist_ok=True)
    with competition_of(slug) as competition:
        overview = competition.overview()
        if waiting:
            unscored = competition.submissions(origin="probe", scored=False, team=overview["team"])
            result: dict[str, Any] = {"submissions": [each["id"] for each in unscored]}
        elif kinds := [kind] if kind else overview["probes"]["kinds"]:
            result = dict(competition.probes(kinds[0], **fields(extra, count=count)))
        else:
            raise InvalidInputError("No probes suit this metric. Try `leadline train`.")
        paths = competition.save_all(result["submissions"], folder)
        if as_json:
            return print_json(result | {"files": paths})
        warn(result.get("warnings", []))
        say(f"Wrote {len(paths)} probe(s) to {folder}")
        if result.get("worthwhile"):
            say(f"They should improve the private score by about {result['expected_gain']:.2g}.")
        if (earlier := overview["probes"]["waiting"]) and not waiting:
            say(f"{earlier} earlier probe(s) still lack a score. --waiting writes them again.")
        if overview["competition"]["hosted"] and paths:
            return print("leadline enter -c", competition.slug, *paths)
        for each in competition.submissions(origin="probe", team=overview["team"]):
            if each["id"] in paths:
                print(
                    submit_line(
                        competition.slug, paths[each["id"]], each["id"], each["description"]
                    )
                )
    return None


@commands.command()
def scores(
    file: InputFile = Path("-"),
    replace: Annotated[bool, typer.Option("--replace", help="Correct scores that differ.")] = False,
    read: Read = None,
    slug: Slug = None,
    as_json: AsJson = False,
) -> None:
    """Import Kaggle's submission history, or a table of scores."""
    with competition_of(slug) as competition:
        outcome = competition.import_scores(file_or_pipe(file), replace=replace, **reading(read))
    if as_json:
        return print_json(outcome)
    return print_facts(
        {
            "Recorded": outcome["recorded"],
            "Known already": outcome["unchanged"],
            "With no score": outcome["unscored"] or None,
            "Not Leadline's files": len(outcome["unmatched"]) or None,
        }
    )


@commands.command()
def blend(
    method: Annotated[str, typer.Option(help="Such as calibrated or curve_50.")] = "posterior",
    output: Output = ".",
    extra: Extra = None,
    slug: Slug = None,
    as_json: AsJson = False,
) -> None:
    """Blend the team's files and scores into a submission, and save it."""
    with competition_of(slug) as competition:
        report = competition.blend(**fields(extra, method=method))
        if not as_json:
            warn(report["warnings"])
            if members := sorted(report["members"].items(), key=lambda each: -abs(each[1])):
                say(
                    "Submissions' weights:",
                    ", ".join(f"{key}: {each:.2f}" for key, each in members[:8]),
                )
            if corrections := report["corrections"]:
                say("The board corrected:", "; ".join(each["text"] for each in corrections))
            if forecast := report["forecast"]:
                private = "{mean:.5g}, nine times in ten {low:.5g} to {high:.5g}"
                say("Forecast private score:", private.format_map(forecast["private"]))
        path = hand_over(competition, report["submission"], output, as_json=as_json)
    if as_json:
        print_json({**report, "file": path})


@commands.command()
def rehearse(
    probes: Annotated[int | None, typer.Option(help="How many to spend.")] = None,
    extra: Extra = None,
    slug: Slug = None,
    as_json: AsJson = False,
) -> None:
    """Play the board on held-out training rows, to see what probing is worth."""
    with competition_of(slug) as competition:
        result = competition.rehearse(**fields(extra, probes=probes))
    if as_json:
        return print_json(result)
    reference = result["reference"]
    return print_facts(
        {"Private score of a boosted model": reference and f"{reference['private']:.5g}"}
        | {
            f"Blend after {each['probes']} probes": f"{each['private']:.5g}"
            for each in result["curve"]
        }
    )
