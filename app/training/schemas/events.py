from collections.abc import Iterable

from pydantic import Field

from app.core.queue import Lane
from app.core.schemas import ResponseModel
from app.jobs.kinds import Inputs, JobKind
from app.methods.features.events.columns import Events


class EventInputs(Inputs, frozen=True):
    event_features: str | None = None
    """The digest of the log's features, if they have been computed before."""

    def stored_files(self) -> Iterable[str]:
        return [self.event_features] if self.event_features else []


class EventFeaturesResult(ResponseModel):
    file: str = Field(description="The path of the table, which has a row for each entity.")
    entities: int
    features: int
    cached: bool
    warnings: list[str]


EVENT_FEATURES = JobKind(
    "event_features", Events, EventInputs, EventFeaturesResult, Lane.LONG, ("events",)
)
