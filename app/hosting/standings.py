"""Finals and leaderboards."""

import math
from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import exists, func, literal, select, true, union_all
from sqlalchemy.orm import aliased

from app.competitions.catalog import metric_of
from app.competitions.deadlines import sees_private
from app.core.backend import Scope
from app.db.models import ADMIN_TEAM_ID, Entry, Submission, Team
from app.errors import ConflictError, ForbiddenError, InvalidInputError
from app.hosting.board import require_open
from app.hosting.schemas import Board, FinalsRead, Standing
from app.ledger import submissions

MAX_BENCHMARKS = 10


class _Entry(NamedTuple):
    order: int
    submission: int
    team_id: int
    team: str
    entered_at: datetime
    public: float
    held_back: bool
    chosen: bool
    private: float | None
    team_entries: int


def _entries_by_team(scope: Scope, team_id: int | None = None) -> dict[int, list[_Entry]]:
    """Each team's live entries that could be finals, the best first.

    The order uses only what the team was shown, so it gives away no hidden digit.
    """
    if not scope.competition.hosted:
        raise ConflictError(
            "This competition has no solution. Its own site has the boards, and takes your finals."
        )
    score, is_higher = Submission.public_score, metric_of(scope.competition).higher_is_better
    best_first, limit = score.desc() if is_higher else score.asc(), scope.competition.finals
    is_live = (Submission.competition_id == scope.competition.id) & Submission.deleted_at.is_(None)
    own = select(score).where(is_live, Submission.team_id == Team.id, score.is_not(None))
    # An index gives each team's last score that could count, so its worse entries are never read.
    last = own.where(~Submission.held_back).order_by(best_first).offset(limit - 1).limit(1)
    teams = (
        select(
            Team.id,
            Team.name,
            # Joining by this too makes SQLite start from the teams, and not read every submission.
            literal(scope.competition.id).label("competition_id"),
            own.with_only_columns(func.count()).scalar_subquery().label("entries"),
            func.coalesce(last.scalar_subquery(), -math.inf if is_higher else math.inf).label(
                "bar"
            ),
        )
        .where((Team.competition_id == scope.competition.id) | (Team.id == ADMIN_TEAM_ID))
        .where(Team.id == team_id if team_id else true())
        .cte()
        .prefix_with("MATERIALIZED")
    )
    entries = (
        select(
            Entry.id,
            Submission.id,
            teams.c.id,
            teams.c.name,
            Submission.submitted_at,
            score,
            Submission.held_back,
            Entry.chosen_final,
            Entry.exact_private,
            teams.c.entries,
        )
        .join_from(teams, Submission, Submission.team_id == teams.c.id)
        .join(Entry)
        .where(Submission.competition_id == teams.c.competition_id, Submission.deleted_at.is_(None))
    )
    is_good = score >= teams.c.bar if is_higher else score <= teams.c.bar
    chosen = Submission.id.in_(select(Entry.submission_id).filter_by(chosen_final=True))
    found = scope.session.execute(
        union_all(entries.where(is_good), entries.where(chosen, ~is_good))
    )
    sign, by_team = metric_of(scope.competition).sign, defaultdict[int, list[_Entry]](list)
    for entry in sorted(
        map(_Entry._make, found),
        key=lambda each: (each.held_back, -sign * each.public, each.entered_at, each.order),
    ):
        if entry.chosen or len(by_team[entry.team_id]) < limit:
            by_team[entry.team_id].append(entry)
    return by_team


def _finals(scope: Scope, best_first: Sequence[_Entry]) -> list[_Entry]:
    return sorted(best_first, key=lambda entry: not entry.chosen)[: scope.competition.finals]


def finals(scope: Scope) -> FinalsRead:
    return _finals_read(scope, _entries_by_team(scope, scope.team.id)[scope.team.id])


def finals_by_team(scope: Scope, team_id: int | None = None) -> dict[int, FinalsRead]:
    return {key: _finals_read(scope, own) for key, own in _entries_by_team(scope, team_id).items()}


def _finals_read(scope: Scope, entries: Sequence[_Entry]) -> FinalsRead:
    return FinalsRead(
        chosen=[entry.submission for entry in entries if entry.chosen],
        submissions=[entry.submission for entry in _finals(scope, entries)],
    )


