"""Pinning the scores that a job may use."""

from app.competitions.catalog import Catalog
from app.competitions.suitability import Use, require
from app.core.backend import Scope
from app.db.models import Submission
from app.errors import InvalidInputError
from app.ledger import submissions
from app.ledger.files import FileRef
from app.probing.schemas.evidence import Pinned, PinnedScore

MOST_SCORED_FILES = 5000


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
    use: Use,
    *,
    weighs_scores: bool = True,
    needs_public_rows: bool = False,
) -> Pinned:
    require(catalog, use)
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
            f"{use.what} can use at most {MOST_SCORED_FILES:,} scores. Delete some submissions."
        )
    return Pinned(score_decimals=scope.competition.score_decimals, scored=scored, pending=pending)
