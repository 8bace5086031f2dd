"""Pinning the scores that a job may use."""

from collections.abc import Sequence

from app.competitions.catalog import Catalog
from app.competitions.suitability import Use, require
from app.core.backend import Scope
from app.db.models import Submission
from app.errors import InvalidInputError
from app.ledger import submissions
from app.ledger.files import FileRef
from app.ledger.out_of_fold import usable_digest
from app.probing.schemas.evidence import Pinned, PinnedMember, PinnedScore

MOST_SCORED_FILES = 5000
_LATEST_BLENDS = 10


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
    scored, pending, ledger = [], [], scope.session.scalars(query).all()
    for submission in ledger:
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
    return Pinned(
        score_decimals=scope.competition.score_decimals,
        has_ladder=catalog.hosted and scope.competition.ladder is not None,
        scored=scored,
        pending=pending,
        members=_members(catalog, ledger),
    )


def _members(catalog: Catalog, ledger: Sequence[Submission]) -> list[PinnedMember]:
    """Take each distinct file but probes, old blends and earlier tables' baselines."""
    members, probes = dict[str, PinnedMember](), set[str]()
    stale = set([each.id for each in ledger if each.origin == "blend"][:-_LATEST_BLENDS])
    for submission in ledger:
        out_of_fold, first = usable_digest(catalog, submission), members.get(submission.digest)
        if submission.origin == "probe" or submission.id in stale:
            probes.add(submission.digest)
        elif submission.origin == "baseline":
            is_current = is_current_baseline(catalog, submission)
            if is_current or submission.public_score is not None:
                members[submission.token] = _member(
                    submission, out_of_fold, is_outdated=not is_current
                )
        elif first is None:
            if submission.digest not in probes:
                members[submission.digest] = _member(submission, out_of_fold)
        elif out_of_fold:
            members[submission.digest] = _member(submission, out_of_fold)
    # Blends are there only to show which other files were made from them.
    return (
        []
        if all(each.file.origin == "blend" for each in members.values())
        else list(members.values())
    )


def _member(
    submission: Submission, out_of_fold: str | None, *, is_outdated: bool = False
) -> PinnedMember:
    return PinnedMember(
        file=FileRef.model_validate(submission), out_of_fold=out_of_fold, is_outdated=is_outdated
    )


def is_current_baseline(catalog: Catalog, submission: Submission) -> bool:
    """New features call for new baselines, even where the rows are the same."""
    return all(submission.tables.get(name) == catalog.versions[name] for name in ("train", "test"))
