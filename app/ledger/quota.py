"""The daily limit on submissions, and the rate limit on invalid files."""

from datetime import timedelta

from sqlalchemy import exists, func, select

from app.core.backend import Scope
from app.db.base import now
from app.db.models import HistoryItem, Submission
from app.errors import OverQuotaError
from app.ledger.schemas import QuotaRead

INVALID_FILE_BURST = 75
_SECONDS_PER_INVALID_FILE = 1.0


def read(scope: Scope) -> QuotaRead:
    """Count the UTC day's submissions. An outside one goes by its history, or else its score."""
    midnight = scope.moment.replace(hour=0, minute=0, second=0, microsecond=0)
    resets_at = midnight + timedelta(1)
    in_history = select(func.count()).where(
        scope.own(HistoryItem), HistoryItem.submitted_at >= midnight, HistoryItem.status != "error"
    )
    today = select(func.count()).where(
        scope.own(Submission),
        Submission.submitted_at >= midnight,
        Submission.submitted_at < resets_at,
    )
    others = today.where(
        ~exists().where(HistoryItem.submission_id == Submission.id, HistoryItem.status != "error"),
        # A renamed file's row has not found it, but shows by its score that it is counted.
        ~exists().where(
            scope.own(HistoryItem),
            HistoryItem.submission_id.is_(None),
            HistoryItem.public_score == Submission.public_score,
            HistoryItem.submitted_at >= midnight - timedelta(1),
        ),
    )
    if scope.competition.hosted:
        used = scope.session.scalar(today) or 0
    else:
        used = sum(scope.session.scalar(query) or 0 for query in (in_history, others))
    limit = scope.competition.daily_limit
    remaining = None if limit is None else max(limit - used, 0)
    return QuotaRead(limit=limit, used=used, remaining=remaining, resets_at=resets_at)


def require_some_left(scope: Scope) -> None:
    if scope.competition.daily_limit is not None and not (quota := read(scope)).remaining:
        raise OverQuotaError(
            f"Your team has used its daily limit of {quota.limit}. It resets at 00:00 UTC.",
            retry_after=(quota.resets_at - now()).total_seconds(),
        )


def require_few_invalid_files(scope: Scope) -> None:
    owed = ((scope.team.strikes_clear_at or now()) - now()).total_seconds()
    if (wait := owed - INVALID_FILE_BURST * _SECONDS_PER_INVALID_FILE) > 0:
        raise OverQuotaError(
            "Your team has sent too many invalid files. Wait a moment; they cost no quota.",
            retry_after=wait,
        )


def count_invalid_file(scope: Scope) -> None:
    team = scope.team
    if not scope.is_admin:
        start = max(team.strikes_clear_at or now(), now())
        team.strikes_clear_at = start + timedelta(seconds=_SECONDS_PER_INVALID_FILE)
