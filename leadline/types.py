"""The shapes of requests and answers. `make types` writes this file."""

from __future__ import annotations

from typing import Any, Literal, NotRequired, TypedDict


class Adjustment(TypedDict):
    source_shares: NotRequired[dict[str, float] | None]
    shares: NotRequired[dict[str, float] | Literal["recent", "probed"] | None]
    time_column: NotRequired[str | None]


class Contradiction(TypedDict):
    submission: int
    public_score: float
    expected: float


class Coverage(TypedDict):
    kinds: list[Literal["planned", "feature", "constant", "row_sum"]]
    scored: int
    waiting: int
    features: int
    features_scored: int


class Events(TypedDict):
    entity: str
    time: str
    group: NotRequired[str | None]
    attributes: NotRequired[list[str]]
    span_days: NotRequired[float | None]


class ExactScores(TypedDict):
    public: float
    private: float | None


class FaultRead(TypedDict):
    line: int | None
    column: str | None
    message: str


class FeatureReport(TypedDict):
    feature: str
    train_auc: float | None
    public_auc: float | None
    raw: float | None
    coefficient: float
    low: float | None
    high: float | None
    probability: float | None


class FinalsRead(TypedDict):
    chosen: list[int]
    submissions: list[int]


class HistoryItemRead(TypedDict):
    ref: str | None
    file_name: str
    submitted_at: str
    description: str
    status: Literal["pending", "complete", "error"]
    public_score: float | None
    private_score: float | None
    submission: int | None


class Interval(TypedDict):
    mean: float
    low: float
    high: float


class JobRead(TypedDict):
    id: int
    kind: str
    team: int
    state: Literal["queued", "running", "succeeded", "failed", "cancelled"]
    progress: float
    attempt: int
    result: dict[str, Any] | None
    error: str | None
    created_at: str
    started_at: str | None
    ended_at: str | None


class Ladder(TypedDict):
    step: NotRequired[float | None]


class MemberReport(TypedDict):
    name: str
    cv_score: float | None
    weight: float
    loss: float | None
    contribution: float | None
    chosen: dict[str, Any]


class ModelSummary(TypedDict):
    id: int
    team: int
    submission: int
    recipe: str
    cv_score: float
    cv_deviation: float | None
    public_score: float | None
    seed: int
    options: dict[str, Any]
    tables: dict[str, int]
    created_at: str


class NextStep(TypedDict):
    action: Literal[
        "tables", "rules", "teams", "probe", "score", "blend", "train", "submit", "wait"
    ]
    message: str


class Problem(TypedDict):
    type: str
    title: str
    status: int
    detail: str
    errors: list[FaultRead]


class QuotaRead(TypedDict):
    limit: int | None
    used: int
    remaining: int | None
    resets_at: str


class Rules(TypedDict):
    positive_class: NotRequired[str | None]
    public_fraction: NotRequired[float | None]
    score_decimals: NotRequired[int]
    score_rounding: NotRequired[Literal["truncate", "round"]]
    daily_limit: NotRequired[int | None]
    deadline: NotRequired[str | None]
    finals: NotRequired[int]
    team_jobs: NotRequired[bool]
    ladder: NotRequired[Ladder | None]


class ScoreChangeRead(TypedDict):
    board: Literal["public", "private"]
    old: float
    new: float
    reason: str
    changed_at: str


class SharePeriod(TypedDict):
    start: str
    rows: int
    shares: dict[str, float]


class ShareWindow(TypedDict):
    days: int
    rows: int
    shares: dict[str, float]
    distance: float


class SizeReport(TypedDict):
    size: int
    selected: bool
    score: float | None
    score_deviation: float | None
    auc: float | None
    auc_deviation: float | None
    sensitivity: float | None
    sensitivity_deviation: float | None
    specificity: float | None
    specificity_deviation: float | None


class Standing(TypedDict):
    rank: int
    team: str
    team_id: int
    score: float
    public_rank: int | None
    entries: int
    entered_at: str


class SubmissionDetail(TypedDict):
    id: int
    team: int
    origin: Literal["probe", "upload", "blend", "model", "adjustment", "ensemble"]
    feature: str | None
    probe_kind: str | None
    description: str
    file_name: str
    public_score: float | None
    private_score: float | None
    cv_score: float | None
    exact_scores: ExactScores | None
    score_decimals: int | None
    score_rounding: str | None
    held_back: bool
    duplicate_of: int | None
    submitted_at: str | None
    created_at: str
    cv_rows: int | None
    parents: list[int]
    tables: dict[str, int]
    job: int | None
    blend: int | None
    model: int | None
    history: list[ScoreChangeRead]


