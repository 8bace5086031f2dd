from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Discriminator, Field, model_validator

from app.core.schemas import Name, RequestModel, ResponseModel, example, with_default
from app.jobs.kinds import Inputs, JobKind
from app.methods.options import Seed
from app.probing.schemas.evidence import Caveats, Pinned

MOST_PLANNED = 100


class FeatureProbes(RequestModel):
    """One file per feature: all that are unprobed, the named ones, or the most promising."""

    model_config = example({"kind": "feature", "count": 5}, {"kind": "feature", "features": ["33"]})

    kind: Literal["feature"]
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


class PlannedProbes(RequestModel):
    """The files that teach the most, given the scores so far and the probes that await theirs."""

    model_config = example({"kind": "planned", "count": 5})

    kind: Literal["planned"]
    count: int | None = Field(
        default=None, ge=1, le=MOST_PLANNED, description="By default, what the quota has left."
    )
    seed: Seed = 0


class ConstantProbes(RequestModel):
    """As many constant files as fix the class shares, under log loss."""

    kind: Literal["constant"]


class RowSumProbe(RequestModel):
    """The sum of the standardised features, whose score helps to calibrate a simulation."""

    kind: Literal["row_sum"]


ProbeRequest = Annotated[
    FeatureProbes | PlannedProbes | ConstantProbes | RowSumProbe,
    Discriminator("kind"),
    BeforeValidator(with_default("kind", "feature")),
]


class ProbesResult(ResponseModel):
    submissions: list[int]
    zip: str = Field(description="The path that downloads them all.")


class FeatureProbesResult(ProbesResult):
    features: list[str]
    skipped: dict[str, str] = Field(description="Columns that cannot be probed, with the reason.")


class PlannedProbesResult(ProbesResult, Caveats):
    expected_gain: float = Field(description="In private score, from these probes.")
    gains: list[float]
    remaining_gain: float = Field(description="What all later probes could add.")
    worthwhile: bool = Field(
        default=True, description="False if the gain would be lost in the private rows' luck."
    )


FEATURE_PROBES = JobKind("feature_probes", FeatureProbes, Inputs, FeatureProbesResult)
PLANNED_PROBES = JobKind("planned_probes", PlannedProbes, Pinned, PlannedProbesResult)
CONSTANT_PROBES = JobKind("constant_probes", ConstantProbes, Inputs, ProbesResult)
ROW_SUM_PROBES = JobKind("row_sum_probes", RowSumProbe, Inputs, ProbesResult)
