from datetime import datetime
from typing import Any, Literal

from pydantic import Field

from app.schemas.common import ResponseModel, example


class JobRead(ResponseModel):
    model_config = example(
        {
            "id": 7,
            "kind": "blend",
            "team": 1,
            "state": "succeeded",
            "progress": 1.0,
            "attempt": 1,
            "result": {"blend": 1, "submission": 301},
            "error": None,
            "created_at": "2030-02-08T09:00:00.00Z",
            "started_at": "2030-02-08T09:00:00.03Z",
            "ended_at": "2030-02-08T09:00:00.19Z",
        }
    )

    id: int
    kind: str
    team: int = Field(validation_alias="team_id")
    state: Literal["queued", "running", "succeeded", "failed", "cancelled"]
    progress: float = Field(description="From 0 to 1.")
    attempt: int
    result: dict[str, Any] | None
    error: str | None
    created_at: datetime
    started_at: datetime | None
    ended_at: datetime | None

    @property
    def is_open(self) -> bool:
        return self.state in ("queued", "running")