class SubmissionRead(TypedDict):
    id: int
    team: int
    origin: Literal["probe", "upload", "blend", "model", "adjustment", "ensemble"]
    feature: str | None
    probe_kind: str | None
    description: str
    file_name: str
    public_score: float | None
    private_score: float | None
    cv_score: float | None
    exact_scores: ExactScores | None
    score_decimals: int | None
    score_rounding: str | None
    held_back: bool
    duplicate_of: int | None
    submitted_at: str | None
    created_at: str
    cv_rows: int | None


class TableRead(TypedDict):
    name: str
    version: int
    rows: int
    columns: int
    types: dict[str, Literal["number", "date", "text", "empty"]]
    classes: list[str] | None
    positive_class: str | None
    created_at: str


class TeamCreated(TypedDict):
    id: int
    name: str
    created_at: str
    token: str
    token_id: int


class TeamRead(TypedDict):
    id: int
    name: str
    created_at: str


class TokenCreated(TypedDict):
    id: int
    created_at: str
    token: str


class TokenRead(TypedDict):
    id: int
    created_at: str


class UnmatchedRow(TypedDict):
    ref: str | None
    file_name: str
    submitted_at: str
    description: str
    status: Literal["pending", "complete", "error"]
    public_score: float | None
    private_score: float | None
    submission: int | None
    line: int


class Validation(TypedDict):
    valid: Literal[True]
    rows: int
    duplicate_of: int | None
    warnings: list[str]


class CompetitionCreate(TypedDict):
    positive_class: NotRequired[str | None]
    public_fraction: NotRequired[float | None]
    score_decimals: NotRequired[int]
    score_rounding: NotRequired[Literal["truncate", "round"]]
    daily_limit: NotRequired[int | None]
    deadline: NotRequired[str | None]
    finals: NotRequired[int]
    team_jobs: NotRequired[bool]
    ladder: NotRequired[Ladder | None]
    slug: str
    metric: Literal["auc", "log_loss", "accuracy", "rmse", "mae"]
    id_column: NotRequired[str]
    target: NotRequired[str]
    seed: NotRequired[int | None]


class CompetitionRead(TypedDict):
    slug: str
    metric: Literal["auc", "log_loss", "accuracy", "rmse", "mae"]
    id_column: str
    target: str
    positive_class: str | None
    public_fraction: float | None
    seed: int | None
    score_decimals: int
    score_rounding: Literal["truncate", "round"]
    daily_limit: int | None
    deadline: str | None
    finals: int
    team_jobs: bool
    ladder: Ladder | None
    created_at: str
    hosted: bool
    closed: bool


class Forecast(TypedDict):
    public: Interval
    private: Interval


class ModelRead(TypedDict):
    id: int
    team: int
    submission: int
    recipe: str
    cv_score: float
    cv_deviation: float | None
    public_score: float | None
    seed: int
    options: dict[str, Any]
    tables: dict[str, int]
    created_at: str
    validation: Literal["stratified", "grouped", "time_ordered"]
    fold_scores: list[float]
    validated_rows: int
    chosen: dict[str, Any]
    tuning: list[dict[str, Any]]
    importances: dict[str, float]
    skipped: dict[str, str]
    warnings: list[str]
    codes: list[str]
    families: dict[str, list[str]]
    sizes: list[SizeReport] | None
    selected: list[str] | None
    coefficients: dict[str, float] | None
    intercept: float | None
    members: list[MemberReport] | None
    class_shares: dict[str, float] | None
    event_features: str | None


class Overview(TypedDict):
    competition: CompetitionRead
    team: int
    tables: list[str]
    may_run_jobs: bool
    quota: QuotaRead
    submissions: int
    best_public: SubmissionRead | None
    best_validated: SubmissionRead | None
    probes: Coverage
    next_step: NextStep


class PriorsRead(TypedDict):
    shares: dict[str, float]
    error: float
    submissions: list[int]
    windows: list[ShareWindow]
    nearest_window: ShareWindow | None


class ScoresRecorded(TypedDict):
    recorded: int
    unchanged: int
    unscored: int
    unmatched: list[UnmatchedRow]


class BlendRead(TypedDict):
    id: int
    team: int
    submission: int
    method: str
    scores: int
    forecast: Forecast | None
    options: dict[str, Any]
    tables: dict[str, int]
    created_at: str
    train_weight: float
    features: list[FeatureReport]
    skipped: dict[str, str]
    warnings: list[str]
    contradictions: list[Contradiction]
    intercept: float | None
    active_features: float | None
    curve: list[tuple[float, float]] | None
    calibration: dict[str, Any] | None
    coefficients: dict[str, float]


class BlendSummary(TypedDict):
    id: int
    team: int
    submission: int
    method: str
    scores: int
    forecast: Forecast | None
    options: dict[str, Any]
    tables: dict[str, int]
    created_at: str
