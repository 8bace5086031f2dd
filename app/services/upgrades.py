"""Bringing a data folder up to date: the schema, then whatever must be read from stored files."""

import logging

from sqlalchemy import select

from app.db.models import ADMIN_TEAM_ID, Competition, Submission, Table
from app.services.backend import Access, Backend, Scope
from app.services.out_of_fold import OutOfFold, validated_rows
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
        try:
            with Access(backend, competition_id, ADMIN_TEAM_ID).write() as scope:
                _find_public_classes(scope)
                _count_validated_rows(scope)
        except FileNotFoundError as error:
            # One competition's lost file must not keep the whole service from starting.
            logger.warning("Competition %s is not fully upgraded: %s", competition_id, error)


def _find_public_classes(scope: Scope) -> None:
    solutions = select(Table).filter_by(competition_id=scope.competition.id, name="solution")
    for row in scope.session.scalars(solutions):
        info = TableInfo.model_validate(row.info)
        if info.classes and info.public_classes is None:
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
        record = OutOfFold.model_validate(submission.out_of_fold)
        (predictions,) = Predictions.load([scope.folder.fetch(record.digest)])
        submission.cv_rows, submission.cv_row_set = validated_rows(predictions)
