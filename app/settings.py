"""Configuration, read from `LEADLINE_*` environment variables."""

import re
from pathlib import Path
from typing import Literal
from urllib.parse import quote

from pydantic import Field, PositiveFloat, PositiveInt, SecretStr
from pydantic_settings import BaseSettings, SettingsConfigDict

GIB = 1024**3
DATABASE_FILE = "leadline.db"


def sqlite_url(path: Path) -> str:
    return f"sqlite:///{quote(str(path))}"


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="LEADLINE_", env_ignore_empty=True, hide_input_in_errors=True, frozen=True
    )

    data_dir: Path = Path("leadline-data")
    database_url: str | None = Field(default=None, repr=False)
    storage_url: str | None = None
    admin_token: SecretStr | None = None

    log_format: Literal["text", "json"] = "text"

    job_time_limit_seconds: PositiveFloat = 4 * 3600
    job_max_attempts: PositiveInt = 3
    job_memory_limit_bytes: PositiveInt | None = None
    worker_grace_seconds: PositiveFloat = 8
    stall_seconds: PositiveFloat = 30

    max_upload_bytes: PositiveInt = 16 * GIB
    max_unpacked_bytes: PositiveInt = 32 * GIB
    max_rows: PositiveInt = 500_000_000
    max_columns: PositiveInt = 25_000

    @property
    def database(self) -> str:
        if self.database_url is None:
            return sqlite_url(self.database_file)
        # PostgreSQL takes both schemes, and SQLAlchemy only the longer.
        return re.sub("^postgres://", "postgresql://", self.database_url)

    @property
    def database_file(self) -> Path:
        return self.data_dir.resolve() / DATABASE_FILE

    @property
    def admin_token_file(self) -> Path:
        return self.data_dir / "admin-token"
