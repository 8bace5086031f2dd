from collections.abc import AsyncIterator
from pathlib import PureWindowsPath
from typing import Annotated, Any

from fastapi import Depends, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import StreamingResponse
from pydantic import FiniteFloat, TypeAdapter, ValidationError

from app.api.dependencies import Idempotent, PageWanted, PathId, TeamAccess, WithProbabilities
from app.api.routing import attachment, downloads, new_router
from app.api.uploads import Options, file_body, in_turn, is_multipart, receive_file
from app.core.schemas import Description, Name, ObjectId, Page, Search
from app.core.uploads import Upload
from app.errors import InvalidInputError
from app.hosting import entries
from app.hosting.scorer import Scorer
from app.ledger import editing, submissions, tracking
from app.ledger.files import render_files
from app.ledger.schemas import (
    FileCheck,
    Origin,
    Parameters,
    Shape,
    SubmissionChange,
    SubmissionDetail,
    SubmissionRead,
    SubmissionSort,
    Tracking,
)
from app.tables.exports import zip_stream

router = new_router("Submissions")

_BESIDE = ("out_of_fold", "parameters")
_PARAMETERS = TypeAdapter[Parameters](Parameters)

InShape = Annotated[
    Shape, Query(description="`current` follows today's sample, for a file that is older.")
]


async def _filters(
    ids: Annotated[tuple[ObjectId, ...], Query(alias="id")] = (),
    origin: Origin | None = None,
    scored: bool | None = None,
    feature: Name | None = None,
    team: ObjectId | None = None,
    job: Annotated[ObjectId | None, Query(description="Those that this job gave.")] = None,
    sort: Annotated[SubmissionSort, Query(description="A minus puts the largest first.")] = "id",
    search: Annotated[
        Search, Query(description="Words of its description, author or name; or `#12`.")
    ] = "",
) -> submissions.Filters:
    return submissions.Filters(origin, scored, feature, team, job, ids, sort, search)


async def _submission_file(
    request: Request, access: TeamAccess, options: Options
) -> AsyncIterator[Upload]:
    limit = await run_in_threadpool(entries.admit, access, with_out_of_fold=is_multipart(request))
    async with receive_file(request, access, options, limit, _BESIDE) as upload:
        yield upload


def _parameters(upload: Upload) -> dict[str, Any] | None:
    if (given := upload.beside.get("parameters")) is None:
        return None
    try:
        return _PARAMETERS.validate_json(given.path.read_bytes())
    except ValidationError as error:
        cause = error.errors()[0]["msg"].removeprefix("Value error, ")
        raise InvalidInputError(f"`parameters` must be a JSON object: {cause}.") from error


Filtered = Annotated[submissions.Filters, Depends(_filters)]
SubmissionFile = Annotated[Upload, Depends(_submission_file, scope="function")]


@router.post("/submissions", status_code=201, openapi_extra=file_body(*_BESIDE))
async def upload_submission(
    upload: SubmissionFile,
    access: TeamAccess,
    idempotency: Idempotent,
    description: Description | None = None,
    file_name: Annotated[
        Name | None, Query(description="Of a raw body, by which Kaggle's history finds it.")
    ] = None,
    cv_score: Annotated[
        FiniteFloat | None, Query(description="Your own, if there is no `out_of_fold`.")
    ] = None,
    submit: Annotated[bool, Query(description="False stores it without entering it.")] = True,
) -> SubmissionDetail:
    """Stores a file. In a hosted competition it is scored at once, and counts against the quota.

    A multipart body may also have `out_of_fold` predictions, and `parameters` as a JSON object.
    """
    name = PureWindowsPath(file_name or upload.name or "").name or None

    def store() -> SubmissionDetail:
        if cv_score is not None and "out_of_fold" in upload.beside:
            raise InvalidInputError("`cv_score` is computed from `out_of_fold`. Give only one.")
        notes = SubmissionChange(
            description=description, cv_score=cv_score, parameters=_parameters(upload)
        )
        checked = entries.check(access, upload, submit=submit)
        with access.write() as scope:
            return idempotency.once(
                scope,
                SubmissionDetail,
                lambda: entries.store(scope, checked, notes, name=name, submit=submit),
            )

    return await in_turn(store)


