from collections.abc import Iterable
from datetime import datetime
from typing import TYPE_CHECKING, Annotated, Any, Literal, Union

from pydantic import AliasPath, BaseModel, BeforeValidator, Discriminator, Field

from app.core.queue import Lane
from app.core.schemas import ResponseModel, with_default
from app.jobs.kinds import USUAL_TABLES, JobKind
from app.methods.recipes import DEFAULT_RECIPE, RECIPES
from app.methods.recipes.recipe import Recipe
from app.tables.stored import TableInfo, TableName
from app.training.columns import ModelColumns
from app.training.schemas.events import EventInputs

if TYPE_CHECKING:
    ModelRequest = Recipe
else:
    ModelRequest = Annotated[
        Union[RECIPES],  # noqa: UP007
        Discriminator("recipe"),
        BeforeValidator(with_default("recipe", DEFAULT_RECIPE)),
    ]


class SizeReport(ResponseModel):
    """Means and deviations over the outer resamples, on the rows that each left out."""

    size: int
    selected: bool
    score: float | None = Field(description="AUC, or else log loss or RMSE.")
    score_deviation: float | None
    auc: float | None = None
    auc_deviation: float | None = None
    sensitivity: float | None = None
    sensitivity_deviation: float | None = None
    specificity: float | None = None
    specificity_deviation: float | None = None


class MemberReport(ResponseModel):
    name: str
    cv_score: float | None
    weight: float = Field(description="Zero if it was left out.")
    loss: float | None = Field(default=None, description="`text_ensemble`: its own log loss.")
    contribution: float | None = Field(
        default=None, description="`text_ensemble`: how much higher the loss is without it."
    )
    chosen: dict[str, Any] = {}


class FitReport(ResponseModel):
    """What was fitted for one target."""

    chosen: dict[str, Any] = Field(default={}, description="The settings that tuning chose.")
    tuning: list[dict[str, Any]] = Field(default=[], description="Each setting that was tried.")
    importances: dict[str, float] = Field(description="Shares of the whole, the largest first.")
    target_transform: str | None = Field(
        default=None,
        description="The scale that it learnt on, which is that of `coefficients` and of a"
        " write-up's `tuning`.",
    )
    decision_rule: dict[str, Any] = Field(
        default={}, description="The threshold, cut-points or line that was fitted for the metric."
    )
    codes: list[str] = Field(default=[], description="Numbers that were used as categories too.")
    families: dict[str, list[str]] = Field(default={}, description="Columns that were pooled.")
    sizes: list[SizeReport] | None = Field(default=None, description="`rfe_elastic_net`.")
    selected: list[str] | None = Field(default=None, description="`rfe_elastic_net`, best first.")
    coefficients: dict[str, float] | None = Field(
        default=None, description="Linear recipes, for features standardised by the training rows."
    )
    intercept: float | None = None
    members: list[MemberReport] | None = Field(
        default=None, description="`auto`, `boosting` and `text_ensemble`."
    )
    class_shares: dict[str, float] | None = Field(
        default=None, description="Those that its probabilities are calibrated for."
    )


class TargetReport(FitReport):
    cv_score: float | None


class ModelReport(FitReport):
    validation: Literal["stratified", "grouped", "time_ordered"]
    fold_scores: list[float]
    validated_rows: int
    extra_rows: int = Field(default=0, description="Those of `extra_train` that it learnt from.")
    skipped: dict[str, str] = Field(description="Columns that took no part, each with the reason.")
    warnings: list[str]
    event_features: str | None = Field(default=None, description="The path of the feature table.")
    targets: dict[str, TargetReport] | None = Field(
        default=None, description="If there are several."
    )


class ModelSummary(ResponseModel):
    id: int
    team: int = Field(validation_alias="team_id")
    submission: int = Field(validation_alias="submission_id")
    recipe: str
    cv_score: float = Field(description="By the competition's metric, on held-out rows.")
    cv_deviation: float | None = Field(description="Of the folds' scores.")
    public_score: float | None = Field(validation_alias=AliasPath("submission", "public_score"))
    seed: int = Field(validation_alias=AliasPath("options", "seed"))
    options: dict[str, Any]
    tables: dict[str, int] = Field(description="The version of each table that it came from.")
    created_at: datetime


class ModelRead(ModelReport, ModelSummary):
    pass


class ModelInputs(EventInputs, frozen=True):
    columns: ModelColumns


class ModelResult(ResponseModel):
    model: int
    submission: int
    cv_score: float
    warnings: list[str]


class PinnedRows(BaseModel, frozen=True):
    digest: str
    info: TableInfo


class PredictionInputs(ModelInputs, frozen=True):
    model: int
    cache: dict[str, str]
    """The pickled model's digest, under the key of the libraries that wrote it."""
    chosen: list[list[dict[str, Any]]] = []
    """For each target, the members that a search chose."""
    rows: PinnedRows

    def stored_files(self) -> Iterable[str]:
        return [*super().stored_files(), *self.cache.values(), self.rows.digest]


class PredictionsResult(ResponseModel):
    file: str = Field(description="The path to get the predictions from.")
    rows: int
    refitted: bool = Field(description="Whether the model had to be fitted again.")
    warnings: list[str]


# The type checker sees the union of the recipes as their abstract base.
_REQUEST: Any = ModelRequest
_TABLES: tuple[TableName, ...] = (*USUAL_TABLES, "extra_train", "events")
TRAINING: JobKind[Recipe, ModelInputs, ModelResult] = JobKind(
    "model", _REQUEST, ModelInputs, ModelResult, Lane.LONG, _TABLES
)
PREDICTIONS: JobKind[Recipe, PredictionInputs, PredictionsResult] = JobKind(
    "predictions", _REQUEST, PredictionInputs, PredictionsResult, Lane.LONG, _TABLES
)
