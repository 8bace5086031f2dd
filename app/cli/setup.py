"""The command that makes a competition. It reads files as the service does."""

from pathlib import Path
from typing import Annotated

import typer

from leadline.cli.common import AsJson, Confirm, Extra, Read, connect, fields, pairs, reading
from leadline.cli.hosting import TABLE_COLUMNS
from leadline.cli.output import print_json, print_rows, say

commands = typer.Typer()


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
    print_rows(tables, TABLE_COLUMNS, as_json=False, empty="")
    return say("Next:", overview["next_step"]["message"])
