"""What a host needs in order to mark a class: every team's result, and files that teams share."""

import math
from collections import defaultdict

from sqlalchemy import distinct, func, select

from app.core.backend import Scope
from app.core.paging import mentions
from app.db.models import ADMIN_TEAM_ID, Member, Submission, Team
from app.hosting import standings
from app.hosting.schemas import IdenticalFile, IdenticalFiles, TeamResult
from app.tables.exports import spreadsheet_csv


def of_every_team(scope: Scope, search: str = "") -> list[TeamResult]:
    """List them by private rank, and then those that never entered."""
    public, private = (
        {each.team_id: each for each in standings.leaderboard(scope, board) if not each.benchmark}
        for board in ("public", "private")
    )
    ranked = private or public  # A board may have no private rows.
    finals, here = standings.finals_by_team(scope), {"competition_id": scope.competition.id}
    members = defaultdict(list)
    for member in scope.session.scalars(select(Member).filter_by(**here).order_by(Member.id)):
        members[member.team_id].append(member.name)
    results = []
    teams = select(Team).filter_by(**here).where(mentions(search, Team.name))
    for team in scope.session.scalars(teams.order_by(Team.name)):
        shown, hidden, own = public.get(team.id), private.get(team.id), finals.get(team.id)
        results.append(
            TeamResult(
                rank=ranked[team.id].rank if team.id in ranked else None,
                team=team.name,
                team_id=team.id,
                members=members[team.id],
                private_score=hidden.score if hidden else None,
                public_rank=shown.rank if shown else None,
                public_score=shown.score if shown else None,
                entries=standing.entries if (standing := shown or hidden) else 0,
                finals=own.submissions if own else [],
                chosen=own.chosen if own else [],
                deadline=team.deadline,
            )
        )
    last = math.inf
    return sorted(results, key=lambda each: (each.rank or last, each.public_rank or last))


def export(scope: Scope, search: str) -> bytes:
    rows = (each.model_dump(mode="json").values() for each in of_every_team(scope, search))
    flat = (
        ["; ".join(map(str, cell)) if isinstance(cell, list) else cell for cell in row]
        for row in rows
    )
    return spreadsheet_csv(list(TeamResult.model_fields), flat)


def identical_files(scope: Scope) -> list[IdenticalFiles]:
    """List each team's first copy, even a deleted one. Probes are alike by design, and left out."""
    uploads = (Submission.competition_id == scope.competition.id) & (Submission.origin == "upload")
    shared = (
        select(Submission.digest)
        .where(uploads, Submission.team_id != ADMIN_TEAM_ID)
        .group_by(Submission.digest)
        .having(func.count(distinct(Submission.team_id)) > 1)
    )
    firsts = (
        select(func.min(Submission.id))
        .where(uploads, Submission.digest.in_(shared))
        .group_by(Submission.digest, Submission.team_id)
    )
    query = select(Submission, Team.name).join(Team).where(Submission.id.in_(firsts))
    groups = defaultdict(list)
    for file, team in scope.session.execute(query.order_by(Submission.id)):
        groups[file.digest].append(
            IdenticalFile(
                submission=file.id,
                team=team,
                team_id=file.team_id,
                created_at=file.created_at,
                deleted=file.deleted_at is not None,
            )
        )
    return [IdenticalFiles(files=files) for files in groups.values()]
