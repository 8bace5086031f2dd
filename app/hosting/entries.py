"""A team's own files: validating them, storing them, and entering them on a hosted board."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

from app.competitions import suitability
from app.competitions.catalog import Catalog, load_catalog
from app.core.backend import Access, Scope
from app.core.uploads import Upload
from app.db.base import Json
from app.db.models import Submission
from app.errors import ConflictError, Fault, InvalidInputError, TooLargeError, quote_some, refuse
from app.hosting import board
from app.hosting.scorer import ScorableFile, Scorer
from app.ledger import editing, out_of_fold, quota, submissions, team_space
from app.ledger.limits import submission_limits
from app.ledger.new_files import NewFile, stage_submission
from app.ledger.schemas import FileCheck, SubmissionChange, SubmissionDetail
from app.ledger.vectors import constant_recipe
from app.storage import StagedFile
from app.tables.submission_files import SubmissionFile, read_predictions


@dataclass(frozen=True)
class CheckedFile:
    catalog: Catalog
    file: ScorableFile
    staged: list[StagedFile]
    scorer: Scorer
    recipe: Json | None
    out_of_fold: out_of_fold.Checked | None


def admit(access: Access, *, with_out_of_fold: bool) -> int:
    """Refuse what can be refused before a file is received, and give the most bytes for it."""
    with access.read() as scope:
        quota.require_few_invalid_files(scope)
        catalog = load_catalog(scope)
    tables = ["test", *["train"] * (with_out_of_fold and "train" in catalog.tables)]
    return sum(
        submission_limits(access.backend.settings, catalog, each).unpacked_bytes for each in tables
    )


def _check_out_of_fold(access: Access, catalog: Catalog, upload: Upload) -> out_of_fold.Checked:
    suitability.require(catalog, suitability.VALIDATION_SCORES)
    try:
        return out_of_fold.check(access, catalog, upload)
    except InvalidInputError as error:
        faults = [
            replace(each, message=f"In `out_of_fold`: {each.message}") for each in error.faults
        ]
        raise refuse(*faults or [Fault(f"In `out_of_fold`: {error}")]) from error


def _read(access: Access, upload: Upload) -> tuple[Catalog, SubmissionFile]:
    with access.read() as scope:
        catalog = load_catalog(scope)
    source = upload.source(submission_limits(access.backend.settings, catalog))
    try:
        return catalog, read_predictions(
            source, catalog.format, catalog.test_index(), row_names=catalog.row_names()
        )
    except InvalidInputError, TooLargeError:
        with access.write() as scope:
            quota.count_invalid_file(scope)
        raise


def validate(access: Access, upload: Upload) -> FileCheck:
    catalog, file = _read(access, upload)
    digest = file.predictions.without_probabilities().digest()
    with access.read() as scope:
        earlier = submissions.first_with_digests(scope, [digest]).get(digest)
    warnings = [f"These are the same predictions as submission {earlier}."] if earlier else []
    if file.ignored:
        ignored = quote_some(file.ignored)
        warnings.append(f"Leadline ignores the columns {ignored}; an outside site may refuse them.")
    task_types = catalog.task_types
    for task_type, own in zip(task_types, file.predictions.split(len(task_types)), strict=True):
        if task_type.has_unknown_labels(own):
            warnings.append(
                "Some labels are likely to be scored as wrong, since they are not among the known"
                f" classes: {quote_some(task_type.known_classes)}."
            )
    return FileCheck(rows=file.predictions.columns.height, duplicate_of=earlier, warnings=warnings)


def check(access: Access, upload: Upload, *, submit: bool) -> CheckedFile:
    """Do all the slow work of an upload, before the write lock is taken."""
    catalog, read = _read(access, upload)
    predictions, scorer = read.predictions, Scorer()
    given = upload.beside.get("out_of_fold")
    validated = _check_out_of_fold(access, catalog, given) if given else None
    file = ScorableFile(predictions.without_probabilities().digest(), lambda: predictions)
    with ThreadPoolExecutor(1) as beside:
        staged = beside.submit(stage_submission, catalog, upload.scratch, predictions, file.digest)
        if submit and catalog.hosted:
            with access.read() as scope:
                board.judge(scope, scorer, catalog, file)
    return CheckedFile(
        catalog, file, staged.result(), scorer, constant_recipe(catalog, predictions), validated
    )


def store(
    scope: Scope, checked: CheckedFile, notes: SubmissionChange, *, name: str | None, submit: bool
) -> SubmissionDetail:
    catalog = load_catalog(scope)
    if not submit:
        team_space.require_room(scope)
    draft = submissions.Draft(
        "upload",
        notes.description or name or "",
        checked.file.digest,
        recipe=checked.recipe,
        uploaded_as=name,
        parameters=notes.parameters,
    )
    new = NewFile.of(checked.staged, draft)
    (submission,) = submissions.add(scope, [new.draft], tables=checked.catalog.versions)
    if submit and catalog.hosted:
        board.enter(scope, submission, board.judge(scope, checked.scorer, catalog, checked.file))
    if checked.out_of_fold:
        checked.out_of_fold.keep(scope, submission)
    elif notes.cv_score is not None:
        editing.report_validation_score(scope, submission, notes.cv_score)
    for staged in new.staged:
        scope.folder.keep(staged)
    return submissions.detail(scope, submission)


def judge_stored(
    scope: Scope, scorer: Scorer, submission_id: int
) -> tuple[Submission, board.Verdict]:
    submission, catalog = submissions.find(scope, submission_id, own=True), load_catalog(scope)
    return submission, board.judge(scope, scorer, catalog, board.stored_file(catalog, submission))


def submit_stored(scope: Scope, scorer: Scorer, submission_id: int) -> SubmissionDetail:
    submission, verdict = judge_stored(scope, scorer, submission_id)
    if submission.entry:
        raise ConflictError(f"Submission {submission_id} is on the board already.")
    board.enter(scope, submission, verdict)
    return submissions.detail(scope, submission)


def delete(scope: Scope, submission_id: int) -> None:
    submission = submissions.find(scope, submission_id)
    submissions.delete(scope, submission)
    if submission.entry and scope.competition.ladder and submission.team_id != scope.team.id:
        board.strike_off(scope, submission)
