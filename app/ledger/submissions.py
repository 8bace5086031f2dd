"""The ledger of submissions: adding, finding, listing and deleting them."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import cast

from sqlalchemy import (
    ColumnElement,
    Select,
    SQLColumnExpression,
    bindparam,
    case,
    func,
    select,
    update,
)
from sqlalchemy.orm import contains_eager

from app.competitions.catalog import stored_table, table_rows
from app.competitions.deadlines import is_closed, sees_private
from app.core.backend import Scope
from app.core.paging import Order, Paging, mentions, page
from app.core.schemas import Page
from app.db.base import Json, now
from app.db.models import Blend, Entry, HistoryItem, Job, Model, ScoreChange, Submission, Team
from app.errors import ConflictError, ForbiddenError, NotFoundError
from app.jobs import service as jobs
from app.ledger.files import TOKEN, file_name, new_file_token
from app.ledger.outdated import Changes
from app.ledger.schemas import (
    ExactScores,
    Origin,
    ScoreChangeRead,
    SubmissionDetail,
    SubmissionRead,
    SubmissionSort,
)
from app.methods.scoring.display import Rounding, shown_score
from app.tables.exports import spreadsheet_csv

_IDS_PER_QUERY = 10_000
_OWN_BY_ID = (
    select(Submission)
    .filter_by(competition_id=bindparam("competition"), team_id=bindparam("team"), deleted_at=None)
    .where(Submission.id.in_(bindparam("ids")))
)


@dataclass(frozen=True)
class Draft:
    origin: Origin
    description: str
    digest: str
    feature: str | None = None
    parents: list[int] = field(default_factory=list)
    recipe: Json | None = None
    cv_score: float | None = None
    cv_rows: int | None = None
    cv_row_set: int | None = None
    out_of_fold: Json | None = None
    probabilities: str | None = None
    uploaded_as: str | None = None
    parameters: Json | None = None


@dataclass(frozen=True)
class Filters:
    origin: Origin | None = None
    scored: bool | None = None
    feature: str | None = None
    team: int | None = None
    job: int | None = None
    ids: Sequence[int] = ()
    sort: SubmissionSort = "id"
    search: str = ""
    entered: bool = False


def add(
    scope: Scope, drafts: Sequence[Draft], *, tables: dict[str, int], job: Job | None = None
) -> list[Submission]:
    """Add submissions that were computed from the given versions of the tables."""
    _require_todays_rows(scope, drafts, tables["test"])
    first_with = first_with_digests(scope, [draft.digest for draft in drafts])
    submissions = [
        Submission(
            **vars(draft),
            competition_id=scope.competition.id,
            team_id=scope.team.id,
            author=scope.author,
            token=new_file_token(),
            tables=tables,
            job_id=job.id if job else None,
            entry=None,
        )
        for draft in drafts
    ]
    scope.session.add_all(submissions)
    scope.session.flush()
    for submission in submissions:
        if (first := first_with.setdefault(submission.digest, submission.id)) != submission.id:
            submission.duplicate_of = first
    return submissions


def _require_todays_rows(scope: Scope, drafts: Sequence[Draft], version: int) -> None:
    """A feature probe is a column of the test table, and any other file needs only its rows."""
    test = table_rows(scope).get("test")
    if test and test.version == version:
        return
    made_for = table_rows(scope, {"test": version})["test"]
    if (
        test is None
        or any(draft.feature for draft in drafts)
        or stored_table(scope, test).rows_key != stored_table(scope, made_for).rows_key
    ):
        raise ConflictError("The test table was replaced meanwhile. Send the request again.")


def first_with_digests(scope: Scope, digests: Sequence[str]) -> dict[str, int]:
    first: dict[str, int] = {}
    for start in range(0, len(digests), _IDS_PER_QUERY):
        rows = scope.session.execute(
            select(Submission.digest, func.min(Submission.id))
            .where(scope.own(Submission), Submission.deleted_at.is_(None))
            .where(Submission.digest.in_(digests[start : start + _IDS_PER_QUERY]))
            .group_by(Submission.digest)
        )
        first |= {digest: submission_id for digest, submission_id in rows}  # noqa: C416
    return first


def live(scope: Scope, *, own: bool = False) -> Select[Submission]:
    query = select(Submission).where(scope.own(Submission)) if own else scope.visible(Submission)
    query = query.where(Submission.deleted_at.is_(None))
    return query.outerjoin(Entry).options(contains_eager(Submission.entry))


def find(scope: Scope, submission_id: int, *, own: bool = False) -> Submission:
    submission = scope.session.scalar(live(scope, own=own).where(Submission.id == submission_id))
    if submission is None:
        raise no_such_submission(submission_id)
    return submission


def own_by_id(scope: Scope, ids: Sequence[int]) -> dict[int, Submission]:
    """Load those of these submissions that the team has, without their entries."""
    owner = {"competition": scope.competition.id, "team": scope.team.id}
    return {
        submission.id: submission
        for start in range(0, len(ids), _IDS_PER_QUERY)
        for submission in scope.session.scalars(
            _OWN_BY_ID, owner | {"ids": ids[start : start + _IDS_PER_QUERY]}
        )
    }


def by_id(scope: Scope, ids: Sequence[int]) -> dict[int, SubmissionRead]:
    """Show those of these submissions that the caller can see, and that have not been deleted."""
    found, changes = (
        scope.session.scalars(live(scope).where(Submission.id.in_(ids))),
        Changes(scope),
    )
    return {each.id: view(scope, each, changes) for each in found.all()}


def no_such_submission(submission_id: int) -> NotFoundError:
    return NotFoundError(f"Your team has no submission {submission_id} in this competition.")


def _filtered(scope: Scope, filters: Filters) -> Select[Submission]:
    query = live(scope)
    if number := re.fullmatch(r"#(\d{1,18})", filters.search.strip()):
        query = query.where(Submission.id == int(number[1]))
    elif token := TOKEN.search(filters.search):
        query = query.where(Submission.token == token[0])
    else:
        texts = (Submission.description, Submission.author, Submission.uploaded_as)
        query = query.where(mentions(filters.search, *texts))
    if filters.entered:
        query = query.where(Entry.id.is_not(None))
    for column, value in (
        (Submission.origin, filters.origin),
        (Submission.feature, filters.feature),
        (Submission.team_id, filters.team),
    ):
        if value is not None:
            query = query.where(column == value)
    if filters.scored is not None:
        query = query.where(Submission.public_score.is_not(None) == filters.scored)
    if filters.ids:
        query = query.where(Submission.id.in_(filters.ids))
    if filters.job is not None:
        job = jobs.find(scope, filters.job)
        # Asking for a feature again gives the probe that an earlier job made.
        handed_out = Submission.id.in_((job.result or {}).get("submissions", []))
        query = query.where((Submission.job_id == job.id) | handed_out)
    return query


def _sort_value(scope: Scope, sort: SubmissionSort) -> SQLColumnExpression[float | None] | None:
    match sort.removeprefix("-"):
        case "public_score":
            return Submission.public_score
        case "cv_score":
            return Submission.cv_score
        case "private_score" if not scope.competition.hosted:
            return Submission.private_score
        case "private_score" if sees_private(scope):
            return Entry.exact_private
        case "private_score":
            raise ForbiddenError("Private scores stay hidden until the last deadline.")
    return None


def _order(scope: Scope, sort: SubmissionSort) -> Order:
    groups: list[SQLColumnExpression[int]] = []
    if sort.endswith("cv_score"):
        # Scores of different rows cannot be compared, so the files that cover most come first.
        train = table_rows(scope).get("train")
        made_for = Submission.out_of_fold["train_digest"].as_string()
        key, count = (
            ((table := stored_table(scope, train)).rows_key, table.info.rows) if train else ("", 0)
        )
        # A score that was only reported is taken to be of all the training rows.
        is_reported = Submission.cv_score.is_not(None) & made_for.is_(None)
        groups = [
            case(((made_for == key) | is_reported, 1), else_=0),
            case((is_reported, count), else_=func.coalesce(Submission.cv_rows, 0)),
            case((Submission.cv_rows == count, 0), else_=func.coalesce(Submission.cv_row_set, 0)),
        ]
    return Order(_sort_value(scope, sort), sort.startswith("-"), groups)


def best_by(
    scope: Scope, sort: SubmissionSort, *conditions: ColumnElement[bool]
) -> SubmissionRead | None:
    """The team's first submission in this order, of those that meet the conditions."""
    query = _order(scope, sort).apply(live(scope, own=True).where(*conditions))
    best = scope.session.scalar(query.limit(1))
    return view(scope, best) if best else None


