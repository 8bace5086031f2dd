from datetime import datetime
from typing import TYPE_CHECKING, Annotated, Any, Union

from pydantic import BeforeValidator, Discriminator, Field

from app.core.schemas import ResponseModel, with_default
from app.jobs.kinds import JobKind
from app.methods.probing.blends import BLEND_METHODS, DEFAULT_BLEND
from app.methods.probing.blends.method import BlendMethod
from app.probing.schemas.evidence import Caveats, Pinned, PublicRows

if TYPE_CHECKING:
    BlendRequest = BlendMethod
else:
    BlendRequest = Annotated[
        Union[BLEND_METHODS],  # noqa: UP007
        Discriminator("method"),
        BeforeValidator(with_default("method", DEFAULT_BLEND)),
    ]


class FeatureReport(ResponseModel):
    feature: str
    train_auc: float | None = None
    public_auc: float | None = Field(description="Null if the feature has no scored probe.")
    raw: float | None = None
    coefficient: float
    low: float | None = Field(default=None, description="`posterior`: the 90% interval.")
    high: float | None = None
    probability: float | None = Field(default=None, description="`posterior`: that it matters.")


class CorrectionReport(ResponseModel):
    text: str = Field(examples=["3% higher overall"])
    size: float = Field(description="Its root mean square, in deviations of the noise.")


class BlendReport(Caveats):
    members: dict[str, float] = Field(
        default={}, description="`posterior`: the weights of the submissions that it starts from."
    )
    corrections: list[CorrectionReport] = Field(
        default=[], description="`posterior`: what the scores changed, the largest first."
    )
    changed_labels: int | None = Field(
        default=None, description="`posterior`: how many differ from the best scored member's."
    )
    public_rows: PublicRows | None = Field(
        default=None, description="`posterior`: how the board is split, if that is known."
    )
    train_weight: float
    features: list[FeatureReport]
    skipped: dict[str, str] = Field(description="Columns that took no part, each with the reason.")
    intercept: float | None = None
    active_features: float | None = Field(default=None, description="How many seem to matter.")
    curve: list[tuple[float, float]] | None = Field(
        default=None, description="`calibrated`: raw and final coefficient."
    )
    calibration: dict[str, Any] | None = Field(
        default=None, description="`calibrated`: the simulated world, and how well it matches."
    )


class Interval(ResponseModel):
    """It holds the score nine times in ten."""

    mean: float
    low: float
    high: float


class Forecast(ResponseModel):
    public: Interval
    private: Interval


class BlendSummary(ResponseModel):
    id: int
    team: int = Field(validation_alias="team_id")
    submission: int = Field(validation_alias="submission_id")
    method: str
    scores: int = Field(description="How many it used.")
    forecast: Forecast | None = Field(description="For `posterior` without a `train_weight`.")
    options: dict[str, Any]
    tables: dict[str, int] = Field(description="The version of each table that it came from.")
    created_at: datetime


class BlendRead(BlendReport, BlendSummary):
    coefficients: dict[str, float] = Field(examples=[{"33": 0.1778, "65": 0.171, "70": -0.059}])


class BlendResult(ResponseModel):
    blend: int
    submission: int
    warnings: list[str]


# The type checker sees the union of the methods as their abstract base.
_REQUEST: Any = BlendRequest
BLEND: JobKind[BlendMethod, Pinned, BlendResult] = JobKind("blend", _REQUEST, Pinned, BlendResult)
