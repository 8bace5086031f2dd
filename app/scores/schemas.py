from datetime import datetime
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from app.core.schemas import Name, ObjectId, RequestModel, ResponseModel, example


def _not_boolean(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("a score is a number")
    return value


Score = Annotated[float, BeforeValidator(_not_boolean)]


class ScorePost(RequestModel):
    submission: ObjectId | None = None
    feature: Name | None = None
    public_score: Score
    private_score: Score | None = None

    @model_validator(mode="after")
    def _one_subject(self) -> Self:
        if (self.submission is None) == (self.feature is None):
            raise ValueError("give either `submission` or `feature`")
        return self


class HistoryItemRead(ResponseModel):
    """A row of Kaggle's submission history."""

    ref: str | None
    file_name: str
    submitted_at: datetime
    description: str
    status: Literal["pending", "complete", "error"]
    public_score: float | None
    private_score: float | None
    submission: int | None = Field(default=None, validation_alias="submission_id")


class UnmatchedRow(HistoryItemRead):
    line: int


class ScoresRecorded(ResponseModel):
    model_config = example({"recorded": 5, "unchanged": 0, "unscored": 0, "unmatched": []})

    recorded: int = 0
    unchanged: int = 0
    unscored: int = Field(default=0, description="Rows with no score: empty, pending or failed.")
    unmatched: list[UnmatchedRow] = Field(
        default=[], description="History rows whose file name holds no token of this team's."
    )
