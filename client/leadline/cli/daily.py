"""The daily round: fetch probes, bring their scores back, and blend."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from leadline import LeadlineError
from leadline.cli.common import (
    AsJson,
    Extra,
    InputFile,
    Output,
    Read,
    Replace,
    Slug,
    competition_of,
    fields,
    file_or_pipe,
    hand_over,
    reading,
)
from leadline.cli.finals import interval_text
from leadline.cli.history import print_history
from leadline.cli.output import print_facts, print_json, say, warn
from leadline.wording import significant

if TYPE_CHECKING:
    from leadline import Competition
    from leadline.types import BlendRead

_MEMBERS_SHOWN, _ROWS_SHOWN = 8, 10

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
            and f"{significant(validated['cv_score'] or 0, 5)} (submission {validated['id']})",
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
    from leadline.kaggle import listing_line, submit_line

    folder.mkdir(parents=True, exist_ok=True)
    with competition_of(slug) as competition:
        overview = competition.overview()
        if waiting:
            unscored = competition.submissions(origin="probe", scored=False, team=overview["team"])
            result: dict[str, Any] = {"submissions": [each["id"] for each in unscored]}
        elif kinds := [kind] if kind else overview["probes"]["kinds"]:
            result = dict(competition.probes(kinds[0], **fields(extra, count=count)))
        else:
            raise LeadlineError("No probes suit this metric. Try `leadline train`.")
        paths = competition.save_all(result["submissions"], folder, shape="current")
        if as_json:
            return print_json(result | {"files": paths})
        warn(result.get("warnings", []))
        say(f"Wrote {len(paths)} probe(s) to {folder}")
        if result.get("worthwhile"):
            gain = significant(result["expected_gain"], 2)
            say(f"They should improve the private score by about {gain}.")
        if (earlier := overview["probes"]["waiting"]) and not waiting:
            say(f"{earlier} earlier probe(s) still lack a score. --waiting writes them again.")
        if not overview["competition"]["hosted"] and paths:
            say(f"Bring the scores back with: {listing_line(competition.slug)} | leadline scores")
        if overview["competition"]["hosted"] and paths:
            return print("leadline enter -c", competition.slug, *paths)
        for each in competition.submissions(origin="probe", team=overview["team"]):
            if each["id"] in paths:
                print(
                    submit_line(
                        competition.slug, paths[each["id"]], each["file_name"], each["description"]
                    )
                )
    return None


@commands.command()
def scores(
    file: InputFile = Path("-"),
    replace: Replace = False,
    read: Read = None,
    slug: Slug = None,
    as_json: AsJson = False,
) -> None:
    """Import Kaggle's submission history, or a table of scores."""
    with competition_of(slug) as competition:
        outcome = competition.import_scores(file_or_pipe(file), replace=replace, **reading(read))
    if as_json:
        return print_json(outcome)
    warn(outcome["warnings"])
    waiting = [each for each in outcome["unmatched"] if not each["by_hand"]]
    print_facts(
        {
            "Recorded": outcome["recorded"],
            "Known already": outcome["unchanged"],
            "With no score": outcome["unscored"] or None,
            "With no file": len(outcome["unmatched"]) or None,
            "The board's decimals": outcome["score_decimals"],
            "Import": outcome["import_id"],
        }
    )
    for each in outcome["matched_by_name"]:
        say(f"By name, row {each['id']} ({each['file_name']}) is submission {each['submission']}.")
    if waiting:
        print_history(waiting[:_ROWS_SHOWN])
        say("`leadline history` lists the rows with no file, and `leadline link` settles one.")
    return None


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
            _describe(competition, report)
        path = hand_over(competition, report["submission"], output, as_json=as_json)
    if as_json:
        print_json({**report, "file": path})


def _describe(competition: Competition, report: BlendRead) -> None:
    warn(report["warnings"])
    weights = sorted(report["members"].items(), key=lambda each: -abs(each[1]))[:_MEMBERS_SHOWN]
    for key, weight in weights:
        say(f"{weight:5.2f} of submission {key}:", competition.submission(int(key))["description"])
    if corrections := report["corrections"]:
        say("The board corrected:", "; ".join(each["text"] for each in corrections))
    if changed := report["changed_labels"]:
        say(f"{changed:,} labels differ from those of your best scored file.")
    if forecast := report["forecast"]:
        say("Forecast private score:", interval_text(forecast["private"]))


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
    reference, split = result["reference"], result["public_rows"]
    facts = {
        "Played": f"held-out training rows, public rows: {split}" if split else "a simulation",
        "Private score of a boosted model": reference and significant(reference["private"], 5),
    }
    for each in result["curve"]:
        facts[f"The blend's after {each['probes']} probes"] = significant(each["private"], 5)
    return print_facts(facts)
