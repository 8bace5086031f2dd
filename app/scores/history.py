"""Importing Kaggle's submission history, as often as a team likes and in any order."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from datetime import datetime
from functools import cache

from sqlalchemy import extract, select

from app.competitions.catalog import metric_of
from app.core.backend import Scope
from app.core.paging import Order, Paging, mentions, page
from app.core.schemas import Page
from app.db.models import HistoryItem, ScoreChange, Submission
from app.errors import ConflictError, NotFoundError
from app.ledger import submissions
from app.ledger.editing import BOARDS, forget_date_if_unscored
from app.scores import service as scores
from app.scores.matching import Matcher
from app.scores.schemas import HistoryItemRead, ScoresRecorded, UnmatchedRow
from app.tables.scores import HistoryRow

_USUAL_PAGE, _LARGEST_PAGE = 20, 200

type Standing = dict[str, tuple[HistoryItem, float]]
"""By board, the newest row of a file that has a score there, and that score."""


def _own_rows(scope: Scope) -> list[HistoryItem]:
    return list(scope.session.scalars(select(HistoryItem).where(scope.own(HistoryItem))))


def _own_files(scope: Scope) -> Sequence[Submission]:
    query = select(Submission).where(scope.own(Submission)).order_by(Submission.id)
    return scope.session.scalars(query).all()


def list_page(
    scope: Scope,
    paging: Paging,
    *,
    matched: bool | None = None,
    by_hand: bool | None = None,
    newest_first: bool = False,
    search: str = "",
    team: int | None = None,
) -> Page[HistoryItemRead]:
    # It reads the whole ledger, which only a row with no file needs.
    matcher = cache(lambda: Matcher(_own_files(scope), _own_rows(scope)))
    query = scope.visible(HistoryItem)
    query = query.where(mentions(search, HistoryItem.file_name, HistoryItem.description))
    if matched is not None:
        query = query.where(HistoryItem.submission_id.is_not(None) == matched)
    if team is not None:
        query = query.where(HistoryItem.team_id == team)
    if by_hand is not None:
        query = query.where(HistoryItem.by_hand == by_hand)
    order = Order(extract("epoch", HistoryItem.submitted_at), True) if newest_first else Order()
    return page(scope.session, query, paging, lambda item: _view(scope, item, matcher), order)


def _view(scope: Scope, item: HistoryItem, matcher: Callable[[], Matcher]) -> HistoryItemRead:
    read = HistoryItemRead.model_validate(item)
    if item.submission_id is None and item.team_id == scope.team.id:
        read.likely = matcher().likely(item)
    return read


def record(scope: Scope, rows: Sequence[HistoryRow], *, replace: bool) -> ScoresRecorded:
    scores.require_external(scope)
    known, files = _KnownItems(scope), {each.id: each for each in _own_files(scope)}
    outcome = ScoresRecorded(cut_short=_is_cut_short(rows, known, list(files.values())))
    before = {key: _standing(own) for key, own in _by_file(known.items).items()}
    pairs = [(row, known.update_or_add(row)) for row in rows]
    scope.session.flush()
    matcher = Matcher(files.values(), known.items)
    by_name = _match(scope, matcher, {item for _, item in pairs}, replace=replace)
    outcome.matched_by_name = list(map(HistoryItemRead.model_validate, by_name))

    matched = [(row, item.submission_id) for row, item in pairs if item.submission_id]
    scores.require_possible(scope, [row for row, _ in matched])
    rows_of = _by_file(known.items)
    for key in dict.fromkeys(key for _, key in matched):
        file, own = files[key], rows_of[key]
        if not file.deleted_at and _apply(scope, file, own, before.get(key, {}), replace=replace):
            outcome.recorded += 1
            outcome.warnings += _two_scores(file, own)
    outcome.unscored = sum(not scores.boards_of(row) for row, _ in matched)
    outcome.unchanged = max(len(matched) - outcome.unscored - outcome.recorded, 0)
    outcome.unmatched = [
        UnmatchedRow(**dict(_view(scope, item, lambda: matcher)), line=row.line)
        for item, row in {item: row for row, item in pairs}.items()
        if item.submission_id is None
    ]
    if outcome.cut_short:
        outcome.warnings.append(_cut_short_warning(rows))
    return outcome


def _match(
    scope: Scope, matcher: Matcher, items: set[HistoryItem], *, replace: bool
) -> list[HistoryItem]:
    """Give those that were matched by name. Tokens go first, since they narrow that choice."""
    waiting = [item for item in items if item.submission_id is None and not item.by_hand]
    waiting.sort(key=lambda item: (item.submitted_at, item.id))
    for item in waiting:
        if file := matcher.by_token(item):
            matcher.take(item, file)
    metric, by_name = metric_of(scope.competition), []
    for item in waiting:
        if item.submission_id is None and (file := matcher.by_name(item)):
            # A match that is only likely must not stop the import, as a score at odds would.
            is_possible = all(map(metric.can_produce, scores.boards_of(item).values()))
            if is_possible and (replace or not matcher.is_at_odds(item, file)):
                matcher.take(item, file)
                by_name.append(item)
    return by_name


def _by_file(items: Sequence[HistoryItem]) -> dict[int, list[HistoryItem]]:
    by_file = defaultdict(list)
    for item in sorted(items, key=lambda item: (item.submitted_at, int(item.ref or 0))):
        if item.submission_id:
            by_file[item.submission_id].append(item)
    return by_file


def _standing(oldest_first: Sequence[HistoryItem]) -> Standing:
    return {
        board: (item, score)
        for item in oldest_first
        for board, score in scores.boards_of(item).items()
    }


def _apply(
    scope: Scope, file: Submission, rows: Sequence[HistoryItem], before: Standing, *, replace: bool
) -> bool:
    """Give a file the scores of its newest row, and say whether that changed any."""
    changed = False
    if dates := [row.submitted_at for row in rows if row.status != "error"]:
        file.submitted_at = min(dates)
    for board, (newest, score) in _standing(rows).items():
        # A score that was imported before and has been corrected by hand since stays corrected.
        if replace or board not in before or before[board][1] != score:
            older = {scores.boards_of(row).get(board) for row in rows if row is not newest} - {None}
            if getattr(file, f"{board}_score") in older:
                changed |= submissions.set_score(scope, file, board, score, "submitted again")
            else:
                changed |= scores.apply(scope, file, {board: score}, replace=replace)
    return changed


def _two_scores(file: Submission, rows: Sequence[HistoryItem]) -> list[str]:
    others = {row.public_score for row in rows} - {None, file.public_score}
    return [
        f"Submission {file.id} has also scored {score}. Its newer score {file.public_score} stands."
        " If the rows are of different files, link one of them anew."
        for score in others
    ][:1]


def _is_cut_short(
    rows: Sequence[HistoryRow], known: _KnownItems, files: Sequence[Submission]
) -> bool:
    """Kaggle lists the newest rows of one page, and gives no sign that there are more."""
    if not rows:
        return False
    oldest = min(rows, key=lambda row: row.submitted_at)
    is_full, is_new = len(rows) in (_USUAL_PAGE, _LARGEST_PAGE), known.find(oldest) is None
    has_older = any(item.submitted_at < oldest.submitted_at for item in known.items)
    if is_new or has_older or not is_full:
        return is_new and (is_full or (has_older and len(rows) >= _USUAL_PAGE))
    # The same page has come again.
    return any(
        file.origin == "probe" and file.public_score is None and not file.deleted_at
        for file in files
        if file.created_at < oldest.submitted_at
    )


def _cut_short_warning(rows: Sequence[HistoryRow]) -> str:
    advice = (
        f"List them with `--page-size {_LARGEST_PAGE}` before you submit any file again."
        if len(rows) < _LARGEST_PAGE
        else "Kaggle's command lists no more, so take any older scores from its site."
    )
    return (
        f"The listing stops at {min(row.submitted_at for row in rows):%F %H:%M} UTC, after"
        f" {len(rows):,} rows, so older submissions may be missing. {advice}"
    )


def link(
    scope: Scope, item_id: int, submission_id: int | None, *, replace: bool
) -> HistoryItemRead:
    """Give a row to a file, or with none take it from its file and keep it as a record."""
    scores.require_external(scope)
    items = _own_rows(scope)
    if (item := next((each for each in items if each.id == item_id), None)) is None:
        raise NotFoundError(f"Your team's history has no row {item_id}.")
    if submission_id and item.submission_id not in (None, submission_id) and not replace:
        raise ConflictError(
            f"This row belongs to submission {item.submission_id}."
            " Pass `?replace=true` to correct it."
        )
    if item.submission_id != submission_id:
        unlink(scope, item, "its row was unlinked")
    if submission_id and item.submission_id is None:
        file = submissions.find(scope, submission_id, own=True)
        scores.require_possible(scope, [item])
        if not replace:
            scores.require_no_other(file, scores.boards_of(item))
        item.submission_id = file.id
        _apply(scope, file, _by_file(items)[file.id], {}, replace=replace)
    item.by_hand = True
    return _view(scope, item, lambda: Matcher(_own_files(scope), items))


def unlink(scope: Scope, item: HistoryItem, reason: str) -> None:
    """Its file loses the row's scores, and falls back on its other rows' or on a typed one."""
    if item.submission_id is None:
        return
    file, item.submission_id = scope.session.get_one(Submission, item.submission_id), None
    others = scope.session.scalars(select(HistoryItem).filter_by(submission_id=file.id)).all()
    left = {board: score for board, (_, score) in _standing(_by_file(others)[file.id]).items()}
    for board in BOARDS:
        if getattr(file, f"{board}_score") == getattr(item, f"{board}_score"):
            submissions.set_score(
                scope, file, board, left.get(board, _typed_before(scope, file, board)), reason
            )
    forget_date_if_unscored(file)


def _typed_before(scope: Scope, file: Submission, board: str) -> float | None:
    """Find the score that a file had until its present one was taken for a correction."""
    changes = select(ScoreChange).filter_by(submission_id=file.id, board=board)
    last = scope.session.scalar(changes.order_by(ScoreChange.id.desc()).limit(1))
    is_present = (
        last and last.reason == scores.CORRECTED and last.new == getattr(file, f"{board}_score")
    )
    return last.old if last and is_present else None


class _KnownItems:
    """The same row may come with or without its `ref`, and its fraction of a second."""

    def __init__(self, scope: Scope) -> None:
        self._scope, self.items = scope, _own_rows(scope)
        self._by_ref: dict[str | None, HistoryItem] = {}
        self._by_second: dict[tuple[str, datetime], list[HistoryItem]] = defaultdict(list)
        for item in self.items:
            self._index(item)

    def _index(self, item: HistoryItem) -> None:
        self._by_ref[item.ref] = item
        self._by_second[item.file_name, item.submitted_at.replace(microsecond=0)].append(item)

    def find(self, row: HistoryRow) -> HistoryItem | None:
        if row.ref and row.ref in self._by_ref:
            return self._by_ref[row.ref]
        for item in self._by_second[row.file_name, row.submitted_at.replace(microsecond=0)]:
            fractions = {item.submitted_at.microsecond, row.submitted_at.microsecond} - {0}
            is_same = row.ref == item.ref if row.ref and item.ref else True
            if len(fractions) < 2 and is_same:
                return item
        return None

    def update_or_add(self, row: HistoryRow) -> HistoryItem:
        """A row moves forwards only, so that an older listing takes nothing away."""
        item = self.find(row) or self._add(row)
        item.ref = item.ref or row.ref
        if row.status != "pending":
            item.status = row.status
        for board, score in scores.boards_of(row).items():
            setattr(item, f"{board}_score", score)
        return item

    def _add(self, row: HistoryRow) -> HistoryItem:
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
        self.items.append(item)
        self._index(item)
        return item
