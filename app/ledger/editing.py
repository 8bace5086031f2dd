"""Changing what a team has said about a submission."""

from app.competitions.catalog import load_catalog, metric_of
from app.core.backend import Scope
from app.db.models import Submission
from app.errors import ConflictError, InvalidInputError
from app.ledger import submissions
from app.ledger.out_of_fold import usable_digest
from app.ledger.schemas import SubmissionChange, SubmissionDetail

BOARDS = ("public", "private")


def change(scope: Scope, submission_id: int, wanted: SubmissionChange) -> SubmissionDetail:
    submission, given = submissions.find(scope, submission_id, own=True), wanted.model_fields_set
    if "description" in given:
        submission.description = wanted.description or ""
    if "parameters" in given:
        submission.parameters = wanted.parameters
    if "cv_score" in given and wanted.cv_score != submission.cv_score:
        report_validation_score(scope, submission, wanted.cv_score)
    if "public_score" in given:
        _take_back(scope, submission)
    return submissions.detail(scope, submission)


def report_validation_score(scope: Scope, submission: Submission, score: float | None) -> None:
    if usable_digest(load_catalog(scope), submission):
        raise ConflictError(
            "This file's `cv_score` is computed from its out-of-fold predictions. Leave it out."
        )
    if score is not None and not (metric := metric_of(scope.competition)).can_produce(score):
        raise InvalidInputError(
            f"The `cv_score` {score:g} is impossible: {metric.name} is {metric.range_in_words}."
        )
    # Any predictions were for other training rows, and the new score is not theirs.
    submission.cv_score, submission.out_of_fold = score, None
    submission.cv_rows = submission.cv_row_set = None


def _take_back(scope: Scope, submission: Submission) -> None:
    if scope.competition.hosted:
        raise ConflictError("This competition is hosted, so its scores cannot be taken back.")
    released = submissions.release_rows(scope, submission)
    submissions.set_score(scope, submission, "public", None, "taken back")
    if submission.private_score in [row.private_score for row in released]:
        submissions.set_score(scope, submission, "private", None, "taken back")
    forget_date_if_unscored(submission)


def forget_date_if_unscored(submission: Submission) -> None:
    if submission.public_score is None and submission.private_score is None:
        submission.submitted_at = None
