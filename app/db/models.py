"""Everything that the database holds."""

from datetime import datetime
from enum import StrEnum

from sqlalchemy import ForeignKey, Index, UniqueConstraint, text
from sqlalchemy.orm import Mapped, mapped_column, relationship

from app.db.base import NEVER_REUSE_IDS, Base, CreatedAt, Id, Json, belongs_to

ADMIN_TEAM_ID = 1
"""The first migration makes this team. It alone belongs to no competition."""


class DecimalsFrom(StrEnum):
    DEFAULT = "default"
    SCORES = "scores"
    RULES = "rules"


class Competition(Base):
    __tablename__ = "competitions"
    __table_args__ = NEVER_REUSE_IDS

    id: Mapped[Id]
    slug: Mapped[str] = mapped_column(unique=True)
    folder: Mapped[str]
    metric: Mapped[str]
    metric_options: Mapped[Json]
    id_columns: Mapped[list[str]]
    """With none, a row is known by its number."""
    targets: Mapped[list[str]]
    weight_column: Mapped[str | None]
    positive_class: Mapped[str | None]
    public_fraction: Mapped[float | None]
    public_by: Mapped[str | None]
    """A test column, in whose order the public rows come first."""
    seed: Mapped[int]
    """It decides which rows are public, so only the admin sees it."""
    score_decimals: Mapped[int]
    decimals_from: Mapped[str] = mapped_column(default=DecimalsFrom.DEFAULT)
    score_rounding: Mapped[str]
    daily_limit: Mapped[int | None]
    deadline: Mapped[datetime | None]
    extended_to: Mapped[datetime | None]
    """The latest of its teams' own deadlines."""
    description: Mapped[str | None] = mapped_column(deferred=True)
    finals: Mapped[int]
    team_jobs: Mapped[bool]
    hosted: Mapped[bool] = mapped_column(default=False)
    """Whether it has a current solution."""
    ladder: Mapped[Json | None]
    created_at: Mapped[CreatedAt]


class Team(Base):
    __tablename__ = "teams"
    __table_args__ = (UniqueConstraint("competition_id", "name"), NEVER_REUSE_IDS)

    id: Mapped[Id]
    competition_id: Mapped[int | None] = belongs_to("competitions", index=False)
    name: Mapped[str]
    deadline: Mapped[datetime | None]
    """It counts where it is later than the competition's."""
    strikes_clear_at: Mapped[datetime | None]
    """Each invalid file moves this later; the team must wait once it is too far ahead."""
    created_at: Mapped[CreatedAt]


class Member(Base):
    """A person in a team. It names its competition, since the admin's team has none."""

    __tablename__ = "members"
    __table_args__ = NEVER_REUSE_IDS

    id: Mapped[Id]
    competition_id: Mapped[int] = belongs_to("competitions")
    team_id: Mapped[int] = belongs_to("teams")
    name: Mapped[str]
    created_at: Mapped[CreatedAt]


class Token(Base):
    __tablename__ = "tokens"
    __table_args__ = NEVER_REUSE_IDS

    id: Mapped[Id]
    team_id: Mapped[int] = belongs_to("teams")
    member_id: Mapped[int | None] = belongs_to("members")
    digest: Mapped[str] = mapped_column(unique=True)
    created_at: Mapped[CreatedAt]


class SignIn(Base):
    """A browser's session, or a link that can be exchanged for one."""

    __tablename__ = "sign_ins"

    digest: Mapped[str] = mapped_column(primary_key=True)
    team_id: Mapped[int] = belongs_to("teams")
    token_id: Mapped[int | None] = belongs_to("tokens")
    """Revoking the token ends the session. The admin's token has no row."""
    is_link: Mapped[bool]
    expires_at: Mapped[datetime]


class Table(Base):
    """One version of an uploaded table. Old versions stay for the results that came from them."""

    __tablename__ = "tables"
    __table_args__ = (UniqueConstraint("competition_id", "name", "version"), NEVER_REUSE_IDS)

    id: Mapped[Id]
    competition_id: Mapped[int] = belongs_to("competitions", index=False)
    name: Mapped[str]
    version: Mapped[int]
    is_current: Mapped[bool]
    original_digest: Mapped[str]
    shared_digest: Mapped[str | None]
    """What teams download of an archive: the table alone."""
    parsed_digest: Mapped[str]
    info: Mapped[Json] = mapped_column(deferred=True)
    created_at: Mapped[CreatedAt]


