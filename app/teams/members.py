"""The people in a team. Each has a token of their own, and all share the team's work."""

from collections.abc import Sequence

from sqlalchemy import select

from app.core.backend import Scope
from app.db.models import Member
from app.errors import ConflictError, NotFoundError, quote
from app.tables.names import fold
from app.teams.schemas import MemberCreated, MemberRead
from app.teams.service import new_token_for

MAX_MEMBERS = 100


def of_team(scope: Scope) -> Sequence[MemberRead]:
    rows = scope.session.scalars(select(Member).where(scope.own(Member)).order_by(Member.id))
    return list(map(MemberRead.model_validate, rows))


def add(scope: Scope, name: str) -> MemberRead:
    names = [each.name for each in of_team(scope)]
    if fold(name) in map(fold, ["admin", scope.team.name, *names]):
        raise ConflictError(f"The name {quote(name)} is taken in your team. Choose another.")
    if len(names) >= MAX_MEMBERS:
        raise ConflictError(f"A team can have {MAX_MEMBERS} members. Remove some.")
    member = Member(competition_id=scope.competition.id, team_id=scope.team.id, name=name)
    scope.session.add(member)
    scope.session.flush()
    return MemberRead.model_validate(member)


def with_token(scope: Scope, member: MemberRead) -> MemberCreated:
    token = new_token_for(scope, scope.team.id, _find(scope, member.id).id)
    return MemberCreated(**dict(member), token=token.token)


def remove(scope: Scope, member_id: int) -> None:
    scope.session.delete(_find(scope, member_id))


def _find(scope: Scope, member_id: int) -> Member:
    member = scope.session.scalar(scope.visible(Member).where(Member.id == member_id))
    if member is None:
        raise NotFoundError(f"Your team has no member {member_id}.")
    return member
