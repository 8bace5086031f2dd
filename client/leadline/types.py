"""The shapes of requests and answers. `make types` writes this file."""

from __future__ import annotations

from typing import Any, Literal, TypedDict

from typing_extensions import NotRequired


class Adjustment(TypedDict):
    source_shares: NotRequired[dict[str, float] | None]
    shares: NotRequired[dict[str, float] | Literal["recent", "probed"] | None]
    time_column: NotRequired[str | None]


class AdjustmentResult(TypedDict):
    submission: int


class BlendResult(TypedDict):
    blend: int
    submission: int
    warnings: list[str]


class Comparison(TypedDict):
    verdict: Literal["better", "within_noise", "worse", "unknown"]
    message: str
    best_member: int | None
    gain: float | None
    standard_error: float | None


class Contradiction(TypedDict):
    submission: int
    public_score: float
    expected: float


class CorrectionReport(TypedDict):
    text: str
    size: float


class Coverage(TypedDict):
    kinds: list[Literal["planned", "feature", "constant", "row_sum"]]
    scored: int
    waiting: int
    features: int
    features_scored: int


class EnsembleResult(TypedDict):
    submission: int
    weights: dict[str, float]
    correlations: dict[str, dict[str, float]]
    cv_score: float | None
    cv_rows: int | None
    member_cv_scores: dict[str, float | None] | None
    comparison: Comparison


class EventFeaturesResult(TypedDict):
    file: str
    entities: int
    features: int
    cached: bool
    warnings: list[str]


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


class FeatureProbesResult(TypedDict):
    submissions: list[int]
    zip: str
    features: list[str]
    skipped: dict[str, str]


class FeatureReport(TypedDict):
    feature: str
    train_auc: float | None
    public_auc: float | None
    raw: float | None
    coefficient: float
    low: float | None
    high: float | None
    probability: float | None


class FileCheck(TypedDict):
    valid: Literal[True]
    rows: int
    duplicate_of: int | None
    warnings: list[str]


class FinalsRead(TypedDict):
    chosen: list[int]
    submissions: list[int]


class IdenticalFile(TypedDict):
    submission: int
    team: str
    team_id: int
    created_at: str
    deleted: bool


class IdenticalFiles(TypedDict):
    files: list[IdenticalFile]


class ImportRead(TypedDict):
    id: int
    author: str
    recorded: int
    created_at: str


class Interval(TypedDict):
    mean: float
    low: float
    high: float


class JobRead(TypedDict):
    id: int
    kind: str
    method: str | None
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


class LikelyFile(TypedDict):
    submission: int
    description: str
    reasons: list[str]


class MemberCreated(TypedDict):
    id: int
    name: str
    created_at: str
    token: str


class MemberRead(TypedDict):
    id: int
    name: str
    created_at: str


class MemberReport(TypedDict):
    name: str
    cv_score: float | None
    weight: float
    loss: float | None
    contribution: float | None
    chosen: dict[str, Any]


class MetricRead(TypedDict):
    name: str
    title: str
    description: str
    task_type: (
        Literal["regression", "scores", "probabilities", "labels", "ordinal", "ranked_labels"]
        | None
    )
    higher_is_better: bool | None
    options: dict[str, Any]


class ModelResult(TypedDict):
    model: int
    submission: int
    cv_score: float
    warnings: list[str]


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


class PlannedProbesResult(TypedDict):
    warnings: list[str]
    contradictions: list[Contradiction]
    submissions: list[int]
    zip: str
    expected_gain: float
    gains: list[float]
    remaining_gain: float
    worthwhile: bool


class Point(TypedDict):
    probes: int
    day: int
    held_back: int
    public: float
    private: float


class PredictionsResult(TypedDict):
    file: str
    rows: int
    refitted: bool
    warnings: list[str]


class ProbesResult(TypedDict):
    submissions: list[int]
    zip: str


class ProblemDetails(TypedDict):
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


class Reference(TypedDict):
    public: float
    private: float