def list_page(scope: Scope, filters: Filters, paging: Paging) -> Page[SubmissionRead]:
    changes = Changes(scope)
    return page(
        scope.session,
        _filtered(scope, filters),
        paging,
        lambda submission: view(scope, submission, changes),
        _order(scope, filters.sort),
    )


def list_all(scope: Scope, filters: Filters) -> Sequence[Submission]:
    return scope.session.scalars(_order(scope, filters.sort).apply(_filtered(scope, filters))).all()


def export(scope: Scope, filters: Filters) -> bytes:
    columns = [name for name in SubmissionRead.model_fields if name != "exact_scores"]
    teams = select(Team.id, Team.name).where(
        Team.id.in_(_filtered(scope, filters).with_only_columns(Submission.team_id))
    )
    names, changes = dict(scope.session.execute(teams).tuples().all()), Changes(scope)

    def cells(submission: Submission) -> list[object]:
        row = view(scope, submission, changes).model_dump(mode="json")
        row["parameters"] = row["parameters"] and json.dumps(row["parameters"])
        row["outdated"] = " ".join(row["outdated"])
        return [*(row[name] for name in columns), names[submission.team_id]]

    return spreadsheet_csv([*columns, "team_name"], map(cells, list_all(scope, filters)))


def shown(scope: Scope, exact: float) -> float:
    rules = scope.competition
    return shown_score(exact, rules.score_decimals, cast(Rounding, rules.score_rounding))


