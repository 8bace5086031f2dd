"""Reading a list of teams, with or without their members."""

from dataclasses import dataclass

import polars as pl

from app.tables.grid import RECORD
from app.tables.reader import read_rows
from app.tables.source import Source

_TEAM = ("team", "team_name", "group")
_PERSON = ("member", "student", "name", "full_name", "members", "student_name")


@dataclass(frozen=True)
class RosterRow:
    team: str
    member: str | None
    line: int


def read_roster(source: Source) -> list[RosterRow]:
    """Where it names only people, each is a team."""
    grid = read_rows(source, *_TEAM, *_PERSON)
    team, person = grid.names.find(*_TEAM), grid.names.find(*_PERSON)
    teams = grid.series(grid.text(team or person or "").fill_null(""))
    members = grid.series(grid.text(person)) if team and person else [None] * grid.height
    lines = grid.lines(grid.series(pl.col(RECORD)).to_list())
    return [RosterRow(*row) for row in zip(teams, members, lines, strict=True)]
