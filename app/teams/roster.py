"""Making a class's teams from its roster."""

from collections.abc import Sequence

from pydantic import BaseModel, TypeAdapter, ValidationError
from sqlalchemy import select

from app.core.backend import Scope
from app.db.models import Member, Team
from app.errors import MAX_FAULTS, Fault, TooLargeError, quote, refuse
from app.tables.exports import spreadsheet_csv
from app.tables.names import fold
from app.tables.roster import RosterRow
from app.teams.members import MAX_MEMBERS
from app.teams.schemas import ShortName
from app.teams.service import new_token_for

MAX_ROWS = 5000
_NAME = TypeAdapter[str](ShortName)


class Holder(BaseModel, frozen=True):
    team: str
    member: str | None
    team_id: int
    member_id: int | None
    is_new: bool


class Holders(BaseModel):
    """Who is to have a token. The tokens themselves are never kept, not even for a replay."""

    listed: list[Holder]


def _check(rows: Sequence[RosterRow]) -> None:
    if len(rows) > MAX_ROWS:
        raise TooLargeError(f"A roster can have {MAX_ROWS:,} rows.")
    faults, seen = [], set[tuple[str, str]]()
    for row in rows:
        for name in (row.team, *filter(None, [row.member])):
            try:
                _NAME.validate_python(name)
            except ValidationError:
                faults.append(Fault("A name is one line of 1 to 100 characters.", row.line))
            if fold(name) == "admin":
                faults.append(Fault("The name 'admin' is the host's. Choose another.", row.line))
        if (key := (fold(row.team), fold(row.member or ""))) in seen:
            message = f"{quote(row.member or row.team)} is on an earlier line too. Tell them apart."
            message += " A column of people must be called `member`." * (not row.member)
            faults.append(Fault(message, row.line))
        seen.add(key)
    if faults:
        raise refuse(*faults[:MAX_FAULTS])


def enrol(scope: Scope, rows: Sequence[RosterRow]) -> Holders:
    """Add the teams and members that do not exist yet, so that a longer roster can follow."""
    _check(rows)
    session, here = scope.session, {"competition_id": scope.competition.id}
    teams = {fold(each.name): each for each in session.scalars(select(Team).filter_by(**here))}
    members = dict[int, dict[str, Member]]()
    for each in session.scalars(select(Member).filter_by(**here)):
        members.setdefault(each.team_id, {})[fold(each.name)] = each
    holders, placed = [], {name for own in members.values() for name in own}
    for row in rows:
        is_new, member = fold(row.team) not in teams, None
        session.add(team := teams.setdefault(fold(row.team), Team(name=row.team, **here)))
        session.flush()
        if row.member:
            own = members.setdefault(team.id, {})
            is_new = fold(row.member) not in own
            if is_new and fold(row.member) in placed:
                message = (
                    f"{quote(row.member)} is in another team already. Give that team's present"
                    " name, or tell the two people apart."
                )
                raise refuse(Fault(message, row.line))
            placed.add(fold(row.member))
            new = Member(name=row.member, team_id=team.id, **here)
            session.add(member := own.setdefault(fold(row.member), new))
            session.flush()
            if len(own) > MAX_MEMBERS:
                raise refuse(Fault(f"A team can have {MAX_MEMBERS} members.", row.line))
        holders.append(
            Holder(
                team=team.name,
                member=row.member,
                team_id=team.id,
                member_id=member.id if member else None,
                is_new=is_new,
            )
        )
    return Holders(listed=holders)


def tokens_csv(scope: Scope, holders: Holders, *, for_all: bool) -> bytes:
    def token(holder: Holder) -> str | None:
        # By the time of a replay, some may have been removed.
        kind, key = (Member, holder.member_id) if holder.member_id else (Team, holder.team_id)
        is_due = (holder.is_new or for_all) and scope.session.get(kind, key) is not None
        return new_token_for(scope, holder.team_id, holder.member_id).token if is_due else None

    rows = [(each.team, each.member, each.team_id, token(each)) for each in holders.listed]
    return spreadsheet_csv(("team", "member", "team_id", "token"), rows)
