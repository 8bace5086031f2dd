"""Alembic's entry point, for `leadline migrate` and for `alembic revision --autogenerate`."""

from collections.abc import Mapping
from typing import Literal

from alembic import context
from sqlalchemy import Connection

from app.db.base import UtcDateTime
from app.db.engine import open_engine
from app.db.models import Competition
from app.settings import Settings

metadata = Competition.metadata


def is_ours(name: str | None, kind: str, _parents: Mapping[str, object]) -> bool:
    """On SQLite the job engine's tables share our namespace."""
    return kind != "table" or name in metadata.tables


def render(_kind: str, item: object, _context: object) -> str | Literal[False]:
    """A migration must not import the application, which goes on changing."""
    return "sa.DateTime()" if isinstance(item, UtcDateTime) else False


def run(connection: Connection) -> None:
    context.configure(
        connection,
        target_metadata=metadata,
        include_name=is_ours,  # type: ignore[arg-type]
        render_item=render,
        render_as_batch=True,
    )
    with context.begin_transaction():
        context.run_migrations()


if given := context.config.attributes.get("connection"):
    run(given)
else:
    with open_engine(Settings().database, foreign_keys=False).begin() as own:
        run(own)
