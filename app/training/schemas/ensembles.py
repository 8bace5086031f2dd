from collections.abc import Iterable
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from app.competitions.suitability import EnsembleMethod
from app.core.schemas import ObjectId, RequestModel, ResponseModel, example
from app.jobs.kinds import Inputs, JobKind
from app.ledger.files import FileRef
from app.methods.options import Seed
from app.methods.scoring.metric import Metric
from app.probing.schemas.evidence import PinnedScore


class EnsembleRequest(RequestModel):
    """`greedy` and `stack` learn from out-of-fold predictions, and `quiz` from public RMSEs."""

    model_config = example(
        {"method": "rank", "submissions": [3, 7], "weights": [2, 1]},
        {"method": "stack", "submissions": [3, 7, 8]},
    )

    method: EnsembleMethod
    submissions: list[ObjectId] = Field(min_length=2, max_length=1000)
    weights: list[Annotated[float, Field(ge=0, le=1e15)]] | None = Field(
        default=None,
        max_length=1000,
        description="For `mean`, `rank`, `geometric` and `vote`: one for each submission.",
    )
    soft: bool | None = Field(
        default=None, description="For `vote`. By default it is, unless the metric is accuracy."
    )
    seed: Seed = 0

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if len(set(self.submissions)) < len(self.submissions):
            raise ValueError("name each submission once, and use `weights` to count one more")
        if self.weights is not None:
            if self.method in ("greedy", "stack", "quiz"):
                raise ValueError(f"`{self.method}` finds its own weights, so leave `weights` out")
            if len(self.weights) != len(self.submissions) or not sum(self.weights):
                raise ValueError("give one weight for each submission, and not all zero")
        if self.soft is not None and self.method != "vote":
            raise ValueError("`soft` is an option of `vote` alone")
        return self

    def is_hard_vote(self, metric: Metric) -> bool:
        is_soft = metric.name != "accuracy" if self.soft is None else self.soft
        return self.method == "vote" and not is_soft


class EnsembleInputs(Inputs, frozen=True):
    files: list[FileRef]
    out_of_fold: list[str]
    """A digest for each file, or none unless all have one."""
    scored: list[PinnedScore]

    def stored_files(self) -> Iterable[str]:
        return [
            *self.out_of_fold,
            *(digest for file in self.files for digest in file.stored_files()),
        ]


class Comparison(ResponseModel):
    """An ensemble beside its best member, on their out-of-fold predictions."""

    verdict: Literal["better", "within_noise", "worse", "unknown"]
    message: str
    best_member: int | None = None
    gain: float | None = Field(default=None, description="Positive if the ensemble is better.")
    standard_error: float | None = None


class EnsembleResult(ResponseModel):
    """Members are keyed by their ids. With several targets, each figure is the targets' mean."""

    submission: int
    weights: dict[str, float]
    correlations: dict[str, dict[str, float]]
    cv_score: float | None = Field(description="If all members have out-of-fold predictions.")
    cv_rows: int | None
    member_cv_scores: dict[str, float | None] | None = Field(description="On the same rows.")
    comparison: Comparison


ENSEMBLE = JobKind("ensemble", EnsembleRequest, EnsembleInputs, EnsembleResult)
