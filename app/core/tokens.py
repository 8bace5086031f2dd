"""Bearer tokens. They are long and random, so a plain SHA-256 is a safe way to keep them."""

import hashlib
import hmac
import os
import secrets
import tempfile
from contextlib import suppress

from sqlalchemy import bindparam, select
from sqlalchemy.orm import Session

from app.db.models import ADMIN_TEAM_ID, Token
from app.errors import InvalidInputError, UnauthorizedError
from app.settings import Settings

_BY_DIGEST = select(Token).filter_by(digest=bindparam("digest"))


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


def find(session: Session, token: str, *, admin_digest: str) -> Token | None:
    """Find a token's row. The admin's has none."""
    digest = token_digest(token)
    if hmac.compare_digest(digest, admin_digest):
        return None
    if (found := session.scalar(_BY_DIGEST, {"digest": digest})) is None:
        raise UnauthorizedError("The token is wrong or has been revoked.")
    return found


def authenticate(session: Session, token: str, *, admin_digest: str) -> int:
    """The id of the token's team."""
    found = find(session, token, admin_digest=admin_digest)
    return found.team_id if found else ADMIN_TEAM_ID
