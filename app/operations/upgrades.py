"""Bringing a data folder up to date: the schema, then whatever must be read from stored files."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

import polars as pl
from sqlalchemy import select

from app.core.backend import Access, Backend, Scope
from app.core.identity import ADMIN
from app.db.models import Competition, Submission, Table
from app.ledger.out_of_fold import OutOfFold, predicted_rows, row_set
from app.tables.predictions import Predictions
from app.tables.solution import with_public_classes
from app.tables.stored import StoredTable, TableInfo

logger = logging.getLogger(__name__)


def upgrade(backend: Backend) -> None:
    """It can be run again at any time, and goes on where it was cut off."""
    backend.migrate()
    with backend.db.read() as session:
        competitions = session.scalars(select(Competition.id)).all()
    for competition_id in competitions:
        for step in (_find_public_classes, _count_validated_rows):
            with Access(backend, competition_id, ADMIN).write() as scope:
                step(scope)


@contextmanager
def _despite_damage(what: str) -> Iterator[None]:
    """One lost or damaged file must not keep the whole service from starting."""
    try:
        yield
    except (OSError, pl.exceptions.PolarsError) as error:
        logger.warning("The file of %s cannot be read: %s", what, error)


def _find_public_classes(scope: Scope) -> None:
    solutions = select(Table).filter_by(competition_id=scope.competition.id, name="solution")
    for row in scope.session.scalars(solutions):
        info = TableInfo.model_validate(row.info)
        if any(each.classes and each.public_classes is None for each in info.targets):
            with _despite_damage(f"the solution of {scope.competition.slug}"):
                solution = StoredTable(scope.folder.file(row.parsed_digest), info)
                row.info = with_public_classes(solution).model_dump()


def _count_validated_rows(scope: Scope) -> None:
    lacking = select(Submission).where(
        Submission.competition_id == scope.competition.id,
        Submission.out_of_fold.is_not(None),
        Submission.cv_rows.is_(None),
        Submission.deleted_at.is_(None),
    )
    for submission in scope.session.scalars(lacking).all():
        digest = OutOfFold.model_validate(submission.out_of_fold).digest
        with _despite_damage(f"submission {submission.id}"):
            rows = predicted_rows(Predictions.load([scope.folder.fetch(digest)])[0])
            submission.cv_rows, submission.cv_row_set = int(rows.sum()), row_set(rows)