class Rules(TypedDict):
    positive_class: NotRequired[str | None]
    public_fraction: NotRequired[float | None]
    public_by: NotRequired[str | None]
    score_decimals: NotRequired[int]
    score_rounding: NotRequired[Literal["truncate", "round"]]
    daily_limit: NotRequired[int | None]
    deadline: NotRequired[str | None]
    finals: NotRequired[int]
    team_jobs: NotRequired[bool]
    ladder: NotRequired[Ladder | None]
    description: NotRequired[str | None]


class ScoreChangeRead(TypedDict):
    board: Literal["public", "private"]
    old: float
    new: float | None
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
    rank: int | None
    team: str
    team_id: int
    score: float
    public_rank: int | None
    entries: int
    entered_at: str
    benchmark: str | None


class SubmissionChange(TypedDict):
    description: NotRequired[str | None]
    parameters: NotRequired[dict[str, Any] | None]
    cv_score: NotRequired[float | None]
    public_score: NotRequired[None]


class SubmissionDetail(TypedDict):
    id: int
    team: int
    origin: Literal["probe", "upload", "blend", "model", "adjustment", "ensemble", "baseline"]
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
    author: str | None
    parameters: dict[str, Any] | None
    uploaded_as: str | None
    outdated: list[str]
    has_probabilities: bool
    predates_sample: bool
    parents: list[int]
    tables: dict[str, int]
    job: int | None
    blend: int | None
    model: int | None
    history: list[ScoreChangeRead]


class SubmissionRead(TypedDict):
    id: int
    team: int
    origin: Literal["probe", "upload", "blend", "model", "adjustment", "ensemble", "baseline"]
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
    author: str | None
    parameters: dict[str, Any] | None
    uploaded_as: str | None
    outdated: list[str]


class TableRead(TypedDict):
    name: str
    version: int
    rows: int
    skipped_rows: int
    columns: int
    types: dict[str, Literal["number", "date", "text", "empty"]]
    classes: list[str] | None
    positive_class: str | None
    created_at: str
    warnings: list[str]


class TargetReport(TypedDict):
    chosen: dict[str, Any]
    tuning: list[dict[str, Any]]
    importances: dict[str, float]
    target_transform: str | None
    decision_rule: dict[str, Any]
    codes: list[str]
    families: dict[str, list[str]]
    sizes: list[SizeReport] | None
    selected: list[str] | None
    coefficients: dict[str, float] | None
    intercept: float | None
    members: list[MemberReport] | None
    class_shares: dict[str, float] | None
    cv_score: float | None


class TeamChange(TypedDict):
    name: NotRequired[str | None]
    deadline: NotRequired[str | None]


class TeamCreated(TypedDict):
    id: int
    name: str
    deadline: str | None
    created_at: str
    token: str
    token_id: int


class TeamRead(TypedDict):
    id: int
    name: str
    deadline: str | None
    created_at: str


class TeamResult(TypedDict):
    rank: int | None
    team: str
    team_id: int
    members: list[str]
    private_score: float | None
    public_rank: int | None
    public_score: float | None
    entries: int
    finals: list[int]
    chosen: list[int]
    deadline: str | None


class TokenCreated(TypedDict):
    id: int
    member: int | None
    created_at: str
    token: str


class TokenRead(TypedDict):
    id: int
    member: int | None
    created_at: str


class TrackedFile(TypedDict):
    submission: int
    description: str
    cv_score: float
    public_score: float


class Tracking(TypedDict):
    verdict: Literal["too_few", "tracks", "unclear", "does_not_track"]
    message: str
    pairs: int
    agreeing_pairs: int
    rank_correlation: float | None
    gap: float | None
    files: list[TrackedFile]


class UnmatchedRow(TypedDict):
    id: int
    ref: str | None
    file_name: str
    submitted_at: str
    description: str
    status: Literal["pending", "complete", "error"]
    public_score: float | None
    private_score: float | None
    submission: int | None
    by_hand: bool
    likely: list[LikelyFile]
    line: int


class World(TypedDict):
    train_rows: NotRequired[int]
    test_rows: NotRequired[int]
    features: NotRequired[int]
    public_fraction: NotRequired[float]
    active_features: NotRequired[int]
    weights: NotRequired[Literal["clear", "laplace"] | list[float]]
    noise: NotRequired[float]
    positive_share: NotRequired[float]
    factors: NotRequired[int]


