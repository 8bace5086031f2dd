from datetime import datetime
from typing import Literal, Self

from pydantic import Field, model_validator

from app.core.schemas import Name, ObjectId, RequestModel, ResponseModel, Score, example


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


class LikelyFile(ResponseModel):
    submission: int
    description: str
    reasons: list[str]


class HistoryItemRead(ResponseModel):
    """A row of Kaggle's submission history."""

    id: int
    ref: str | None
    file_name: str
    submitted_at: datetime
    description: str
    status: Literal["pending", "complete", "error"]
    public_score: float | None
    private_score: float | None
    submission: int | None = Field(default=None, validation_alias="submission_id")
    by_hand: bool = Field(description="A person has said which file it is, or that it has none.")
    likely: list[LikelyFile] = Field(
        default=[], description="If it has no file: the likeliest first."
    )


class Link(RequestModel):
    model_config = example({"submission": 12})

    submission: ObjectId | None = Field(description="Null keeps the row as a record with no file.")


class ImportRead(ResponseModel):
    id: int
    author: str
    recorded: int
    created_at: datetime


class UnmatchedRow(HistoryItemRead):
    line: int


class ScoresRecorded(ResponseModel):
    model_config = example({"recorded": 5, "unchanged": 0, "unscored": 0, "unmatched": []})

    recorded: int = 0
    unchanged: int = 0
    unscored: int = Field(default=0, description="Rows with no score: empty, pending or failed.")
    unmatched: list[UnmatchedRow] = Field(
        default=[], description="History rows that have no file in the team's ledger."
    )
    matched_by_name: list[HistoryItemRead] = Field(
        default=[], description="Rows that have just found a file without a token."
    )
    import_id: int | None = Field(
        default=None, description="For undoing a file that changed something."
    )
    cut_short: bool = Field(default=False, description="The listing may lack older rows.")
    score_decimals: int | None = Field(
        default=None, description="The board's, if they have just been learnt."
    )
    warnings: list[str] = []
