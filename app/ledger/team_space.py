"""The cap on a team's files that cost no quota, which must not fill the host's disk."""

from sqlalchemy import func, select

from app.core import housekeeping
from app.core.backend import Scope
from app.db.base import now
from app.db.models import Submission
from app.errors import ConflictError

MAX_OFF_THE_BOARD = 1000


def is_capped(scope: Scope) -> bool:
    return scope.competition.hosted and not scope.is_admin


def require_room(scope: Scope) -> None:
    """Make sure that the team may store another file without entering it.

    Deleted files wait on the disk for a day, so they count too. At the cap they go at once.
    """
    if not is_capped(scope):
        return
    off_the_board = (
        scope.own(Submission) & Submission.submitted_at.is_(None) & Submission.feature.is_(None)
    )
    is_live = Submission.deleted_at.is_(None)
    is_waiting = Submission.deleted_at > now() - housekeeping.GRACE
    counts = select(func.count().filter(is_live), func.count().filter(is_waiting))
    live, waiting = scope.session.execute(counts.where(off_the_board)).one()
    if live >= MAX_OFF_THE_BOARD:
        raise ConflictError(
            f"A team can keep {MAX_OFF_THE_BOARD:,} files that it has not entered. Delete some."
        )
    if live + waiting >= MAX_OFF_THE_BOARD:
        on_disk = scope.folder.written_before(now().timestamp())
        deleted = (
            select(Submission.digest, Submission.probabilities, Submission.out_of_fold)
            .where(off_the_board, is_waiting)
            .order_by(Submission.deleted_at.desc())
            .limit(2 * MAX_OFF_THE_BOARD)  # Any before these went when the cap was last reached.
        )
        digests = set[str]()
        for digest, probabilities, out_of_fold in scope.session.execute(deleted):
            digests |= {
                digest,
                probabilities or digest,
                out_of_fold["digest"] if out_of_fold else digest,
            }
        housekeeping.remove_unused(scope, digests & on_disk, now())
