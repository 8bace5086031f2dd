from datetime import datetime
from typing import TYPE_CHECKING, Annotated, Any, Union

from pydantic import BeforeValidator, Field

from app.methods.probing.blends import BLEND_METHODS, DEFAULT_BLEND
from app.methods.probing.blends.method import BlendMethod
from app.schemas.common import ResponseModel


def _with_default_method(body: object) -> object:
    return {"method": DEFAULT_BLEND} | body if isinstance(body, dict) else body


if TYPE_CHECKING:
    BlendRequest = BlendMethod
else:
    BlendRequest = Annotated[
        Union[BLEND_METHODS],  # noqa: UP007
        Field(discriminator="method"),
        BeforeValidator(_with_default_method),
    ]


class FeatureReport(ResponseModel):
    feature: str
    train_auc: float
    public_auc: float | None = Field(description="Null if the feature has no scored probe.")
    raw: float
    coefficient: float


class BlendReport(ResponseModel):
    train_weight: float
    features: list[FeatureReport]
    skipped: dict[str, str] = Field(description="Columns that took no part, each with the reason.")
    warnings: list[str]


class BlendSummary(ResponseModel):
    id: int
    team: int = Field(validation_alias="team_id")
    submission: int = Field(validation_alias="submission_id")
    method: str
    options: dict[str, Any]
    tables: dict[str, int] = Field(description="The version of each table that it came from.")
    created_at: datetime


class BlendRead(BlendReport, BlendSummary):
    coefficients: dict[str, float] = Field(examples=[{"33": 0.1778, "65": 0.171, "70": -0.059}])
