"""A competition's teams and their tokens."""

from collections.abc import Collection

from sqlalchemy import select
from sqlalchemy.orm import Session

from app.core.backend import Scope
from app.core.paging import Paging, page
from app.core.schemas import Page
from app.core.tokens import new_token, token_digest
from app.db.models import Team, Token
from app.errors import ConflictError, NotFoundError, quote
from app.tables.names import fold
from app.teams.schemas import TeamRead, TokenCreated, TokenRead


def create(scope: Scope, name: str) -> TeamRead:
    taken = scope.session.scalars(select(Team.name).filter_by(competition_id=scope.competition.id))
    if fold(name) in {"admin", *map(fold, taken)}:
        raise ConflictError(f"A team is called {quote(name)} already. Choose another name.")
    team = Team(competition_id=scope.competition.id, name=name)
    scope.session.add(team)
    scope.session.flush()
    return TeamRead.model_validate(team)


def list_page(scope: Scope, paging: Paging) -> Page[TeamRead]:
    query = select(Team).filter_by(competition_id=scope.competition.id)
    return page(scope.session, query, paging, TeamRead.model_validate)


def caller(session: Session, team_id: int) -> Team:
    return session.get_one(Team, team_id)


def names(scope: Scope, team_ids: Collection[int]) -> dict[int, str]:
    rows = scope.session.execute(select(Team.id, Team.name).where(Team.id.in_(team_ids)))
    return {team.id: team.name for team in rows}


def _require_team(scope: Scope, team_id: int) -> None:
    team = scope.session.get(Team, team_id)
    if team is None or team.competition_id != scope.competition.id:
        raise NotFoundError(f"This competition has no team {team_id}.")


def issue_token(scope: Scope, team_id: int) -> TokenCreated:
    _require_team(scope, team_id)
    return new_token_for(scope, team_id)


def new_token_for(scope: Scope, team_id: int, member_id: int | None = None) -> TokenCreated:
    secret = new_token()
    token = Token(team_id=team_id, member_id=member_id, digest=token_digest(secret))
    scope.session.add(token)
    scope.session.flush()
    return TokenCreated(**dict(TokenRead.model_validate(token)), token=secret)


def list_tokens(scope: Scope, team_id: int, paging: Paging) -> Page[TokenRead]:
    _require_team(scope, team_id)
    query = select(Token).filter_by(team_id=team_id)
    return page(scope.session, query, paging, TokenRead.model_validate)


def revoke_token(scope: Scope, team_id: int, token_id: int) -> None:
    _require_team(scope, team_id)
    token = scope.session.get(Token, token_id)
    if token is None or token.team_id != team_id:
        raise NotFoundError(f"Team {team_id} has no token {token_id}.")
    scope.session.delete(token)