def choose_finals(scope: Scope, submission_ids: Sequence[int]) -> FinalsRead:
    require_open(scope)
    chosen, allowed = set(submission_ids), scope.competition.finals
    if len(chosen) > allowed:
        raise InvalidInputError(f"Choose at most {allowed} finals, not {len(chosen)}.")
    for submission_id in {*chosen, *finals(scope).chosen}:
        entry = submissions.find(scope, submission_id, own=True).entry
        if entry is None:
            raise InvalidInputError(
                f"Submission {submission_id} is not on the board. Submit it first."
            )
        entry.chosen_final = submission_id in chosen
    return finals(scope)


def leaderboard(scope: Scope, board: Board) -> list[Standing]:
    """The public board ranks the scores as shown, the private one as they are exactly."""
    by_team, sign = _entries_by_team(scope), metric_of(scope.competition).sign
    if board == "private" and not sees_private(scope):
        raise ForbiddenError("The private board stays hidden until the last deadline.")
    benchmarks = _benchmarks(scope, board) if by_team.pop(ADMIN_TEAM_ID, None) else []
    return sorted(_teams(scope, board, by_team) + benchmarks, key=lambda each: -sign * each.score)


def _benchmarks(scope: Scope, board: Board) -> list[Standing]:
    """The host's latest entries, as they truly score. Its probes would tell teams too much."""
    query = (
        select(Submission, Entry.exact_public if board == "public" else Entry.exact_private)
        .join(Entry)
        .where(Submission.competition_id == scope.competition.id, Submission.deleted_at.is_(None))
        .where(Submission.team_id == ADMIN_TEAM_ID, Submission.origin != "probe")
    )
    return [
        Standing(
            rank=None,
            team="admin",
            team_id=ADMIN_TEAM_ID,
            score=submissions.shown(scope, score),
            entries=1,
            entered_at=file.submitted_at or file.created_at,
            benchmark=file.description or "Benchmark",
        )
        for file, score in scope.session.execute(
            query.order_by(Entry.id.desc()).limit(MAX_BENCHMARKS)
        )
        if score is not None
    ]


def _teams(scope: Scope, board: Board, by_team: dict[int, list[_Entry]]) -> list[Standing]:
    best = [own[0] for own in by_team.values() if not own[0].held_back]
    public = _ranked(scope, [(each.public, each) for each in best + _deleted_bars(scope, by_team)])
    if board == "public":
        return list(public.values())
    counted = (entry for own in by_team.values() for entry in _finals(scope, own))
    private = _ranked(scope, [(each.private, each) for each in counted if each.private is not None])
    for team_id in private.keys() & public.keys():
        private[team_id].public_rank = public[team_id].rank
    return list(private.values())


def _deleted_bars(scope: Scope, by_team: dict[int, list[_Entry]]) -> list[_Entry]:
    """Deleted entries that keep their place, because the Ladder holds live ones behind them."""
    if not scope.competition.ladder:
        return []
    held_back = aliased(Submission)
    is_repeated = exists().where(
        held_back.competition_id == Submission.competition_id,
        held_back.team_id == Submission.team_id,
        held_back.public_score == Submission.public_score,
        held_back.held_back,
        held_back.deleted_at.is_(None),
    )
    query = (
        select(Entry.id, Submission)
        .join(Submission)
        .where(Submission.competition_id == scope.competition.id, ~Submission.held_back)
        .where(Submission.deleted_at.is_not(None), is_repeated)
    )
    return [
        by_team[bar.team_id][0]._replace(
            order=order, submission=bar.id, entered_at=bar.submitted_at, public=bar.public_score
        )
        for order, bar in scope.session.execute(query)
        # On PostgreSQL this query can see an entry that came in after the last one.
        if bar.team_id in by_team and bar.submitted_at and bar.public_score is not None
    ]


def _ranked(scope: Scope, scored: list[tuple[float, _Entry]]) -> dict[int, Standing]:
    sign, standings = metric_of(scope.competition).sign, dict[int, Standing]()
    for score, entry in sorted(
        scored, key=lambda pair: (-sign * pair[0], pair[1].entered_at, pair[1].order)
    ):
        if entry.team_id not in standings:
            standings[entry.team_id] = Standing(
                rank=len(standings) + 1,
                team=entry.team,
                team_id=entry.team_id,
                score=submissions.shown(scope, score),
                entries=entry.team_entries,
                entered_at=entry.entered_at,
            )
    return standings
