"""Commands for teams, their members and their tokens."""

from __future__ import annotations

import typer

from leadline.cli.common import AsJson, Slug, competition_of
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


@team_commands.callback(invoke_without_command=True)
def teams(context: typer.Context, slug: Slug = None, as_json: AsJson = False) -> None:
    """List teams, add one, or manage their tokens."""
    if context.invoked_subcommand is None:
        with competition_of(slug) as competition:
            print_rows(competition.teams(), ("id", "name"), as_json=as_json, empty="No teams yet.")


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
