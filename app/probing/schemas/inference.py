from collections.abc import Iterable
from datetime import datetime
from typing import Literal

from pydantic import Field

from app.competitions.schemas import Ladder
from app.core.queue import Lane
from app.core.schemas import Name, RequestModel, ResponseModel, example
from app.jobs.kinds import Inputs, JobKind, NoOptions
from app.ledger.files import FileRef
from app.methods.options import Seed
from app.methods.probing.rehearsal import Point, Strategy
from app.methods.probing.simulation import World
from app.methods.recipes.options import ClassShares, WantedShares
from app.methods.scoring.display import Rounding
from app.probing.schemas.blends import BlendRequest, Forecast, Interval
from app.probing.schemas.evidence import Caveats, Pinned, PublicRows


class ShareWindow(ResponseModel):
    """The class shares among the training rows of the last days."""

    days: int
    rows: int
    shares: dict[str, float]
    distance: float = Field(description="From the probed shares: half the sum of the differences.")


class SharePeriod(ResponseModel):
    start: datetime
    rows: int
    shares: dict[str, float]


class PriorsRead(ResponseModel):
    model_config = example(
        {"shares": {"open": 0.94, "closed": 0.06}, "error": 2e-7, "submissions": [1]}
    )

    shares: dict[str, float] = Field(description="Among the public rows.")
    error: float = Field(description="The most by which the scores' rounding can move a share.")
    submissions: list[int]
    windows: list[ShareWindow] = Field(default=[], description="Where training rows have dates.")
    nearest_window: ShareWindow | None = None


class Adjustment(RequestModel):
    """Shares may be given as counts."""

    model_config = example({}, {"source_shares": {"open": 0.5, "closed": 0.5}})

    source_shares: ClassShares | None = Field(
        default=None,
        description="Those that the file was calibrated for. By default, its own mean."
        " A model's report has its `class_shares`.",
    )
    shares: WantedShares | None = Field(default=None, description="By default, the probed ones.")
    time_column: Name | None = Field(default=None, description="For `recent` shares.")


class SimulationRequest(RequestModel):
    seed: Seed = 0


class RehearsalRequest(RequestModel):
    """The board's rules default to the competition's."""

    model_config = example({"strategy": "planned", "probes": 50})

    against: Literal["training", "simulation", "solution"] | None = Field(
        default=None,
        description="By default held-out `training` rows, but a `simulation` with a `world`, with"
        " feature probes, or with fewer than 500 rows. `solution` is for the admin.",
    )
    public_rows: PublicRows | None = Field(
        default=None, description="For `training`. By default, as the real board is known to be."
    )
    world: World | None = Field(default=None, description="By default, one like this competition.")
    strategy: Strategy = "planned"
    blend: BlendRequest | None = Field(
        default=None, description="For the `feature` strategy. By default `posterior`."
    )
    probes: int | None = Field(
        default=None, ge=0, le=1000, description="By default 100, and 20 against `training`."
    )
    daily_limit: int | None = Field(default=None, ge=1, le=100, description="5 if there is none.")
    score_decimals: int | None = Field(default=None, ge=0, le=15)
    score_rounding: Rounding | None = None
    ladder: Ladder | None = Field(default=None, description="Give null to rehearse without it.")
    seed: Seed = 0


class AdjustmentInputs(Inputs, frozen=True):
    file: FileRef
    shares: list[float]
    source: list[float] | None
    probes: list[int]

    def stored_files(self) -> Iterable[str]:
        return self.file.stored_files()


class AdjustmentResult(ResponseModel):
    submission: int


class ForecastInputs(Pinned, frozen=True):
    files: list[FileRef]
    submitted: list[int] = []
    """Those of the files that have a public score."""
    finals: int = 0

    def stored_files(self) -> Iterable[str]:
        return [
            *super().stored_files(),
            *(digest for file in self.files for digest in file.stored_files()),
        ]


class ForecastResult(Forecast, Caveats):
    submission: int


class Candidate(ResponseModel):
    submission: int
    public: Interval
    private: Interval | None = Field(description="Null where nothing allows a forecast.")


class RecommendationResult(Caveats):
    submissions: list[int] = Field(description="The finals.")
    ranking: list[Candidate]


class SimulationResult(ResponseModel):
    world: World = Field(description="The one that looks most like this competition.")
    observed: dict[str, float]
    simulated: dict[str, float]
    example: dict[str, list[float]] = Field(description="The features' AUCs in one draw of it.")


class Reference(ResponseModel):
    public: float
    private: float


class RehearsalResult(ResponseModel):
    curve: list[Point] = Field(description="The blend's scores against the probes spent.")
    world: World | None
    public_rows: PublicRows | None = Field(default=None, description="`training`: what was played.")
    reference: Reference | None = Field(
        default=None, description="`training`: a boosted model that stands in for the team's own."
    )


ADJUSTMENT = JobKind("adjustment", Adjustment, AdjustmentInputs, AdjustmentResult)
FORECAST = JobKind("forecast", NoOptions, ForecastInputs, ForecastResult)
RECOMMENDATION = JobKind("recommendation", NoOptions, ForecastInputs, RecommendationResult)
SIMULATION = JobKind("simulation", SimulationRequest, Pinned, SimulationResult, Lane.LONG)
REHEARSAL = JobKind("rehearsal", RehearsalRequest, Pinned, RehearsalResult, Lane.LONG)
