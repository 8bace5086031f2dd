"""What every blend method takes and gives."""

from abc import abstractmethod
from dataclasses import dataclass

from pydantic import BaseModel, ConfigDict, Field

from app.methods.arrays import Floats
from app.methods.probing.evidence import Evidence


@dataclass(frozen=True)
class BlendFit:
    train_weight: float
    raw: Floats
    coefficients: Floats
    predictions: Floats


class BlendMethod(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    method: str
    train_weight: float | None = Field(
        default=None,
        ge=0,
        le=1,
        description="1 is train only, 0 is public only. By default, the training rows' share of"
        " the training and public rows.",
    )

    @abstractmethod
    def fit(self, evidence: Evidence) -> BlendFit: ...