class AdjustmentJob(TypedDict):
    id: int
    kind: str
    method: str | None
    team: int
    state: Literal["queued", "running", "succeeded", "failed", "cancelled"]
    progress: float
    attempt: int
    result: AdjustmentResult | None
    error: str | None
    created_at: str
    started_at: str | None
    ended_at: str | None


class BlendJob(TypedDict):
    id: int
    kind: str
    method: str | None
    team: int
    state: Literal["queued", "running", "succeeded", "failed", "cancelled"]
    progress: float
    attempt: int
    result: BlendResult | None
    error: str | None
    created_at: str
    started_at: str | None
    ended_at: str | None


class Candidate(TypedDict):
    submission: int
    public: Interval
    private: Interval | None


class CompetitionCreate(TypedDict):
    positive_class: NotRequired[str | None]
    public_fraction: NotRequired[float | None]
    public_by: NotRequired[str | None]
    score_decimals: NotRequired[int]
    score_rounding: NotRequired[Literal["truncate", "round"]]
    daily_limit: NotRequired[int | None]
    deadline: NotRequired[str | None]
    finals: NotRequired[int]
    team_jobs: NotRequired[bool]
    ladder: NotRequired[Ladder | None]
    description: NotRequired[str | None]
    slug: str
    metric: Literal[
        "auc",
        "gini",
        "average_precision",
        "log_loss",
        "brier",
        "accuracy",
        "balanced_accuracy",
        "f1",
        "f1_macro",
        "f1_micro",
        "mcc",
        "kappa",
        "quadratic_kappa",
        "map_at_k",
        "rmse",
        "mse",
        "rmsle",
        "r2",
        "mae",
        "median_ae",
        "pinball",
        "mape",
        "smape",
        "rmspe",
        "pearson",
        "spearman",
        "custom",
    ]
    metric_options: NotRequired[dict[str, Any]]
    id_column: NotRequired[str | list[str] | None]
    target: NotRequired[str | list[str]]
    weight_column: NotRequired[str | None]
    seed: NotRequired[int | None]


class CompetitionRead(TypedDict):
    slug: str
    metric: str
    metric_options: dict[str, Any]
    id_column: str | list[str] | None
    target: str | list[str]
    weight_column: str | None
    positive_class: str | None
    public_fraction: float | None
    public_by: str | None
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
    description: str | None
    own_deadline: str | None
    last_deadline: str | None
    closed: bool
    ended: bool


class EnsembleJob(TypedDict):
    id: int
    kind: str
    method: str | None
    team: int
    state: Literal["queued", "running", "succeeded", "failed", "cancelled"]
    progress: float
    attempt: int
    result: EnsembleResult | None
    error: str | None
    created_at: str
    started_at: str | None
    ended_at: str | None


class EventFeaturesJob(TypedDict):
    id: int
    kind: str
    method: str | None
    team: int
    state: Literal["queued", "running", "succeeded", "failed", "cancelled"]
    progress: float
    attempt: int
    result: EventFeaturesResult | None
    error: str | None
    created_at: str
    started_at: str | None
    ended_at: str | None


class Forecast(TypedDict):
    public: Interval
    private: Interval


class ForecastResult(TypedDict):
    warnings: list[str]
    contradictions: list[Contradiction]
    public: Interval
    private: Interval
    submission: int


class HistoryItemRead(TypedDict):
    id: int
    ref: str | None
    file_name: str
    submitted_at: str
    description: str
    status: Literal["pending", "complete", "error"]
    public_score: float | None
    private_score: float | None
    submission: int | None
    by_hand: bool
    likely: list[LikelyFile]


