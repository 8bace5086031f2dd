"""A submission's predictions for the training rows, each made without that row's target."""

import zlib
from dataclasses import dataclass, replace
from typing import Self, TypedDict

from pydantic import BaseModel

from app.db.base import now
from app.db.models import Submission
from app.errors import ConflictError, InvalidInputError, NotFoundError
from app.methods.validation.cross import is_predicted
from app.schemas.submissions import SubmissionDetail
from app.services import housekeeping, submissions, team_space
from app.services.backend import Access, Scope
from app.services.catalog import Catalog, load_catalog
from app.services.coding import Coding
from app.services.uploads import Upload, submission_limits
from app.storage import StagedFile, stage
from app.tables.ids import IdIndex
from app.tables.predictions import Predictions, Template, read_predictions


class OutOfFold(BaseModel, frozen=True):
    digest: str
    train_version: int
    train_digest: str

    @classmethod
    def of(cls, catalog: Catalog, file: StagedFile) -> Self:
        return cls(
            digest=file.digest,
            train_version=catalog.versions["train"],
            train_digest=catalog.table("train").digest,
        )


def usable_digest(catalog: Catalog, submission: Submission) -> str | None:
    """None unless it has predictions for the rows of today's training table."""
    if not (submission.out_of_fold and (train := catalog.tables.get("train"))):
        return None
    record = OutOfFold.model_validate(submission.out_of_fold)
    return record.digest if record.train_digest == train.digest else None


class ValidationScore(TypedDict):
    """A submission's fields that follow from its out-of-fold predictions."""

    cv_score: float
    cv_rows: int
    cv_row_set: int


def validation_score(coding: Coding, predictions: Predictions) -> ValidationScore | None:
    """Score out-of-fold predictions, whoever made them. None if their rows cannot be scored."""
    matrix, targets = coding.matrix(predictions), coding.targets(coding.catalog.table("train"))
    known = is_predicted(matrix)
    if not coding.goal.can_score(targets[known]):
        return None
    rows, row_set = validated_rows(predictions)
    score = coding.goal.score(targets[known], matrix[known])
    return {"cv_score": score, "cv_rows": rows, "cv_row_set": row_set}


def validated_rows(predictions: Predictions) -> tuple[int, int]:
    """How many rows have a prediction, and a checksum of which they are."""
    known = predictions.columns.to_series().is_not_null().to_numpy()
    return int(known.sum()), zlib.crc32(known.tobytes())


@dataclass(frozen=True)
class Checked:
    staged: StagedFile
    record: OutOfFold
    score: ValidationScore


def admit(access: Access, submission_id: int) -> tuple[Catalog, int]:
    """Check that the submission takes a file, and return the most bytes that it may have."""
    with access.read() as scope:
        if submissions.find(scope, submission_id, own=True).origin in ("model", "ensemble"):
            raise ConflictError(
                "Leadline makes a model's or an ensemble's own. They cannot change."
            )
        catalog = load_catalog(scope)
    return catalog, submission_limits(access.backend.settings, catalog, "train").unpacked_bytes


def check(access: Access, catalog: Catalog, upload: Upload) -> Checked:
    train, coding = catalog.table("train"), Coding.of(catalog)
    source = upload.source(submission_limits(access.backend.settings, catalog, "train"))
    index = IdIndex(train.ids(), "training")
    form = replace(catalog.form(), takes_other_classes=False)
    predictions = read_predictions(source, form, index, whole=False)
    if (score := validation_score(coding, predictions)) is None:
        raise InvalidInputError("These training rows all have one class, so they have no AUC.")
    predictions.save(path := source.scratch_file())
    staged = stage(path)
    return Checked(staged, OutOfFold.of(catalog, staged), score)


def store(access: Access, submission_id: int, checked: Checked) -> SubmissionDetail:
    with access.write() as scope:
        submission = submissions.find(scope, submission_id, own=True)
        replaced, submission.out_of_fold = submission.out_of_fold, checked.record.model_dump()
        for name, value in checked.score.items():
            setattr(submission, name, value)
        scope.folder.keep(checked.staged)
        detail = submissions.detail(scope, submission)
    if replaced and team_space.is_capped(scope):
        with access.write() as scope:
            housekeeping.remove_unused(scope, [replaced["digest"]], now() - housekeeping.GRACE)
    return detail


def render(scope: Scope, submission_id: int) -> bytes:
    submission = submissions.find(scope, submission_id)
    if submission.out_of_fold is None:
        raise NotFoundError(f"Submission {submission_id} has no out-of-fold predictions.")
    record = OutOfFold.model_validate(submission.out_of_fold)
    catalog = load_catalog(scope, submission.tables | {"train": record.train_version})
    (predictions,) = Predictions.load([catalog.folder.fetch(record.digest)])
    return Template(catalog.form(), catalog.table("train").ids()).render(predictions)
