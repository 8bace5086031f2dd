"""Importing a file of scores in such a way that it can be undone."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import select

from app.competitions import rules
from app.competitions.service import affects_no_rival
from app.core.backend import Scope
from app.core.paging import Order, Paging, page
from app.core.schemas import Page
from app.db.base import Json
from app.db.models import DecimalsFrom, HistoryItem, ScoreImport, Submission
from app.errors import NotFoundError
from app.ledger import submissions
from app.ledger.editing import BOARDS, forget_date_if_unscored
from app.scores import history
from app.scores import service as scores
from app.scores.schemas import ImportRead, ScoresRecorded
from app.scores.service import NamedFeatures
from app.tables.scores import ScoreFile

_OF_A_FILE = ("public_score", "private_score")
_OF_A_ROW = (*_OF_A_FILE, "status", "submission_id")
_UNDONE = "its import was undone"

type States = dict[str, list[Any]]
"""Some fields of rows in the database, by id."""


def record(
    scope: Scope, file: ScoreFile, named: NamedFeatures | None, *, replace: bool
) -> ScoresRecorded:
    before = _snapshot(scope)
    scores.require_external(scope)
    decimals = file.decimals if affects_no_rival(scope) else None
    has_learnt = decimals is not None and rules.learn_decimals(scope, decimals)
    if file.is_history:
        outcome = history.record(scope, file.history, replace=replace)
    else:
        outcome = scores.record(scope, file, named, replace=replace)
    outcome.score_decimals = scope.competition.score_decimals if has_learnt else None
    changes = {
        kind: {
            key: [before[kind].get(key), state]
            for key, state in states.items()
            if before[kind].get(key) != state
        }
        for kind, states in _snapshot(scope).items()
    }
    if any(changes.values()):
        kept = ScoreImport(
            competition_id=scope.competition.id,
            team_id=scope.team.id,
            author=scope.author,
            recorded=outcome.recorded,
            is_cut_short=outcome.cut_short,
            changes=changes,
        )
        scope.session.add(kept)
        scope.session.flush()
        outcome.import_id = kept.id
    elif file.history and not outcome.cut_short and (last := latest(scope)):
        last.is_cut_short = False
    return outcome


def _snapshot(scope: Scope) -> dict[str, States]:
    def states(model: type[Submission | HistoryItem], fields: Sequence[str]) -> States:
        query = select(model.id, *(getattr(model, name) for name in fields))
        return {
            str(key): rest for key, *rest in scope.session.execute(query.where(scope.own(model)))
        }

    competition = scope.competition
    return {
        "files": states(Submission, _OF_A_FILE),
        "rows": states(HistoryItem, _OF_A_ROW),
        "rules": {"decimals": [competition.score_decimals, competition.decimals_from]},
    }


def latest(scope: Scope) -> ScoreImport | None:
    query = select(ScoreImport).where(scope.own(ScoreImport)).order_by(ScoreImport.id.desc())
    return scope.session.scalar(query.limit(1))


def list_page(scope: Scope, paging: Paging) -> Page[ImportRead]:
    query = select(ScoreImport).where(scope.own(ScoreImport))
    return page(scope.session, query, paging, ImportRead.model_validate, Order(descending=True))


def public_changes(scope: Scope, import_id: int) -> list[tuple[str, float | None, float | None]]:
    """List each file whose public score an import changed, with the old score and the new."""
    files = scope.session.get_one(ScoreImport, import_id).changes["files"]
    steps = ((key, before and before[0], after[0]) for key, (before, after) in files.items())
    return [(key, old, new) for key, old, new in steps if old != new]


def undo(scope: Scope, import_id: int) -> None:
    """Put back what it changed, except for what has been changed again since."""
    scores.require_external(scope)
    query = select(ScoreImport).where(scope.own(ScoreImport), ScoreImport.id == import_id)
    if (kept := scope.session.scalar(query)) is None:
        raise NotFoundError(f"Your team has no import {import_id}. It may have been undone.")
    _undo_scores(scope, kept.changes["files"])
    _undo_rows(scope, kept.changes["rows"])
    for (decimals, source), after in kept.changes["rules"].values():
        if after == [scope.competition.score_decimals, DecimalsFrom.SCORES]:
            rules.set_decimals(scope, decimals, source)
    _skip_over(scope, kept)
    scope.session.delete(kept)


def _skip_over(scope: Scope, undone: ScoreImport) -> None:
    """See to it that undoing a later import does not bring back this one's scores."""
    later = select(ScoreImport).where(scope.own(ScoreImport), ScoreImport.id > undone.id)
    for each in scope.session.scalars(later).all():
        files = dict(each.changes["files"])
        for key in files.keys() & undone.changes["files"].keys():
            (first, second), (replaced, last) = undone.changes["files"][key], files[key]
            steps = zip(first or [None, None], second, replaced, strict=True)
            files[key] = [[old if new == seen else seen for old, new, seen in steps], last]
        each.changes = each.changes | {"files": files}


def _undo_scores(scope: Scope, changes: Json) -> None:
    for file in submissions.own_by_id(scope, list(map(int, changes))).values():
        before, after = changes[str(file.id)]
        for board, old, new in zip(BOARDS, before or [None, None], after, strict=True):
            if getattr(file, f"{board}_score") == new:
                submissions.set_score(scope, file, board, old, _UNDONE)
        forget_date_if_unscored(file)
        if before is None and file.public_score is None:  # The score had made its probe.
            submissions.delete(scope, submissions.find(scope, file.id))


def _undo_rows(scope: Scope, changes: Json) -> None:
    for item in scope.session.scalars(select(HistoryItem).where(scope.own(HistoryItem))).all():
        if str(item.id) not in changes:
            continue
        before, after = changes[str(item.id)]
        if before is None:
            if [getattr(item, name) for name in _OF_A_ROW] != after:  # It gave scores since.
                history.unlink(scope, item, _UNDONE)
            elif item.submission_id:
                forget_date_if_unscored(scope.session.get_one(Submission, item.submission_id))
            scope.session.delete(item)
        elif [getattr(item, name) for name in _OF_A_ROW] == after:
            for name, value in zip(_OF_A_ROW, before, strict=True):
                setattr(item, name, value)