class JobState(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    CANCELLED = "cancelled"


OPEN_STATES = (JobState.QUEUED, JobState.RUNNING)


class Job(Base):
    __tablename__ = "jobs"
    __table_args__ = NEVER_REUSE_IDS

    id: Mapped[Id]
    competition_id: Mapped[int] = belongs_to("competitions")
    team_id: Mapped[int] = belongs_to("teams")
    member: Mapped[str | None]
    """The name of whoever asked for it, if that was a member."""
    reads_solution: Mapped[bool] = mapped_column(default=False)
    """Only the admin sees such a job."""
    kind: Mapped[str]
    lane: Mapped[str]
    turn: Mapped[int]
    """Jobs start in this order within their lane."""
    options: Mapped[Json]
    tables: Mapped[Json]
    """Table name to version, as they stood when the job was enqueued."""
    inputs: Mapped[Json] = mapped_column(deferred=True)
    """Whatever else was pinned then, such as scores."""
    files: Mapped[list[str] | None] = mapped_column(deferred=True)
    """The digests that the inputs and the trials name, for as long as the job is unfinished."""
    trials: Mapped[Json | None] = mapped_column(deferred=True)
    """A running search's, by key: the `worker` that runs one, or its result's `digest`."""
    state: Mapped[str] = mapped_column(default=JobState.QUEUED, index=True)
    progress: Mapped[float] = mapped_column(default=0.0)
    attempt: Mapped[int] = mapped_column(default=0)
    handed_back: Mapped[int] = mapped_column(default=0)
    """The attempts that a worker gave up in order to shut down. They do not count."""
    machine: Mapped[str | None]
    """Jobs that run on the same one share its cores."""
    result: Mapped[Json | None]
    error: Mapped[str | None]
    created_at: Mapped[CreatedAt]
    started_at: Mapped[datetime | None]
    ended_at: Mapped[datetime | None]


class Submission(Base):
    """Predictions for the test rows. The row holds nothing that its team may not see."""

    __tablename__ = "submissions"
    __table_args__ = (
        Index(None, "competition_id", "team_id", "digest"),
        Index(None, "competition_id", "team_id", "submitted_at"),
        Index(
            "ix_submissions_best_scores",
            "competition_id",
            "team_id",
            "deleted_at",
            "public_score",
            "held_back",
        ),
        Index(
            "uq_submissions_one_probe_per_feature",
            "competition_id",
            "team_id",
            "feature",
            unique=True,
            sqlite_where=text("deleted_at IS NULL"),
            postgresql_where=text("deleted_at IS NULL"),
        ),
        NEVER_REUSE_IDS,
    )

    id: Mapped[Id]
    competition_id: Mapped[int] = belongs_to("competitions")
    team_id: Mapped[int] = belongs_to("teams")
    token: Mapped[str] = mapped_column(unique=True)
    """It goes into the file's name, by which a score finds the submission again."""
    origin: Mapped[str]
    feature: Mapped[str | None]
    """Set for a feature probe, which is that column of the test table and has no file."""
    recipe: Mapped[Json | None]
    """How a probe was made: its `kind`, a feature's `scale`, a `constant` file's probabilities, or
    the digest of the `twin` that it copies. A baseline has its `learner`."""
    description: Mapped[str]
    author: Mapped[str | None]
    uploaded_as: Mapped[str | None]
    """The name that the team's own file had, which is also its name in Kaggle's history."""
    parameters: Mapped[Json | None]
    digest: Mapped[str]
    probabilities: Mapped[str | None]
    """The digest of a file that also has the probabilities from which its labels were made."""
    duplicate_of: Mapped[int | None]
    parents: Mapped[list[int]]
    tables: Mapped[Json]
    job_id: Mapped[int | None] = mapped_column(
        ForeignKey("jobs.id", ondelete="SET NULL"), index=True
    )
    public_score: Mapped[float | None]
    private_score: Mapped[float | None]
    """As reported from outside. A hosted competition's is in the entry."""
    score_decimals: Mapped[int | None]
    score_rounding: Mapped[str | None]
    held_back: Mapped[bool] = mapped_column(default=False)
    """The Ladder repeated an earlier score, so `public_score` does not measure this file."""
    cv_score: Mapped[float | None]
    cv_rows: Mapped[int | None]
    """How many training rows it has out-of-fold predictions for."""
    cv_row_set: Mapped[int | None]
    """A checksum of which rows those are. Only scores of the same rows can be compared."""
    out_of_fold: Mapped[Json | None]
    """The `digest` of its predictions for the training rows, and that `train` table's version."""
    submitted_at: Mapped[datetime | None]
    scored_at: Mapped[datetime | None]
    """When its public score last changed."""
    created_at: Mapped[CreatedAt]
    deleted_at: Mapped[datetime | None]

    entry: Mapped[Entry | None] = relationship(back_populates="submission", lazy="raise")


class Entry(Base):
    """A submission's place on a hosted board, with the scores that teams may not see yet.

    Ids give the order of entry.
    """

    __tablename__ = "entries"
    __table_args__ = NEVER_REUSE_IDS

    id: Mapped[Id]
    submission_id: Mapped[int] = belongs_to("submissions", unique=True)
    exact_public: Mapped[float]
    exact_private: Mapped[float | None]
    chosen_final: Mapped[bool] = mapped_column(default=False, index=True)

    submission: Mapped[Submission] = relationship(back_populates="entry", lazy="raise")


class ScoreChange(Base):
    __tablename__ = "score_changes"

    id: Mapped[Id]
    submission_id: Mapped[int] = belongs_to("submissions")
    board: Mapped[str]
    old: Mapped[float]
    new: Mapped[float | None]
    reason: Mapped[str]
    changed_at: Mapped[CreatedAt]


class HistoryItem(Base):
    """A row of an outside site's submission history, matched to a submission or not."""

    __tablename__ = "history_items"
    __table_args__ = NEVER_REUSE_IDS

    id: Mapped[Id]
    competition_id: Mapped[int] = belongs_to("competitions")
    team_id: Mapped[int] = belongs_to("teams")
    submission_id: Mapped[int | None] = belongs_to("submissions")
    by_hand: Mapped[bool] = mapped_column(default=False)
    """A person has said which file it is, or that it has none, so imports leave that alone."""
    ref: Mapped[str | None]
    file_name: Mapped[str]
    description: Mapped[str]
    status: Mapped[str]
    public_score: Mapped[float | None]
    private_score: Mapped[float | None]
    submitted_at: Mapped[datetime]


class ScoreImport(Base):
    """A file of scores that changed something."""

    __tablename__ = "score_imports"
    __table_args__ = NEVER_REUSE_IDS

    id: Mapped[Id]
    competition_id: Mapped[int] = belongs_to("competitions")
    team_id: Mapped[int] = belongs_to("teams")
    author: Mapped[str]
    recorded: Mapped[int]
    is_cut_short: Mapped[bool]
    """Whether it was a listing that cannot have reached back far enough."""
    changes: Mapped[Json] = mapped_column(deferred=True)
    """What it takes to undo it."""
    created_at: Mapped[CreatedAt]


class Blend(Base):
    __tablename__ = "blends"
    __table_args__ = NEVER_REUSE_IDS

    id: Mapped[Id]
    competition_id: Mapped[int] = belongs_to("competitions")
    team_id: Mapped[int] = belongs_to("teams")
    submission_id: Mapped[int] = belongs_to("submissions")
    method: Mapped[str]
    options: Mapped[Json]
    tables: Mapped[Json]
    scores: Mapped[int]
    forecast: Mapped[Json | None]
    report: Mapped[Json] = mapped_column(deferred=True)
    created_at: Mapped[CreatedAt]


class Model(Base):
    """The record of a training run. It is enough to make the same model again."""

    __tablename__ = "models"
    __table_args__ = NEVER_REUSE_IDS

    id: Mapped[Id]
    competition_id: Mapped[int] = belongs_to("competitions")
    team_id: Mapped[int] = belongs_to("teams")
    submission_id: Mapped[int] = belongs_to("submissions")
    recipe: Mapped[str]
    options: Mapped[Json]
    tables: Mapped[Json]
    columns: Mapped[Json] = mapped_column(deferred=True)
    cv_score: Mapped[float]
    cv_deviation: Mapped[float | None]
    report: Mapped[Json] = mapped_column(deferred=True)
    cache_digest: Mapped[str]
    cache_key: Mapped[str]
    """Names the code and libraries that wrote the pickled model. Others must fit it again."""
    created_at: Mapped[CreatedAt]

    submission: Mapped[Submission] = relationship(lazy="joined")


class Output(Base):
    """A file that a job made, other than a submission."""

    __tablename__ = "outputs"
    __table_args__ = NEVER_REUSE_IDS

    id: Mapped[Id]
    competition_id: Mapped[int] = belongs_to("competitions")
    team_id: Mapped[int] = belongs_to("teams")
    kind: Mapped[str]
    digest: Mapped[str]
    cache_key: Mapped[str | None]
    """Stands for all that it was computed from, where it may be used again."""
    created_at: Mapped[CreatedAt]


class DeletedFolder(Base):
    """That of a deleted competition. A folder that is merely unknown is never removed."""

    __tablename__ = "deleted_folders"

    name: Mapped[str] = mapped_column(primary_key=True)
    created_at: Mapped[CreatedAt]


class IdempotencyKey(Base):
    __tablename__ = "idempotency_keys"

    team_id: Mapped[int] = mapped_column(
        ForeignKey("teams.id", ondelete="CASCADE"), primary_key=True
    )
    key: Mapped[str] = mapped_column(primary_key=True)
    competition_id: Mapped[int] = belongs_to("competitions")
    fingerprint: Mapped[str]
    answer: Mapped[str]
    created_at: Mapped[CreatedAt] = mapped_column(index=True)


class Heartbeat(Base):
    __tablename__ = "heartbeats"

    worker: Mapped[str] = mapped_column(primary_key=True)
    at: Mapped[float]
    """Seconds since 1970 on the database's clock, which all machines share."""
