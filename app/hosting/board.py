"""Entering submissions on a hosted competition's board, under its rules."""

from dataclasses import dataclass
from datetime import datetime
from itertools import product

from sqlalchemy import Select, select, update
from sqlalchemy.orm import contains_eager

from app.competitions import rules
from app.competitions.catalog import Catalog, load_catalog, table_rows
from app.competitions.deadlines import is_closed, own_deadline
from app.competitions.schemas import Rules
from app.core.backend import Scope
from app.db.models import DecimalsFrom, Entry, Submission
from app.errors import ConflictError
from app.hosting.scorer import ScorableFile, Scorer, current_solution
from app.ledger import quota
from app.ledger.editing import BOARDS
from app.ledger.files import load_predictions
from app.ledger.submissions import set_score, shown
from app.tables.stored import StoredTable


@dataclass(frozen=True)
class Verdict:
    exact_public: float
    exact_private: float | None
    shown_public: float
    held_back: bool


@dataclass(frozen=True)
class _Best:
    """The last file that the Ladder let through."""

    file: ScorableFile
    shown_public: float


def stored_file(catalog: Catalog, submission: Submission) -> ScorableFile:
    return ScorableFile(submission.digest, lambda: next(load_predictions(catalog, [submission])))


def _entered(scope: Scope) -> Select[Submission]:
    """Deleted entries too: deleting one must not reset the Ladder."""
    query = select(Submission).filter_by(competition_id=scope.competition.id)
    return query.join(Entry).options(contains_eager(Submission.entry))


def _verdict(
    scope: Scope,
    scorer: Scorer,
    catalog: Catalog,
    solution: StoredTable,
    file: ScorableFile,
    best: _Best | None,
) -> Verdict:
    public, private = scorer.scores(catalog, solution, file)
    ladder = scope.competition.ladder
    if ladder and best and not scorer.climbs(catalog, solution, file, best.file, ladder["step"]):
        return Verdict(public, private, best.shown_public, held_back=True)
    return Verdict(public, private, shown(scope, public), held_back=False)


def judge(scope: Scope, scorer: Scorer, catalog: Catalog, file: ScorableFile) -> Verdict:
    """What the team's next entry would score."""
    solution = current_solution(scope)
    if solution is None:
        raise ConflictError(
            "This competition has no solution, so it is scored elsewhere. Download the file,"
            " submit it there, and post its score."
        )
    best = None
    if scope.competition.ladder:
        climbed = _entered(scope).where(scope.own(Submission), ~Submission.held_back)
        last = scope.session.scalar(climbed.order_by(Entry.id.desc()).limit(1))
        if last and last.public_score is not None:
            best = _Best(stored_file(catalog, last), last.public_score)
    return _verdict(scope, scorer, catalog, solution, file, best)


def require_open(scope: Scope) -> None:
    if is_closed(scope):
        raise ConflictError(f"The competition closed at {own_deadline(scope):%F %T} UTC.")


def enter(scope: Scope, submission: Submission, verdict: Verdict) -> None:
    require_open(scope)
    quota.require_some_left(scope)
    submission.entry, submission.submitted_at = Entry(), scope.moment
    _apply(scope, submission, verdict, "entered")
    scope.session.add(submission.entry)


def _apply(scope: Scope, submission: Submission, verdict: Verdict, reason: str) -> None:
    assert submission.entry is not None
    submission.entry.exact_public = verdict.exact_public
    submission.entry.exact_private = verdict.exact_private
    submission.held_back = verdict.held_back
    set_score(scope, submission, "public", verdict.shown_public, reason)


def judge_all(
    scope: Scope, scorer: Scorer, solution: StoredTable, team_id: int | None = None
) -> list[tuple[Submission, Verdict]]:
    """The verdict on every entry, or on one team's, replayed in order of entry."""
    catalog, verdicts, best_of = load_catalog(scope), [], dict[int, _Best]()
    entered = _entered(scope).order_by(Entry.id)
    if team_id is not None:
        entered = entered.where(Submission.team_id == team_id)
    for submission in scope.session.scalars(entered).all():
        file = stored_file(catalog, submission)
        verdict = _verdict(scope, scorer, catalog, solution, file, best_of.get(submission.team_id))
        if not verdict.held_back:
            best_of[submission.team_id] = _Best(file, verdict.shown_public)
        verdicts.append((submission, verdict))
    return verdicts


def rescore(scope: Scope, scorer: Scorer, solution: StoredTable) -> list[str]:
    """Score every entry anew, and say what that changed."""
    verdicts = judge_all(scope, scorer, solution)
    changed = sum(each.public_score != verdict.shown_public for each, verdict in verdicts)
    for submission, verdict in verdicts:
        _apply(scope, submission, verdict, "the solution was replaced")
    return [
        f"All {len(verdicts):,} entries were scored again, and {changed:,} public scores changed."
        " The teams' pages say so."
    ] * bool(verdicts)


def rescored_at(scope: Scope) -> datetime | None:
    """When the host last replaced the solution of a board that had entries."""
    solution = table_rows(scope).get("solution")
    if solution is None or solution.version == 1:
        return None
    earlier = _entered(scope).where(Submission.submitted_at < solution.created_at)
    return solution.created_at if scope.session.scalar(earlier.limit(1)) else None


def take_over_scoring(scope: Scope) -> list[str]:
    """Clear the scores that teams typed before there was a solution, and say so."""
    here = Submission.competition_id == scope.competition.id
    typed = Submission.public_score.is_not(None) | Submission.private_score.is_not(None)
    files = scope.session.scalars(select(Submission).where(here, typed)).all()
    for file, board in product(files, BOARDS):
        set_score(scope, file, board, None, "the competition became hosted")
    scope.session.execute(update(Submission).where(here).values(submitted_at=None))
    if scope.competition.decimals_from == DecimalsFrom.SCORES:
        rules.set_decimals(scope, Rules().score_decimals, DecimalsFrom.DEFAULT)
    scope.competition.hosted = True
    return [
        f"{len(files):,} scores that teams had typed are now only in their files' histories."
    ] * bool(files)


def strike_off(scope: Scope, submission: Submission) -> None:
    """Judge a team's entries as if this one, and any that the team deleted, had never been made."""
    solution = current_solution(scope)
    assert solution is not None
    deleted = _entered(scope).where(
        Submission.team_id == submission.team_id, Submission.deleted_at.is_not(None)
    )
    for each in scope.session.scalars(deleted).all():
        scope.session.delete(each.entry)
    for other, verdict in judge_all(scope, Scorer(), solution, submission.team_id):
        _apply(scope, other, verdict, "the host removed an earlier entry")
