"""Bearer tokens. They are long and random, so a plain SHA-256 is a safe way to keep them."""

import hashlib
import hmac
import os
import secrets
import tempfile
from contextlib import suppress

from sqlalchemy import bindparam, func, select
from sqlalchemy.orm import Session

from app.core.identity import ADMIN, Identity
from app.db.models import Member, Team, Token
from app.errors import InvalidInputError, UnauthorizedError
from app.settings import Settings

_HOLDERS = (
    select(
        Token.id,
        Token.team_id,
        func.coalesce(Member.competition_id, Team.competition_id),
        Member.name,
    )
    .join(Team, Team.id == Token.team_id)
    .outerjoin(Member, Member.id == Token.member_id)
)
_BY_DIGEST = _HOLDERS.where(Token.digest == bindparam("digest"))
_BY_ID = _HOLDERS.where(Token.id == bindparam("id"))
_NOT_VALID = "The token is wrong or has been revoked."


def new_token() -> str:
    return f"leadline_{secrets.token_urlsafe(32)}"


def token_digest(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()


def admin_digest(settings: Settings) -> str:
    """Hash the admin token. If none is set, make one and save it in the data folder."""
    if settings.admin_token:
        return token_digest(settings.admin_token.get_secret_value())
    path = settings.admin_token_file
    if not path.exists():
        # A temporary file has mode 0600, and linking it cannot overwrite another process's token.
        with tempfile.NamedTemporaryFile("w", dir=path.parent) as file, suppress(FileExistsError):
            print(new_token(), file=file, flush=True)
            os.fsync(file.fileno())
            os.link(file.name, path)
    if not (token := path.read_text().strip()):
        raise InvalidInputError(f"{path} is empty. Delete it to get a new admin token.")
    return token_digest(token)


def find(session: Session, token: str, *, admin_digest: str) -> tuple[int | None, Identity]:
    """Find a token's id and its holder. The admin's token has no id."""
    digest = token_digest(token)
    if hmac.compare_digest(digest, admin_digest):
        return None, ADMIN
    if (found := session.connection().execute(_BY_DIGEST, {"digest": digest}).first()) is None:
        raise UnauthorizedError(_NOT_VALID)
    return found[0], Identity(*found[1:])


def authenticate(session: Session, token: str, *, admin_digest: str) -> Identity:
    return find(session, token, admin_digest=admin_digest)[1]


def holder(session: Session, token_id: int) -> Identity:
    if (found := session.connection().execute(_BY_ID, {"id": token_id}).first()) is None:
        raise UnauthorizedError(_NOT_VALID)
    return Identity(*found[1:])
