"""Browsers' sessions, and the links that sign the admin in once."""

import secrets
from dataclasses import dataclass
from datetime import timedelta

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from app.core import tokens
from app.core.identity import ADMIN, Identity
from app.db.base import now
from app.db.models import SignIn
from app.errors import UnauthorizedError

SESSION_LIFE = timedelta(days=14)
LINK_LIFE = timedelta(hours=1)


@dataclass(frozen=True)
class SignIns:
    admin_digest: str

    def _digest(self, secret: str) -> str:
        """A new admin token ends every session."""
        return tokens.token_digest(secret + self.admin_digest)

    def _add(
        self, session: Session, token_id: int | None, identity: Identity, *, is_link: bool = False
    ) -> str:
        secret = secrets.token_urlsafe(32)
        session.add(
            SignIn(
                digest=self._digest(secret),
                team_id=identity.team_id,
                token_id=token_id,
                is_link=is_link,
                expires_at=now() + (LINK_LIFE if is_link else SESSION_LIFE),
            )
        )
        return secret

    def new_link(self, session: Session) -> str:
        return self._add(session, None, ADMIN, is_link=True)

    def with_token(self, session: Session, token: str) -> str:
        """The new session's secret."""
        return self._add(session, *tokens.find(session, token, admin_digest=self.admin_digest))

    def with_link(self, session: Session, code: str) -> str:
        link = delete(SignIn).filter_by(digest=self._digest(code), is_link=True)
        expires_at = session.scalar(link.returning(SignIn.expires_at))
        if expires_at is None or expires_at < now():
            raise UnauthorizedError(
                "This link has been used or has expired. `leadline sign-in` prints a new one, and"
                " so does `make sign-in` in a clone."
            )
        return self._add(session, None, ADMIN)

    def identify(self, session: Session, secret: str) -> Identity:
        query = select(SignIn.token_id).filter_by(digest=self._digest(secret), is_link=False)
        if (found := session.execute(query.where(SignIn.expires_at > now())).first()) is None:
            raise UnauthorizedError("You are not signed in. Load the page again to sign in.")
        return ADMIN if found.token_id is None else tokens.holder(session, found.token_id)

    def end(self, session: Session, secret: str) -> None:
        session.execute(delete(SignIn).filter_by(digest=self._digest(secret)))


def forget_expired(session: Session) -> None:
    session.execute(delete(SignIn).where(SignIn.expires_at < now()))
