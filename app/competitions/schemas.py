from datetime import UTC, datetime
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import AfterValidator, AwareDatetime, BeforeValidator, Field, field_validator

from app.core.schemas import MAX_ID, SLUG_PATTERN, Name, RequestModel, ResponseModel, example
from app.methods.scoring.display import Rounding
from app.methods.scoring.metric import TaskTypeName
from app.methods.scoring.registry import METRICS

if TYPE_CHECKING:
    MetricName = str
else:
    MetricName = Literal[tuple(METRICS)]

Names = Annotated[list[Name], Field(min_length=1, max_length=1000)]


def _as_label(value: object) -> object:
    return str(value).lower() if isinstance(value, bool) else value


def _in_utc(moment: datetime) -> datetime:
    if not 1970 < moment.year < 9999:
        raise ValueError("the year is out of range")
    return moment.astimezone(UTC)


Deadline = Annotated[AwareDatetime, AfterValidator(_in_utc)]


class Ladder(RequestModel):
    """A team sees a new public score only if it beats the team's best by more than a step."""

    step: float | None = Field(
        default=None, gt=0, description="By default, the standard error of the difference."
    )


class Rules(RequestModel):
    """What can be changed after a competition is made. Fields that are left out stay."""

    model_config = example({"daily_limit": 5, "deadline": "2030-05-07T23:59:00Z"})

    positive_class: Annotated[Name | None, BeforeValidator(_as_label)] = Field(
        default=None,
        description="Needed for two classes other than 1 and 0, true and false, or yes and no.",
    )
    public_fraction: float | None = Field(
        default=None,
        gt=0,
        le=1,
        description="The share of test rows that the public score uses. A solution's Usage"
        " column overrides it.",
    )
    public_by: Name | None = Field(
        default=None,
        description="A test column, such as a date. The public rows are then the first"
        " `public_fraction` in its order, and not drawn at random.",
    )
    score_decimals: int = Field(
        default=5, ge=0, le=15, description="If left out, imported scores correct it."
    )
    score_rounding: Rounding = "truncate"
    daily_limit: int | None = Field(
        default=None, ge=1, le=10**9, description="Submissions per team and UTC day."
    )
    deadline: Deadline | None = Field(
        default=None, description="When a hosted competition closes and shows its private board."
    )
    finals: int = Field(default=2, ge=1, le=100, description="How many entries per team count.")
    team_jobs: bool = Field(
        default=False, description="Whether teams may run jobs in a hosted competition."
    )
    ladder: Ladder | None = None
    description: str | None = Field(
        default=None,
        max_length=50_000,
        pattern=r"^[^\x00]*$",
        description="The task and its rules for teams, in Markdown. HTML is shown as text.",
    )


class CompetitionCreate(Rules):
    model_config = example(
        {
            "slug": "dont-overfit-ii",
            "metric": "auc",
            "id_column": "id",
            "target": "target",
            "public_fraction": 0.1,
            "score_decimals": 3,
            "daily_limit": 5,
        }
    )

    slug: str = Field(pattern=SLUG_PATTERN)
    metric: MetricName
    metric_options: dict[str, Any] = Field(
        default={}, description="`GET /v1/metrics` lists each metric's."
    )
    id_column: Name | Names | None = Field(
        default="id", description="Or several that make an id together, or null for row numbers."
    )
    target: Name | Names = Field(
        default="target", description="Or several, whose scores are averaged."
    )
    weight_column: Name | None = Field(
        default=None, description="The rows' weights, in the solution and perhaps in `train`."
    )
    seed: int | None = Field(
        default=None,
        ge=0,
        le=MAX_ID,
        description="Splits a solution that has no Usage column. Random by default, and secret.",
    )


class CompetitionRead(ResponseModel):
    slug: str
    metric: str
    metric_options: dict[str, Any]
    id_column: str | list[str] | None = Field(validation_alias="id_columns")
    target: str | list[str] = Field(validation_alias="targets")
    weight_column: str | None
    positive_class: str | None
    public_fraction: float | None
    public_by: str | None
    seed: int | None = Field(description="Shown to the admin alone.")
    score_decimals: int
    score_rounding: Rounding
    daily_limit: int | None
    deadline: datetime | None
    finals: int
    team_jobs: bool
    ladder: Ladder | None
    created_at: datetime
    hosted: bool
    description: str | None
    own_deadline: datetime | None = Field(
        default=None, description="The caller's team's, which may be later."
    )
    last_deadline: datetime | None = Field(
        default=None, description="Private scores stay hidden until then."
    )
    closed: bool = Field(default=False, description="Whether `own_deadline` has passed.")
    ended: bool = Field(default=False, description="Whether `last_deadline` has passed.")

    @field_validator("id_column", "target")
    @classmethod
    def _as_it_was_given(cls, names: str | list[str] | None) -> str | list[str] | None:
        return names[0] if isinstance(names, list) and len(names) == 1 else names or None


class MetricRead(ResponseModel):
    name: str
    title: str
    description: str
    task_type: TaskTypeName | None = Field(description="Null where its options decide.")
    higher_is_better: bool | None
    options: dict[str, Any] = Field(description="The JSON schema of each of its `metric_options`.")
