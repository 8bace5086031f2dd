"""Checking that a competition suits a method, and pinning the scores that a job may use."""

from collections.abc import Collection

from pydantic import BaseModel

from app.db.base import Json
from app.db.models import Submission
from app.errors import InvalidInputError
from app.methods.inference.problem import READINGS
from app.services import submissions
from app.services.backend import Scope
from app.services.catalog import Catalog
from app.services.probabilities import class_columns
from app.services.submission_files import FileRef

MOST_SCORED_FILES = 5000


class PinnedScore(BaseModel, frozen=True):
    file: FileRef
    score: float
    decimals: int
    rounding: str


class Pinned(BaseModel, frozen=True):
    score_decimals: int
    scored: list[PinnedScore]
    pending: list[FileRef]
    """Probes that are out but have no measured score."""


def require_metric(
    catalog: Catalog, what: str, metrics: Collection[str], *, binary: bool = True
) -> None:
    name, classes = catalog.task.metric.name, len(class_columns(catalog))
    many = name == "log_loss" and classes > 2
    if many:
        instead = "Submit `constant` probes to learn the class shares."
    elif name in READINGS:
        instead = "Submit `planned` probes, and use the `posterior` blend."
    else:
        instead = "Submit your own models' files; Leadline keeps and compares their scores."
    if name not in metrics:
        raise InvalidInputError(
            f"{what} need the metric {' or '.join(metrics)}, not {name}. {instead}"
        )
    if binary and many:
        raise InvalidInputError(f"{what} need two classes, not {classes}. {instead}")


def require_numeric_features(catalog: Catalog) -> Collection[str]:
    if not (features := catalog.feature_columns().train_names):
        raise InvalidInputError("This needs a numeric column that is in both `train` and `test`.")
    return features


def require_public_rows(catalog: Catalog) -> None:
    if catalog.public_rows is None:
        raise InvalidInputError(
            "Weighing public scores needs the number of public rows."
            " Set the competition's `public_fraction`."
        )


def measured_score(submission: Submission) -> PinnedScore | None:
    """A score that the Ladder held back is no measurement."""
    if submission.public_score is None or submission.held_back:
        return None
    return PinnedScore(
        file=FileRef.model_validate(submission),
        score=submission.public_score,
        decimals=submission.score_decimals or 0,
        rounding=submission.score_rounding or "",
    )


def pin(
    scope: Scope,
    catalog: Catalog,
    what: str,
    metrics: Collection[str] = tuple(READINGS),
    *,
    weighs_scores: bool = True,
    needs_public_rows: bool = False,
) -> Json:
    require_metric(catalog, what, metrics)
    catalog.table("train")
    catalog.table("test")
    query = submissions.live(scope, own=True).order_by(Submission.id)
    scored, pending = [], []
    for submission in scope.session.scalars(query):
        if score := measured_score(submission):
            scored.append(score)
        elif submission.origin == "probe":
            pending.append(FileRef.model_validate(submission))
    if (scored and weighs_scores) or needs_public_rows:
        require_public_rows(catalog)
    if len(scored) > MOST_SCORED_FILES:
        raise InvalidInputError(
            f"{what} can use at most {MOST_SCORED_FILES:,} scores. Delete some submissions."
        )
    return Pinned(
        score_decimals=scope.competition.score_decimals, scored=scored, pending=pending
    ).model_dump()
