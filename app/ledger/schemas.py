import json
from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field, JsonValue

from app.core.schemas import Description, RequestModel, ResponseModel, Score, example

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


Shape = Literal["original", "current"]
TrackingVerdict = Literal["too_few", "tracks", "unclear", "does_not_track"]

MAX_PARAMETER_BYTES = 1 << 16


def _storable(parameters: dict[str, Any]) -> dict[str, Any]:
    if (
        len(json.dumps(parameters, allow_nan=False, ensure_ascii=False).encode())
        > MAX_PARAMETER_BYTES
    ):
        raise ValueError(f"they may take {MAX_PARAMETER_BYTES:,} bytes as JSON")
    return parameters


Parameters = Annotated[dict[str, JsonValue], AfterValidator(_storable)]


class SubmissionChange(RequestModel):
    """Fields that are left out stay."""

    model_config = example(
        {"description": "More leaves", "cv_score": 0.812}, {"public_score": None}
    )

    description: Description | None = None
    parameters: Parameters | None = None
    cv_score: Score | None = Field(
        default=None, description="For a file with no out-of-fold predictions."
    )
    public_score: None = Field(default=None, description="Null takes a reported score back.")


class ScoreChangeRead(ResponseModel):
    board: Literal["public", "private"]
    old: float
    new: float | None = Field(description="Null if the score was taken back.")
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
    cv_score: float | None = Field(description="Of its out-of-fold predictions, or as reported.")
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
    author: str | None = Field(description="The member who made it, or else the team.")
    parameters: dict[str, Any] | None
    uploaded_as: str | None = Field(description="The name that the team's own file had.")
    outdated: list[str] = Field(
        default=[], description="What it was made from that has changed since."
    )


class SubmissionDetail(SubmissionRead):
    has_probabilities: bool = Field(
        default=False, description="Whether the probabilities behind its labels are kept."
    )
    predates_sample: bool = Field(
        default=False, description="If so, `?shape=current` gives its file in the sample's shape."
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


class TrackedFile(ResponseModel):
    submission: int = Field(validation_alias="id")
    description: str
    cv_score: float
    public_score: float


class Tracking(ResponseModel):
    verdict: TrackingVerdict
    message: str
    pairs: int = Field(description="The pairs of files that differ in both scores.")
    agreeing_pairs: int
    rank_correlation: float | None = Field(description="Kendall's tau-b.")
    gap: float | None = Field(
        description="The median of the public score less the validation score."
    )
    files: list[TrackedFile]
