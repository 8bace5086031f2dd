"""Running the migrations, from a checkout or from an installed package."""

from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import Connection, text

from app.db.engine import open_engine
from app.errors import ConflictError

_PACKAGED = Path(__file__).with_name("migrations")
_IN_CHECKOUT = Path(__file__).parents[2] / "alembic"
_POSTGRES_LOCK = 0x1EAD11E


def _config() -> Config:
    config = Config()
    scripts = _PACKAGED if _PACKAGED.is_dir() else _IN_CHECKOUT
    config.set_main_option("script_location", str(scripts).replace("%", "%%"))
    return config


def is_up_to_date(connection: Connection) -> bool:
    scripts = ScriptDirectory.from_config(_config())
    current = MigrationContext.configure(connection).get_current_revision()
    if current and current not in {script.revision for script in scripts.walk_revisions()}:
        raise ConflictError("The database was written by a newer Leadline. Upgrade this one.")
    return current == scripts.get_current_head()


def upgrade(database_url: str) -> None:
    """All pending migrations, in one transaction."""
    # SQLite alters a table by copying and dropping it, which would cascade to its children.
    engine = open_engine(database_url, foreign_keys=False)
    with engine.execution_options(writes=True).begin() as connection:
        if engine.dialect.name == "postgresql":
            connection.execute(text("SELECT pg_advisory_xact_lock(:key)"), {"key": _POSTGRES_LOCK})
        if not is_up_to_date(connection):
            config = _config()
            config.attributes["connection"] = connection
            command.upgrade(config, "head")
    engine.dispose()
