"""Importing Kaggle's submission history, as often as a team likes and in any order."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace as with_fields
from datetime import datetime

from sqlalchemy import select

from app.core.backend import Scope
from app.core.paging import Paging, page
from app.core.schemas import Page
from app.db.models import HistoryItem, Submission
from app.ledger import submissions
from app.ledger.files import TOKEN
from app.scores import service as scores
from app.scores.schemas import HistoryItemRead, ScoresRecorded, UnmatchedRow
from app.tables.scores import HistoryRow


def list_page(scope: Scope, paging: Paging, *, matched: bool | None) -> Page[HistoryItemRead]:
    query = scope.visible(HistoryItem)
    if matched is not None:
        query = query.where(HistoryItem.submission_id.is_not(None) == matched)
    return page(scope.session, query, paging, HistoryItemRead.model_validate)


def record(scope: Scope, rows: Sequence[HistoryRow], *, replace: bool) -> ScoresRecorded:
    scores.require_external(scope)
    by_token = {
        each.token: each for each in scope.session.scalars(submissions.live(scope, own=True))
    }
    matches = [(row, _match(row, by_token)) for row in rows]
    scores.require_possible(scope, [row for row, submission in matches if submission])

    known, outcome = _KnownItems(scope), ScoresRecorded()
    for row, submission in matches:
        item = known.find_or_add(row)
        # A score that was imported before and has been corrected by hand since stays corrected.
        news = row if replace else _news(row, item)
        _update(item, row)
        if submission is None:
            outcome.unmatched.append(UnmatchedRow.model_validate(row))
            continue
        item.submission_id = submission.id
        if row.status != "error":
            submission.submitted_at = min(
                submission.submitted_at or row.submitted_at, row.submitted_at
            )
        if row.public_score is None and row.private_score is None:
            outcome.unscored += 1
        elif scores.apply(scope, submission, news, replace=replace):
            outcome.recorded += 1
        else:
            outcome.unchanged += 1
    return outcome


def _match(row: HistoryRow, by_token: dict[str, Submission]) -> Submission | None:
    """Match by token alone. File names repeat, and a description may cite another file."""
    tokens = set(TOKEN.findall(row.file_name))
    return by_token.get(tokens.pop()) if len(tokens) == 1 else None


def _news(row: HistoryRow, item: HistoryItem) -> HistoryRow:
    return with_fields(
        row,
        public_score=None if row.public_score == item.public_score else row.public_score,
        private_score=None if row.private_score == item.private_score else row.private_score,
    )


def _update(item: HistoryItem, row: HistoryRow) -> None:
    """Move a row forwards only, so that an older listing takes nothing away."""
    item.ref = item.ref or row.ref
    if row.status != "pending":
        item.status = row.status
    if row.public_score is not None:
        item.public_score = row.public_score
    if row.private_score is not None:
        item.private_score = row.private_score


class _KnownItems:
    """The same row may come with or without its `ref`, and its fraction of a second."""

    def __init__(self, scope: Scope) -> None:
        self._scope = scope
        self._by_ref: dict[str | None, HistoryItem] = {}
        self._by_second: dict[tuple[str, datetime], list[HistoryItem]] = defaultdict(list)
        for item in scope.session.scalars(select(HistoryItem).where(scope.own(HistoryItem))):
            self._index(item)

    def _index(self, item: HistoryItem) -> None:
        self._by_ref[item.ref] = item
        self._by_second[item.file_name, item.submitted_at.replace(microsecond=0)].append(item)

    def find_or_add(self, row: HistoryRow) -> HistoryItem:
        if row.ref and row.ref in self._by_ref:
            return self._by_ref[row.ref]
        for item in self._by_second[row.file_name, row.submitted_at.replace(microsecond=0)]:
            fractions = {item.submitted_at.microsecond, row.submitted_at.microsecond} - {0}
            if len(fractions) < 2 and (not (row.ref and item.ref) or row.ref == item.ref):
                return item
        item = HistoryItem(
            competition_id=self._scope.competition.id,
            team_id=self._scope.team.id,
            ref=row.ref,
            file_name=row.file_name,
            description=row.description,
            status=row.status,
            submitted_at=row.submitted_at,
        )
        self._scope.session.add(item)
        self._index(item)
        return item
