from datetime import datetime
from typing import Literal

from pydantic import Field

from app.core.schemas import ResponseModel, example

Origin = Literal["probe", "upload", "blend", "model", "adjustment", "ensemble", "baseline"]
SubmissionSort = Literal[
    "id",
    "-id",
    "public_score",
    "-public_score",
    "private_score",
    "-private_score",
    "cv_score",
    "-cv_score",
]


class ScoreChangeRead(ResponseModel):
    board: Literal["public", "private"]
    old: float
    new: float
    reason: str
    changed_at: datetime


class QuotaRead(ResponseModel):
    model_config = example(
        {"limit": 5, "used": 2, "remaining": 3, "resets_at": "2030-02-09T00:00:00Z"}
    )

    limit: int | None
    used: int
    remaining: int | None
    resets_at: datetime


class ExactScores(ResponseModel):
    public: float
    private: float | None


class SubmissionRead(ResponseModel):
    id: int = Field(examples=[34])
    team: int = Field(validation_alias="team_id")
    origin: Origin
    feature: str | None = Field(examples=["33"])
    probe_kind: str | None = Field(default=None, examples=["feature"])
    description: str
    file_name: str = Field(default="", examples=["probe-33-ll3f9a0c21d7e4.csv"])
    public_score: float | None = Field(examples=[0.671])
    private_score: float | None
    cv_score: float | None = Field(description="Of its out-of-fold predictions, if it has any.")
    exact_scores: ExactScores | None = Field(
        default=None, description="Hosted: unrounded. Teams see them after the close."
    )
    score_decimals: int | None
    score_rounding: str | None
    held_back: bool = Field(description="The Ladder repeated the team's best score.")
    duplicate_of: int | None = Field(description="The team's first file with these predictions.")
    submitted_at: datetime | None
    created_at: datetime
    cv_rows: int | None = Field(description="How many training rows its `cv_score` is of.")


class SubmissionDetail(SubmissionRead):
    has_probabilities: bool = Field(
        default=False, description="Whether the probabilities behind its labels are kept."
    )
    parents: list[int] = Field(description="The submissions that this one was computed from.")
    tables: dict[str, int] = Field(description="The version of each table that it came from.")
    job: int | None = Field(validation_alias="job_id")
    blend: int | None = None
    model: int | None = None
    history: list[ScoreChangeRead] = Field(default=[], description="Scores that were replaced.")


class FileCheck(ResponseModel):
    valid: Literal[True] = True
    rows: int
    duplicate_of: int | None
    warnings: list[str]
