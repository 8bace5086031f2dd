"""Commands for judging files: forecasts, finals, and whether validation can be trusted."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Annotated, Any

import typer

from leadline.cli.common import AsJson, Slug, competition_of
from leadline.cli.output import print_facts, print_json, print_rows, say, warn
from leadline.wording import significant

commands = typer.Typer()

_RANKED_SHOWN = 10


def interval_text(interval: Mapping[str, Any]) -> str:
    mean, low, high = (significant(interval[each], 5) for each in ("mean", "low", "high"))
    return f"{mean}, nine times in ten {low} to {high}"


@commands.command()
def forecast(submission: int, slug: Slug = None, as_json: AsJson = False) -> None:
    """Forecast a file's public and private scores."""
    with competition_of(slug) as competition:
        result = competition.forecast(submission)
    if as_json:
        return print_json(result)
    warn(result["warnings"])
    return print_facts(
        {"Public": interval_text(result["public"]), "Private": interval_text(result["private"])}
    )


@commands.command()
def finals(
    choose: Annotated[
        list[int] | None, typer.Argument(metavar="[ID]...", help="On a hosted board, choose these.")
    ] = None,
    slug: Slug = None,
    as_json: AsJson = False,
) -> None:
    """Recommend finals, or choose them on a hosted board."""
    with competition_of(slug) as competition:
        overview = competition.overview()
        if choose or not overview["may_run_jobs"]:
            own = competition.choose_finals(choose) if choose else competition.finals()
            return print_json(own) if as_json else print("Your finals:", *own["submissions"])
        result = competition.recommend_finals()
        if as_json:
            return print_json(result)
        files = {each["id"]: each for each in competition.submissions(team=overview["team"])}
    warn(result["warnings"])
    chosen = result["submissions"]
    rows = [
        {
            **files[each["submission"]],
            "final": "yes" if each["submission"] in chosen else None,
            "private_forecast": each["private"] and interval_text(each["private"]),
        }
        for at, each in enumerate(result["ranking"])
        if (at < _RANKED_SHOWN or each["submission"] in chosen) and each["submission"] in files
    ]
    columns = ("id", "final", "public_score", "cv_score", "private_forecast", "description")
    print_rows(rows, columns, as_json=False, empty="")
    return say("Recommended:", *chosen)


@commands.command()
def tracking(slug: Slug = None, as_json: AsJson = False) -> None:
    """Say whether your validation tracks the board."""
    with competition_of(slug) as competition:
        found = competition.tracking()
    if as_json:
        return print_json(found)
    if files := sorted(found["files"], key=lambda each: each["cv_score"]):
        columns = ("submission", "cv_score", "public_score", "description")
        print_rows(files, columns, as_json=False, empty="")
    return print(found["message"])
