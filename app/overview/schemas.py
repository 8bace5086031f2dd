from typing import Literal

from pydantic import Field

from app.competitions.schemas import CompetitionRead
from app.competitions.suitability import EnsembleMethod, ProbeKind
from app.core.schemas import ResponseModel
from app.ledger.schemas import QuotaRead, SubmissionRead

Action = Literal["tables", "rules", "teams", "probe", "score", "blend", "train", "submit", "wait"]


class Coverage(ResponseModel):
    kinds: list[ProbeKind] = Field(description="Those that suit the metric, the best first.")
    scored: int
    waiting: int = Field(description="Handed out, and not scored yet.")
    features: int = Field(description="Those that can be probed singly.")
    features_scored: int


class NextStep(ResponseModel):
    action: Action
    message: str


class Overview(ResponseModel):
    """Of the caller's own team, for the admin too."""

    competition: CompetitionRead
    team: int
    tables: list[str]
    may_run_jobs: bool
    quota: QuotaRead
    submissions: int
    best_public: SubmissionRead | None
    best_validated: SubmissionRead | None
    probes: Coverage
    blends: list[str] = Field(description="The methods that suit the competition.")
    ensembles: list[EnsembleMethod]
    trains_models: bool
    next_step: NextStep
