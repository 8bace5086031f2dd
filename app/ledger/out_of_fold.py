"""A submission's predictions for the training rows, each made without that row's target."""

import zlib
from dataclasses import dataclass, replace
from typing import Self, TypedDict

import numpy as np
from pydantic import BaseModel

from app.competitions import suitability
from app.competitions.catalog import Catalog, load_catalog
from app.competitions.truth import TrueRows, for_metric
from app.core import housekeeping
from app.core.backend import Access, Scope
from app.core.uploads import Upload
from app.db.base import now
from app.db.models import Submission
from app.errors import ConflictError, InvalidInputError, NotFoundError
from app.ledger import submissions, team_space
from app.ledger.limits import submission_limits
from app.ledger.schemas import SubmissionDetail
from app.methods.arrays import Mask
from app.methods.scoring.evaluation import Evaluation
from app.storage import StagedFile, stage
from app.tables.ids import IdIndex
from app.tables.predictions import Predictions
from app.tables.submission_files import read_predictions


class OutOfFold(BaseModel, frozen=True):
    digest: str
    train_version: int
    train_digest: str
    """That table's `rows_key`."""

    @classmethod
    def of(cls, catalog: Catalog, file: StagedFile) -> Self:
        return cls(
            digest=file.digest,
            train_version=catalog.versions["train"],
            train_digest=catalog.table("train").rows_key,
        )


def usable_digest(catalog: Catalog, submission: Submission) -> str | None:
    """Find its out-of-fold file, if that is for the rows of today's training table."""
    if not (submission.out_of_fold and (train := catalog.tables.get("train"))):
        return None
    record = OutOfFold.model_validate(submission.out_of_fold)
    return record.digest if record.train_digest == train.rows_key else None


class ValidationScore(TypedDict):
    """A submission's fields that follow from its out-of-fold predictions."""

    cv_score: float
    cv_rows: int
    cv_row_set: int


def evaluate(catalog: Catalog, predictions: Predictions, among: Mask) -> Evaluation:
    train, task_types = catalog.table("train"), catalog.task_types
    rows = TrueRows.of(train, type(task_types[0]), *[np.flatnonzero(among)] * 2)
    return rows.evaluate(task_types, for_metric(task_types, predictions, train))


def validation_score(catalog: Catalog, predictions: Predictions) -> ValidationScore | None:
    """Score out-of-fold predictions, whoever made them. None if the metric is undefined there."""
    known = predicted_rows(predictions)
    if not (evaluation := evaluate(catalog, predictions, known)).is_defined:
        return None
    return {
        "cv_score": evaluation.score(),
        "cv_rows": int(known.sum()),
        "cv_row_set": row_set(known),
    }


def predicted_rows(predictions: Predictions) -> Mask:
    return predictions.columns.to_series().is_not_null().to_numpy()


def row_set(rows: Mask) -> int:
    """A checksum of which rows these are."""
    return zlib.crc32(rows.tobytes())


@dataclass(frozen=True)
class Checked:
    staged: StagedFile
    record: OutOfFold
    score: ValidationScore

    def keep(self, scope: Scope, submission: Submission) -> None:
        submission.out_of_fold = self.record.model_dump()
        for name, value in self.score.items():
            setattr(submission, name, value)
        scope.folder.keep(self.staged)


def admit(access: Access, submission_id: int) -> tuple[Catalog, int]:
    """Check that the submission takes a file, and return the most bytes that it may have."""
    with access.read() as scope:
        if submissions.find(scope, submission_id, own=True).origin in (
            "model",
            "ensemble",
            "baseline",
        ):
            raise ConflictError(
                "Leadline makes a model's or an ensemble's own. They cannot change."
            )
        catalog = load_catalog(scope)
    suitability.require(catalog, suitability.VALIDATION_SCORES)
    return catalog, submission_limits(access.backend.settings, catalog, "train").unpacked_bytes


def check(access: Access, catalog: Catalog, upload: Upload) -> Checked:
    train = catalog.table("train")
    source = upload.source(submission_limits(access.backend.settings, catalog, "train"))
    index = IdIndex(train.ids(), "training", was_reordered=train.info.was_reordered)
    # The training rows hide nothing, so an unknown class is a fault here.
    form = replace(
        catalog.format,
        task_types=[replace(each, takes_other_classes=False) for each in catalog.task_types],
    )
    if not train.info.id_columns and len(form.id_columns) != 1:
        form = replace(form, roles=replace(form.roles, id_columns=()), id_columns=("id",))
    predictions = read_predictions(source, form, index, whole=False).predictions
    if (score := validation_score(catalog, predictions)) is None:
        raise InvalidInputError(
            "These training rows all have one class or value, or no weight, so they have"
            f" no {catalog.roles.metric.title}."
        )
    predictions.save(path := source.scratch_file())
    staged = stage(path)
    return Checked(staged, OutOfFold.of(catalog, staged), score)


def store(access: Access, submission_id: int, checked: Checked) -> SubmissionDetail:
    with access.write() as scope:
        submission = submissions.find(scope, submission_id, own=True)
        replaced = submission.out_of_fold
        checked.keep(scope, submission)
        detail = submissions.detail(scope, submission)
    if replaced and team_space.is_capped(scope):
        with access.write() as scope:
            housekeeping.remove_unused(scope, [replaced["digest"]], now() - housekeeping.GRACE)
    return detail


def render(scope: Scope, submission_id: int, *, probabilities: bool) -> bytes:
    submission = submissions.find(scope, submission_id)
    if submission.out_of_fold is None:
        raise NotFoundError(f"Submission {submission_id} has no out-of-fold predictions.")
    record = OutOfFold.model_validate(submission.out_of_fold)
    catalog = load_catalog(scope, submission.tables | {"train": record.train_version})
    (predictions,) = Predictions.load([catalog.folder.fetch(record.digest)])
    return catalog.template_for(catalog.table("train")).render(
        predictions, probabilities=probabilities
    )
