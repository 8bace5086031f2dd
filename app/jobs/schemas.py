import operator
from datetime import datetime
from functools import reduce
from typing import Any, Literal

from pydantic import AliasChoices, AliasPath, Field, create_model

from app.core.schemas import ResponseModel, example
from app.jobs.kinds import JobKind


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
    method: str | None = Field(
        default=None,
        validation_alias=AliasChoices(
            "method", AliasPath("options", "recipe"), AliasPath("options", "method")
        ),
        description="The recipe or method that was asked for.",
    )
    team: int = Field(validation_alias="team_id")
    state: Literal["queued", "running", "succeeded", "failed", "cancelled"]
    progress: float = Field(description="From 0 to 1.")
    attempt: int
    result: dict[str, Any] | None = Field(
        description="As the route that starts its kind describes."
    )
    error: str | None
    created_at: datetime
    started_at: datetime | None
    ended_at: datetime | None

    @property
    def is_open(self) -> bool:
        return self.state in ("queued", "running")


def starts(*kinds: JobKind[Any, Any, Any]) -> dict[str, Any]:
    """A route's options that describe, in OpenAPI, the result of the job that it starts."""
    results: Any = reduce(operator.or_, (kind.result for kind in kinds))
    name = kinds[-1].result.__name__.removesuffix("Result") + "Job"
    typed = create_model(name, __base__=JobRead, result=(results | None, ...))
    return {"status_code": 202, "responses": {202: {"model": typed}}}