class ModelJob(TypedDict):
    id: int
    kind: str
    method: str | None
    team: int
    state: Literal["queued", "running", "succeeded", "failed", "cancelled"]
    progress: float
    attempt: int
    result: ModelResult | None
    error: str | None
    created_at: str
    started_at: str | None
    ended_at: str | None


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
    chosen: dict[str, Any]
    tuning: list[dict[str, Any]]
    importances: dict[str, float]
    target_transform: str | None
    decision_rule: dict[str, Any]
    codes: list[str]
    families: dict[str, list[str]]
    sizes: list[SizeReport] | None
    selected: list[str] | None
    coefficients: dict[str, float] | None
    intercept: float | None
    members: list[MemberReport] | None
    class_shares: dict[str, float] | None
    validation: Literal["stratified", "grouped", "time_ordered"]
    fold_scores: list[float]
    validated_rows: int
    extra_rows: int
    skipped: dict[str, str]
    warnings: list[str]
    event_features: str | None
    targets: dict[str, TargetReport] | None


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
    blends: list[str]
    ensembles: list[Literal["mean", "rank", "geometric", "vote", "greedy", "stack", "quiz"]]
    trains_models: bool
    next_step: NextStep


class PredictionsJob(TypedDict):
    id: int
    kind: str
    method: str | None
    team: int
    state: Literal["queued", "running", "succeeded", "failed", "cancelled"]
    progress: float
    attempt: int
    result: PredictionsResult | None
    error: str | None
    created_at: str
    started_at: str | None
    ended_at: str | None


class PriorsRead(TypedDict):
    shares: dict[str, float]
    error: float
    submissions: list[int]
    windows: list[ShareWindow]
    nearest_window: ShareWindow | None


class ProbesJob(TypedDict):
    id: int
    kind: str
    method: str | None
    team: int
    state: Literal["queued", "running", "succeeded", "failed", "cancelled"]
    progress: float
    attempt: int
    result: PlannedProbesResult | FeatureProbesResult | ProbesResult | None
    error: str | None
    created_at: str
    started_at: str | None
    ended_at: str | None


class RecommendationResult(TypedDict):
    warnings: list[str]
    contradictions: list[Contradiction]
    submissions: list[int]
    ranking: list[Candidate]


class RehearsalResult(TypedDict):
    curve: list[Point]
    world: World | None
    public_rows: Literal["random", "earliest"] | None
    reference: Reference | None


class ScoresRecorded(TypedDict):
    recorded: int
    unchanged: int
    unscored: int
    unmatched: list[UnmatchedRow]
    matched_by_name: list[HistoryItemRead]
    import_id: int | None
    cut_short: bool
    score_decimals: int | None
    warnings: list[str]


class SimulationResult(TypedDict):
    world: World
    observed: dict[str, float]
    simulated: dict[str, float]
    example: dict[str, list[float]]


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
    warnings: list[str]
    contradictions: list[Contradiction]
    members: dict[str, float]
    corrections: list[CorrectionReport]
    changed_labels: int | None
    public_rows: Literal["random", "earliest"] | None
    train_weight: float
    features: list[FeatureReport]
    skipped: dict[str, str]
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


class ForecastJob(TypedDict):
    id: int
    kind: str
    method: str | None
    team: int
    state: Literal["queued", "running", "succeeded", "failed", "cancelled"]
    progress: float
    attempt: int
    result: ForecastResult | None
    error: str | None
    created_at: str
    started_at: str | None
    ended_at: str | None


class RecommendationJob(TypedDict):
    id: int
    kind: str
    method: str | None
    team: int
    state: Literal["queued", "running", "succeeded", "failed", "cancelled"]
    progress: float
    attempt: int
    result: RecommendationResult | None
    error: str | None
    created_at: str
    started_at: str | None
    ended_at: str | None


class RehearsalJob(TypedDict):
    id: int
    kind: str
    method: str | None
    team: int
    state: Literal["queued", "running", "succeeded", "failed", "cancelled"]
    progress: float
    attempt: int
    result: RehearsalResult | None
    error: str | None
    created_at: str
    started_at: str | None
    ended_at: str | None


class SimulationJob(TypedDict):
    id: int
    kind: str
    method: str | None
    team: int
    state: Literal["queued", "running", "succeeded", "failed", "cancelled"]
    progress: float
    attempt: int
    result: SimulationResult | None
    error: str | None
    created_at: str
    started_at: str | None
    ended_at: str | None
