"""The admin's commands: competitions, tables and teams."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from app.cli.common import (
    AsJson,
    Extra,
    InputFile,
    Read,
    Slug,
    competition_of,
    connect,
    fields,
    file_or_pipe,
    pairs,
    reading,
)
from app.cli.output import print_facts, print_json, print_rows, say

commands = typer.Typer()
team_commands = typer.Typer()
commands.add_typer(team_commands, name="teams")

_TABLE_COLUMNS = ("name", "version", "rows", "columns")

Confirm = Annotated[
    bool, typer.Option("--confirm", help="Go ahead with what was refused as a likely slip.")
]


@commands.command()
def setup(
    download: Annotated[
        Path, typer.Argument(exists=True, help="A folder of Kaggle's files, or their zip.")
    ],
    metric: Annotated[str, typer.Option(help="Such as auc. `leadline metrics` lists them.")],
    slug: Annotated[
        str | None, typer.Option(help="Kaggle's name for it. By default, the folder's or zip's.")
    ] = None,
    public_fraction: Annotated[
        float | None, typer.Option(help="The share of test rows on the public board.")
    ] = None,
    public_by: Annotated[
        str | None, typer.Option(help="A test column, in whose order the public rows come first.")
    ] = None,
    daily_limit: int | None = None,
    id_column: Annotated[
        list[str] | None, typer.Option(help="By default, as in the sample. Repeat it for a key.")
    ] = None,
    target: Annotated[
        list[str] | None, typer.Option(help="By default, what `test` lacks. Repeat it for several.")
    ] = None,
    positive_class: Annotated[
        str | None, typer.Option(help="Of two classes, the one whose probability is submitted.")
    ] = None,
    table: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=FILE", help="A table's file, where its name does not tell."),
    ] = None,
    extra: Extra = None,
    read: Read = None,
    confirm: Confirm = False,
    as_json: AsJson = False,
) -> None:
    """Make a competition from a folder of downloads."""
    from app.cli.downloads import opened
    from app.cli.setting_up import describe_roles, set_up

    rules = fields(
        extra,
        slug=slug,
        metric=metric,
        public_fraction=public_fraction,
        public_by=public_by,
        daily_limit=daily_limit,
        id_column=id_column,
        target=target,
        positive_class=positive_class,
    )
    with connect() as client, opened(download, dict(pairs(table))) as found:
        competition = set_up(client, found, rules, reading(read) | {"confirm": confirm})
        overview, tables = competition.overview(), list(competition.tables())
    if as_json:
        return print_json({"competition": overview["competition"], "tables": tables})
    say(f"Made {competition.slug}, with {describe_roles(overview['competition'])}.")
    print_rows(tables, _TABLE_COLUMNS, as_json=False, empty="")
    return say("Next:", overview["next_step"]["message"])


@commands.command()
def upload(
    name: Literal["train", "train_labels", "test", "sample_submission", "events", "solution"],
    file: InputFile,
    read: Read = None,
    confirm: Confirm = False,
    slug: Slug = None,
    as_json: AsJson = False,
) -> None:
    """Add a table, or a new version of one."""
    with competition_of(slug) as competition:
        table = competition.upload_table(name, file_or_pipe(file), confirm=confirm, **reading(read))
    if as_json:
        return print_json(table)
    return print_rows([table], _TABLE_COLUMNS, as_json=False, empty="")


@commands.command()
def rules(
    extra: Extra = None, confirm: Confirm = False, slug: Slug = None, as_json: AsJson = False
) -> None:
    """Show a competition's rules, or change them with --set."""
    with competition_of(slug) as competition:
        current = (
            competition.change_rules(confirm=confirm, **fields(extra))
            if extra
            else competition.rules()
        )
    return print_json(current) if as_json else print_facts(current)


@commands.command()
def competitions(as_json: AsJson = False) -> None:
    """List the competitions."""
    with connect() as client:
        columns = ("slug", "metric", "hosted", "daily_limit", "deadline")
        print_rows(client.competitions(), columns, as_json=as_json, empty="There are none yet.")


@commands.command()
def metrics(as_json: AsJson = False) -> None:
    """List the metrics, with their options."""
    with connect() as client:
        listed = list(client.metrics())
    if as_json:
        return print_json(listed)
    rows = ({**each, "options": ", ".join(each["options"])} for each in listed)
    return print_rows(rows, ("name", "options", "description"), as_json=False, empty="")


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
