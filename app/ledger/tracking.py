"""Whether a team's validation scores track the public board."""

from collections import defaultdict

import numpy as np
from scipy.stats import kendalltau

from app.competitions.catalog import load_catalog
from app.core.backend import Scope
from app.db.models import Submission
from app.errors import significant
from app.ledger import submissions
from app.ledger.out_of_fold import usable_digest
from app.ledger.schemas import TrackedFile, Tracking, TrackingVerdict

_FEWEST_FILES = 4
"""With fewer, even a perfect order comes about by luck more than one time in twenty."""
_CHANCE = 0.05
_MOST_FILES = 1000
_MEANINGS: dict[TrackingVerdict, str] = {
    "tracks": "That is more than luck would give, so validation is a guide to the board.",
    "unclear": "Luck could give that. Files that differ more would settle it.",
    "does_not_track": "That is no better than chance. Look for a leak in validation, or a drift in"
    " the test rows. If the files are all about as good, it may be only the board's noise.",
}


def read(scope: Scope) -> Tracking:
    files, others = _comparable(scope)
    validated = np.array([each.cv_score for each in files], dtype=np.float64)
    public = np.array([each.public_score for each in files], dtype=np.float64)
    orders = np.sign(np.subtract.outer(validated, validated) * np.subtract.outer(public, public))
    pairs, agreeing = int(np.count_nonzero(orders)) // 2, int((orders > 0).sum()) // 2
    gap = float(np.median(public - validated)) if files else None
    verdict: TrackingVerdict = "too_few"
    correlation = None
    message = (
        f"It takes {_FEWEST_FILES} files with a public score and comparable validation scores to"
        f" tell, and there are {len(files)}."
    )
    if len(files) >= _FEWEST_FILES and pairs and gap is not None:
        correlation, chance = map(float, kendalltau(validated, public, alternative="greater"))
        verdict = (
            "tracks" if chance <= _CHANCE else "unclear" if correlation > 0 else "does_not_track"
        )
        message = (
            f"Validation and the board put {agreeing:,} of {pairs:,} pairs of files in the same"
            f" order. {_MEANINGS[verdict]} Public scores are typically {significant(abs(gap), 2)}"
            f" {'higher' if gap > 0 else 'lower'}."
        )
    elif len(files) >= _FEWEST_FILES:
        message = "The files' scores are all alike, so they have no order to compare."
    if others:
        message += f" {others:,} validated on other rows are left out."
    return Tracking(
        verdict=verdict,
        message=message,
        pairs=pairs,
        agreeing_pairs=agreeing,
        rank_correlation=correlation,
        gap=gap,
        files=list(map(TrackedFile.model_validate, files)),
    )


def _comparable(scope: Scope) -> tuple[list[Submission], int]:
    """Find the largest set of distinct files validated on the same rows, and count the rest."""
    query = submissions.live(scope, own=True).where(
        Submission.cv_score.is_not(None),
        Submission.public_score.is_not(None),
        ~Submission.held_back,
    )
    latest = scope.session.scalars(query.order_by(Submission.id.desc()).limit(_MOST_FILES)).all()
    catalog, groups = load_catalog(scope), defaultdict[object, list[Submission]](list)
    every_row = catalog.table("train").info.rows if "train" in catalog.tables else None
    distinct = {each.digest: each for each in latest}.values()
    for each in sorted(distinct, key=lambda each: each.id):
        # A score that was only reported is taken to be of all the training rows.
        if not each.out_of_fold or usable_digest(catalog, each):
            groups[None if each.cv_rows in (None, every_row) else each.cv_row_set].append(each)
    largest = max(groups.values(), key=len, default=[])
    return largest, len(distinct) - len(largest)
