"""Commands for teams, their members and their tokens."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import Annotated

import typer

from leadline.cli.common import (
    AsJson,
    Confirm,
    InputFile,
    Read,
    Slug,
    competition_of,
    file_or_pipe,
    reading,
)
from leadline.cli.output import print_json, print_rows, say

commands, member_commands, team_commands = typer.Typer(), typer.Typer(), typer.Typer()
commands.add_typer(member_commands, name="members")
commands.add_typer(team_commands, name="teams")


@member_commands.callback(invoke_without_command=True)
def members(context: typer.Context, slug: Slug = None, as_json: AsJson = False) -> None:
    """List the people in your team, add one, or remove one."""
    if context.invoked_subcommand is None:
        with competition_of(slug) as competition:
            print_rows(competition.members(), ("id", "name"), as_json=as_json, empty="None yet.")


@member_commands.command("add")
def add_member(name: str, slug: Slug = None, as_json: AsJson = False) -> None:
    """Add a person to your team, and print their token, which is shown only now."""
    with competition_of(slug) as competition:
        member = competition.add_member(name)
    if as_json:
        return print_json(member)
    say(f"Added member {member['id']}. Their LEADLINE_TOKEN is:")
    return print(member["token"])


@member_commands.command("remove")
def remove_member(member: int, slug: Slug = None) -> None:
    """Revoke a member's token. Their files stay."""
    with competition_of(slug) as competition:
        competition.remove_member(member)
    say(f"Removed member {member}.")


@team_commands.callback(invoke_without_command=True)
def teams(context: typer.Context, slug: Slug = None, as_json: AsJson = False) -> None:
    """List, add, change or remove teams, or manage their tokens."""
    if context.invoked_subcommand is None:
        with competition_of(slug) as competition:
            print_rows(
                competition.teams(),
                ("id", "deadline", "name"),
                as_json=as_json,
                empty="No teams yet.",
            )


@team_commands.command()
def add(name: str, slug: Slug = None, as_json: AsJson = False) -> None:
    """Add a team, and print its token, which is shown only now."""
    with competition_of(slug) as competition:
        team = competition.create_team(name)
    if as_json:
        return print_json(team)
    say(f"Made team {team['id']}, with token {team['token_id']}:")
    return print(team["token"])


@team_commands.command()
def roster(
    file: InputFile,
    new_tokens: Annotated[
        bool, typer.Option("--new-tokens", help="Also for those who exist already.")
    ] = False,
    read: Read = None,
    slug: Slug = None,
) -> None:
    """Add the teams of a table with a column team, member or both, and print their tokens."""
    with competition_of(slug) as competition:
        sys.stdout.buffer.write(
            competition.add_roster(file_or_pipe(file), new_tokens=new_tokens, **reading(read))
        )


@team_commands.command()
def rename(team: int, name: str, slug: Slug = None) -> None:
    """Give a team another name."""
    with competition_of(slug) as competition:
        competition.change_team(team, name=name)


@team_commands.command()
def extend(
    team: int,
    deadline: Annotated[str, typer.Argument(help="Such as 2030-05-09T23:59Z, or none.")],
    confirm: Confirm = False,
    slug: Slug = None,
) -> None:
    """Give a team a later deadline. Private scores stay hidden from all until then."""
    with competition_of(slug) as competition:
        competition.change_team(
            team, deadline=None if deadline == "none" else deadline, confirm=confirm
        )


@team_commands.command()
def remove(team: int, confirm: Confirm = False, slug: Slug = None) -> None:
    """Delete a team with its submissions."""
    with competition_of(slug) as competition:
        competition.remove_team(team, confirm=confirm)


@team_commands.command()
def token(team: int, slug: Slug = None, as_json: AsJson = False) -> None:
    """Print a further token for a team."""
    with competition_of(slug) as competition:
        issued = competition.issue_token(team)
    if as_json:
        return print_json(issued)
    say(f"Token {issued['id']}:")
    return print(issued["token"])


@team_commands.command()
def revoke(team: int, token_id: int, slug: Slug = None) -> None:
    """Revoke one of a team's tokens."""
    with competition_of(slug) as competition:
        competition.revoke_token(team, token_id)


@commands.command()
def results(
    output: Annotated[
        Path | None, typer.Option("--output", "-o", dir_okay=False, help="Save them as CSV.")
    ] = None,
    slug: Slug = None,
    as_json: AsJson = False,
) -> None:
    """Show every team's ranks and finals."""
    with competition_of(slug) as competition:
        if output:
            return say("Wrote the results to", competition.save_results(output))
        listed = list(competition.results())
    if as_json:
        return print_json(listed)
    rows = ({**each, "finals": " ".join(map(str, each["finals"]))} for each in listed)
    columns = ("rank", "private_score", "public_rank", "public_score", "entries", "finals", "team")
    return print_rows(rows, columns, as_json=False, empty="No teams yet.")


@commands.command()
def identical_files(slug: Slug = None, as_json: AsJson = False) -> None:
    """List the files that different teams have in common."""
    with competition_of(slug) as competition:
        groups = list(competition.identical_files())
    if as_json:
        return print_json(groups)
    rows = ({"group": at, **file} for at, each in enumerate(groups, 1) for file in each["files"])
    columns = ("group", "submission", "created_at", "team")
    return print_rows(rows, columns, as_json=False, empty="No two teams have the same file.")
