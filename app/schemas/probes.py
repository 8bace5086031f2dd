from typing import Literal, Self

from pydantic import Field, model_validator

from app.schemas.common import Name, RequestModel, example


class FeatureProbes(RequestModel):
    """One file per feature: all that are unprobed, the named ones, or the most promising."""

    model_config = example({"kind": "feature", "count": 5}, {"kind": "feature", "features": ["33"]})

    kind: Literal["feature"] = "feature"
    features: list[Name] | None = Field(default=None, min_length=1)
    count: int | None = Field(
        default=None,
        ge=1,
        le=10**6,
        description="So many, in order of train AUC's distance from 0.5.",
    )

    @model_validator(mode="after")
    def _one_way_of_choosing(self) -> Self:
        if self.features and self.count:
            raise ValueError("give `features` or `count`, not both")
        return self
