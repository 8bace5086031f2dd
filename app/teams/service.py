"""A competition's teams and their tokens."""

from datetime import datetime

from sqlalchemy import delete, func, select
from sqlalchemy.orm import Session

from app.competitions import deadlines
from app.competitions.service import has_entries
from app.core.backend import Scope
from app.core.paging import Paging, mentions, page
from app.core.schemas import Page
from app.core.tokens import new_token, token_digest
from app.db.models import Member, Submission, Team, Token
from app.errors import ConflictError, InvalidInputError, NotFoundError, ask_to_confirm, quote
from app.tables.names import fold
from app.teams.schemas import TeamChange, TeamRead, TokenCreated, TokenRead


def _require_free(scope: Scope, name: str, own_id: int = 0) -> None:
    others = select(Team.name).where(Team.competition_id == scope.competition.id, Team.id != own_id)
    if fold(name) in {"admin", *map(fold, scope.session.scalars(others))}:
        raise ConflictError(f"A team is called {quote(name)} already. Choose another `name`.")


def create(scope: Scope, name: str) -> TeamRead:
    _require_free(scope, name)
    team = Team(competition_id=scope.competition.id, name=name)
    scope.session.add(team)
    scope.session.flush()
    return TeamRead.model_validate(team)


def change(scope: Scope, team_id: int, wanted: TeamChange, *, confirmed: bool) -> TeamRead:
    team = _find(scope, team_id)
    if wanted.name:
        _require_free(scope, wanted.name, team.id)
        team.name = wanted.name
    if "deadline" in wanted.model_fields_set:
        usual = scope.competition.deadline
        if wanted.deadline and not (usual and wanted.deadline > usual):
            raise InvalidInputError(
                "A team's `deadline` must be later than the competition's,"
                + (f" {usual:%F %T} UTC." if usual else " which has none.")
            )
        was_closed, is_closed = (
            deadlines.has_passed(scope, deadlines.later_of(usual, each))
            for each in (team.deadline, wanted.deadline)
        )
        consequences = _extend(scope, team, wanted.deadline)
        if is_closed and not was_closed and not consequences:
            consequences = [f"This freezes the entries and finals of {quote(team.name)} at once."]
        if consequences and not confirmed:
            raise ask_to_confirm(" ".join(consequences))
    return TeamRead.model_validate(team)


def remove(scope: Scope, team_id: int, *, confirmed: bool) -> None:
    team = _find(scope, team_id)
    consequences = _extend(scope, team, None)
    files = select(func.count()).where(
        Submission.team_id == team.id, Submission.deleted_at.is_(None)
    )
    if count := scope.session.scalar(files):
        consequences.append(
            f"This deletes the {count:,} submission(s) of {quote(team.name)} for good, and takes it"
            " off the boards."
        )
    if consequences and not confirmed:
        raise ask_to_confirm(" ".join(consequences))
    scope.session.execute(delete(Team).filter_by(id=team.id))


def _extend(scope: Scope, team: Team, deadline: datetime | None) -> list[str]:
    """Set a team's own deadline, and say what that does that cannot be taken back."""
    team.deadline, competition = deadline, scope.competition
    latest = scope.session.scalar(
        select(func.max(Team.deadline)).filter_by(competition_id=competition.id)
    )
    last = deadlines.later_of(competition.deadline, latest)
    consequences = deadlines.consequences_of_moving(scope, last) if has_entries(scope) else []
    competition.extended_to = latest
    return consequences


def list_page(scope: Scope, paging: Paging, search: str = "") -> Page[TeamRead]:
    query = select(Team).filter_by(competition_id=scope.competition.id)
    return page(
        scope.session, query.where(mentions(search, Team.name)), paging, TeamRead.model_validate
    )


def caller(session: Session, team_id: int) -> Team:
    return session.get_one(Team, team_id)


def names(scope: Scope) -> dict[int, str]:
    """Name the teams whose work the caller sees, its own first."""
    rows = (
        select(Team.id, Team.name)
        .filter_by(competition_id=scope.competition.id)
        .order_by(Team.name)
    )
    others = scope.session.execute(rows).tuples().all() if scope.is_admin else []
    return {scope.team.id: scope.team.name} | dict(others)


def _find(scope: Scope, team_id: int) -> Team:
    team = scope.session.get(Team, team_id)
    if team is None or team.competition_id != scope.competition.id:
        raise NotFoundError(f"This competition has no team {team_id}.")
    return team


def issue_token(scope: Scope, team_id: int) -> TokenCreated:
    _find(scope, team_id)
    return new_token_for(scope, team_id)


def new_token_for(scope: Scope, team_id: int, member_id: int | None = None) -> TokenCreated:
    secret = new_token()
    token = Token(team_id=team_id, member_id=member_id, digest=token_digest(secret))
    scope.session.add(token)
    scope.session.flush()
    return TokenCreated(**dict(TokenRead.model_validate(token)), token=secret)


def list_tokens(scope: Scope, team_id: int, paging: Paging) -> Page[TokenRead]:
    _find(scope, team_id)
    query = select(Token).filter_by(team_id=team_id)
    return page(scope.session, query, paging, TokenRead.model_validate)


def revoke_token(scope: Scope, team_id: int, token_id: int) -> None:
    _find(scope, team_id)
    token = scope.session.get(Token, token_id)
    if token is None or token.team_id != team_id:
        raise NotFoundError(f"Team {team_id} has no token {token_id}.")
    scope.session.delete(token)


def tokens_by_team(scope: Scope, team_ids: list[int]) -> dict[int, list[tuple[Token, str | None]]]:
    """Give the teams' tokens, each with its member's name."""
    found: dict[int, list[tuple[Token, str | None]]] = {key: [] for key in team_ids}
    query = select(Token, Member.name).outerjoin(Member).where(Token.team_id.in_(team_ids))
    for token, member in scope.session.execute(query.order_by(Token.id)):
        found[token.team_id].append((token, member))
    return found