def view(scope: Scope, submission: Submission, changes: Changes | None = None) -> SubmissionRead:
    read = SubmissionRead.model_validate(submission)
    read.outdated = (changes or Changes(scope)).behind(submission)
    read.probe_kind = (submission.recipe or {}).get("kind")
    read.file_name = file_name(submission)
    if (entry := submission.entry) and sees_private(scope):
        read.exact_scores = ExactScores(public=entry.exact_public, private=entry.exact_private)
        if entry.exact_private is not None:
            read.private_score = shown(scope, entry.exact_private)
    return read


def detail(scope: Scope, submission: Submission) -> SubmissionDetail:
    changes = select(ScoreChange).filter_by(submission_id=submission.id).order_by(ScoreChange.id)
    sample = table_rows(scope).get("sample_submission")
    return SubmissionDetail(
        **dict(view(scope, submission)),
        has_probabilities=submission.probabilities is not None,
        predates_sample=bool(sample and sample.version != submission.tables.get(sample.name)),
        parents=submission.parents,
        tables={name: version for name, version in submission.tables.items() if name != "solution"},
        job=submission.job_id,
        blend=scope.session.scalar(select(Blend.id).filter_by(submission_id=submission.id)),
        model=scope.session.scalar(select(Model.id).filter_by(submission_id=submission.id)),
        history=list(map(ScoreChangeRead.model_validate, scope.session.scalars(changes))),
    )


def set_score(
    scope: Scope, submission: Submission, board: str, score: float | None, reason: str
) -> bool:
    """Say whether anything changed. A replaced score goes into the submission's history."""
    old = getattr(submission, f"{board}_score")
    if old == score:
        return False
    if old is not None:
        scope.session.add(
            ScoreChange(submission_id=submission.id, board=board, old=old, new=score, reason=reason)
        )
    setattr(submission, f"{board}_score", score)
    if board == "public":
        submission.scored_at = now()
    if board == "public" or submission.score_decimals is None:
        submission.score_decimals = scope.competition.score_decimals
        submission.score_rounding = scope.competition.score_rounding
    return True


def release_rows(scope: Scope, submission: Submission) -> Sequence[HistoryItem]:
    """Keep its rows of Kaggle's history as records, which no import gives to a file again."""
    rows = scope.session.scalars(select(HistoryItem).filter_by(submission_id=submission.id)).all()
    for row in rows:
        row.submission_id, row.by_hand = None, True
    return rows


def delete(scope: Scope, submission: Submission) -> None:
    """The row stays, because it still counts against the quota and under the Ladder."""
    if submission.entry and is_closed(scope) and not scope.is_admin:
        raise ConflictError("The competition has closed, so its entries stay as they are.")
    submission.deleted_at = now()
    if release_rows(scope, submission):  # They count against the quota in its place.
        submission.submitted_at = None
    twins = (
        (Submission.competition_id == submission.competition_id)
        & (Submission.team_id == submission.team_id)
        & (Submission.digest == submission.digest)
        & Submission.deleted_at.is_(None)
    )
    first = scope.session.scalar(select(func.min(Submission.id)).where(twins))
    scope.session.execute(
        update(Submission).where(twins).values(duplicate_of=func.nullif(first, Submission.id))
    )
