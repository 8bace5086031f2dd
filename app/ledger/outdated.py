"""Which files were made from scores or tables that have changed since."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from datetime import datetime
from functools import cached_property

from sqlalchemy import ColumnElement, func, select

from app.core.backend import Scope
from app.db.models import Job, ScoreChange, Submission, Table

_LEARNT_FROM = {
    "blend": ("train", "test"),
    "baseline": ("train", "test"),
    "ensemble": ("train", "test"),
    "adjustment": ("train", "test"),
    "model": ("train", "test", "extra_train", "events"),
}
_COMBINED = ("ensemble", "adjustment")
_NAMED = 3


class Changes:
    """It looks each thing up once, and only if a file that it is asked about needs it."""

    def __init__(self, scope: Scope) -> None:
        self._scope, self._known = scope, dict[int, list[str]]()

    def behind(self, file: Submission) -> list[str]:
        """Say in sentences what has changed since a file was asked for."""
        tables = self.of_tables(file.tables, _LEARNT_FROM.get(file.origin, ()))
        return tables + self._scores_behind(file)

    def _scores_behind(self, file: Submission) -> list[str]:
        if file.id not in self._known:
            self._known[file.id] = list(dict.fromkeys(self._trace_scores(file)))
        return self._known[file.id]

    def _trace_scores(self, file: Submission) -> Iterable[str]:
        """A member that learnt from older tables is still sound. One with a wrong score is not."""
        uses_scores = file.origin in ("blend", "adjustment") or "quiz" in (file.recipe or {})
        if uses_scores and self._score_changes:
            yield from self._of_scores(file.parents, asked_at(self._scope, file))
        if file.origin in _COMBINED:
            for parent in file.parents:
                yield from self._scores_behind(self._scope.session.get_one(Submission, parent))

    def of_tables(self, versions: Mapping[str, int], names: Iterable[str]) -> list[str]:
        return [
            f"`{name}` has changed."
            for name in names
            if name in versions and versions[name] not in self._like_current.get(name, ())
        ]

    def _of_scores(self, files: Collection[int], since: datetime) -> list[str]:
        changed = []
        for key in sorted(self._score_changes.keys() & files):
            today, earlier = self._score_changes[key]
            if next((old for at, old in earlier if at > since), today) != today:
                changed.append(f"#{key}")
        if not changed:
            return []
        more = f" and {len(changed) - _NAMED:,} more" * (len(changed) > _NAMED)
        return [f"The score of {', '.join(changed[:_NAMED])}{more} has changed."]

    @cached_property
    def _like_current(self) -> dict[str, set[int]]:
        """By table, the versions that have today's content."""
        query = select(Table).filter_by(competition_id=self._scope.competition.id)
        rows = self._scope.session.scalars(query).all()
        return {
            now.name: {
                each.version
                for each in rows
                if each.name == now.name and each.parsed_digest == now.parsed_digest
            }
            for now in rows
            if now.is_current
        }

    @cached_property
    def _score_changes(self) -> dict[int, tuple[float | None, list[tuple[datetime, float]]]]:
        """By file, today's public score if it has one, and each earlier one with its end."""
        scope, today = self._scope, dict[int, float | None]()
        seen = (
            Submission.competition_id == scope.competition.id
            if scope.is_admin
            else scope.own(Submission)
        )
        earlier = defaultdict[int, list[tuple[datetime, float]]](list)
        changes = select(
            Submission.id, Submission.public_score, ScoreChange.changed_at, ScoreChange.old
        )
        changes = changes.join(ScoreChange).where(seen, ScoreChange.board == "public")
        for key, score, at, old in scope.session.execute(changes.order_by(ScoreChange.id)):
            today[key] = score
            earlier[key].append((at, old))
        deleted = select(Submission.id, Submission.deleted_at, Submission.public_score)
        for key, end, last in scope.session.execute(
            deleted.where(seen, Submission.deleted_at.is_not(None))
        ):
            if end and last is not None:
                today[key] = None
                earlier[key].append((end, last))
        return {key: (score, earlier[key]) for key, score in today.items()}


def asked_at(scope: Scope, file: Submission) -> datetime:
    """A job takes its scores when it is asked for, which may be long before it makes its file."""
    return scope.session.scalar(select(Job.created_at).filter_by(id=file.job_id)) or file.created_at


def behind_result(scope: Scope, job: Job) -> list[str]:
    """Say what has changed since a job weighed all of the team's files and scores."""
    changes = Changes(scope).of_tables(job.tables, ("train", "test"))
    newer = select(Submission.id).where(
        scope.own(Submission),
        func.coalesce(Submission.deleted_at, Submission.created_at) > job.created_at,
        Submission.origin.not_in(["probe", "baseline"]),
    )
    if has_scores_since(scope, job.created_at):
        changes.append("Scores have come or changed since.")
    elif scope.session.scalar(newer.limit(1)):
        changes.append("Files have come or gone since.")
    return changes


def has_scores_since(scope: Scope, moment: datetime, *among: ColumnElement[bool]) -> bool:
    """Whether any of the team's measured scores has come, changed or gone since then."""
    changed_at = func.coalesce(Submission.deleted_at, Submission.scored_at)
    query = select(Submission.id).where(
        scope.own(Submission),
        Submission.scored_at.is_not(None),
        changed_at > moment,
        ~Submission.held_back,
    )
    return scope.session.scalar(query.where(*among).limit(1)) is not None