@router.post("/submissions/validate", openapi_extra=file_body())
async def validate_submission(upload: SubmissionFile, access: TeamAccess) -> FileCheck:
    """The checks of an upload. It stores nothing and costs no quota."""
    return await in_turn(entries.validate, access, upload)


@router.get("/submissions")
def list_submissions(
    access: TeamAccess, filters: Filtered, paging: PageWanted
) -> Page[SubmissionRead]:
    with access.read() as scope:
        return submissions.list_page(scope, filters, paging)


@router.get("/submissions.csv", response_class=Response, responses=downloads("text/csv"))
def export_submissions(access: TeamAccess, filters: Filtered) -> Response:
    """The whole filtered list, safe to open in a spreadsheet."""
    with access.read() as scope:
        content = submissions.export(scope, filters)
    return Response(content, media_type="text/csv", headers=attachment("submissions.csv"))


@router.get("/submissions.zip", response_class=Response, responses=downloads("application/zip"))
def download_submissions(
    access: TeamAccess, filters: Filtered, shape: InShape = "original"
) -> StreamingResponse:
    """The files of the whole filtered list."""
    with access.read() as scope:
        files = render_files(scope, submissions.list_all(scope, filters), shape=shape)
    headers = attachment("submissions.zip")
    return StreamingResponse(zip_stream(files), media_type="application/zip", headers=headers)


@router.get("/submissions/{submission_id}")
def read_submission(submission_id: PathId, access: TeamAccess) -> SubmissionDetail:
    """Shows a submission, with its lineage and the scores that were replaced."""
    with access.read() as scope:
        return submissions.detail(scope, submissions.find(scope, submission_id))


@router.patch("/submissions/{submission_id}")
def change_submission(
    submission_id: PathId, body: SubmissionChange, access: TeamAccess
) -> SubmissionDetail:
    """A score that is taken back stays in the submission's `history`."""
    with access.write() as scope:
        return editing.change(scope, submission_id, body)


@router.get("/tracking")
def read_tracking(access: TeamAccess) -> Tracking:
    """Whether the team's validation scores track the public board."""
    with access.read() as scope:
        return tracking.read(scope)


@router.get(
    "/submissions/{submission_id}/file", response_class=Response, responses=downloads("text/csv")
)
def download_submission(
    submission_id: PathId,
    access: TeamAccess,
    probabilities: WithProbabilities = False,
    shape: InShape = "original",
) -> Response:
    """Keep the file's name: the token in it lets Kaggle's history find the submission."""
    with access.read() as scope:
        files = render_files(
            scope,
            [submissions.find(scope, submission_id)],
            probabilities=probabilities,
            shape=shape,
        )
    name, content = next(files)
    return Response(content, media_type="text/csv", headers=attachment(name))


@router.post("/submissions/{submission_id}/submit")
async def submit_stored(
    submission_id: PathId, access: TeamAccess, idempotency: Idempotent
) -> SubmissionDetail:
    """Hosted: enters a stored file, such as a probe or a blend, on the board."""

    def enter() -> SubmissionDetail:
        scorer = Scorer()
        with access.read() as scope:
            entries.judge_stored(scope, scorer, submission_id)
        with access.write() as scope:
            return idempotency.once(
                scope, SubmissionDetail, lambda: entries.submit_stored(scope, scorer, submission_id)
            )

    return await in_turn(enter)


@router.delete("/submissions/{submission_id}", status_code=204)
def delete_submission(submission_id: PathId, access: TeamAccess) -> None:
    """It refunds no quota. Deleting a probe frees its feature."""
    with access.write() as scope:
        entries.delete(scope, submission_id)
