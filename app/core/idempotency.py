"""Idempotency keys. The answer is kept in the transaction that does the work."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta

from pydantic import BaseModel
from sqlalchemy import delete
from sqlalchemy.orm import Session

from app.core.backend import Scope
from app.db.base import now
from app.db.models import IdempotencyKey
from app.errors import InvalidInputError

KEPT_FOR = timedelta(days=7)


@dataclass(frozen=True)
class Idempotency:
    key: str | None
    fingerprint: Callable[[], str]
    """A digest of the whole request, known only once its body has been read."""

    def earlier[Answer: BaseModel](
        self, session: Session, team_id: int, model: type[Answer]
    ) -> Answer | None:
        kept = session.get(IdempotencyKey, (team_id, self.key)) if self.key else None
        if kept is None:
            return None
        if kept.fingerprint != self.fingerprint():
            raise InvalidInputError(
                "This Idempotency-Key came with a different request before. Use a new key."
            )
        return model.model_validate_json(kept.answer)

    def remember[Answer: BaseModel](self, scope: Scope, answer: Answer) -> Answer:
        if self.key:
            scope.session.add(
                IdempotencyKey(
                    team_id=scope.team.id,
                    key=self.key,
                    competition_id=scope.competition.id,
                    fingerprint=self.fingerprint(),
                    answer=answer.model_dump_json(),
                )
            )
        return answer

    def once[Answer: BaseModel](
        self, scope: Scope, model: type[Answer], action: Callable[[], Answer]
    ) -> Answer:
        return self.earlier(scope.session, scope.team.id, model) or self.remember(scope, action())


def forget_old_keys(session: Session) -> None:
    session.execute(delete(IdempotencyKey).where(IdempotencyKey.created_at < now() - KEPT_FOR))
