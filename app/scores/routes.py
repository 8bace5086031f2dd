import codecs
from typing import Annotated

from fastapi import Query, Request
from fastapi.concurrency import run_in_threadpool
from pydantic import Field, TypeAdapter, ValidationError

from app.api.dependencies import Idempotent, OpenAccess, PageWanted, PathId, TeamAccess
from app.api.problems import from_validation
from app.api.routing import buffered, new_router
from app.api.uploads import Options, file_body, receive_file
from app.core.backend import Access
from app.core.schemas import Page
from app.core.uploads import MAX_SCORE_ROWS, SMALL_FILE_BYTES, Upload, score_limits
from app.ledger import quota
from app.ledger.schemas import QuotaRead
from app.scores import history, imports
from app.scores import service as scores
from app.scores.schemas import HistoryItemRead, ImportRead, Link, ScorePost, ScoresRecorded
from app.tables.scores import ScoreFile, ScoreRow, read_scores

router = new_router("Scores")

_SHORT_BYTES = 1 << 16
_POSTS = TypeAdapter[list[ScorePost]](
    Annotated[list[ScorePost], Field(min_length=1, max_length=MAX_SCORE_ROWS, fail_fast=True)]
)
_JSON_BODY = {
    "schema": {"type": "array", "items": ScorePost.model_json_schema()},
    "example": [{"feature": "33", "public_score": 0.671}, {"submission": 12, "public_score": 0.45}],
}


Replace = Annotated[bool, Query(description="Correct scores that differ.")]


def _is_json(body: bytes) -> bool:
    """Whether it is the API's own list. Kaggle's history can be JSON too."""
    start = body.removeprefix(codecs.BOM_UTF8).lstrip()
    return start.startswith((b"[", b"{")) and b'"fileName":' not in body


def _from_json(body: bytes) -> ScoreFile:
    try:
        posts = _POSTS.validate_json(body.removeprefix(codecs.BOM_UTF8))
    except ValidationError as error:
        found = [{**each, "loc": ("body", *each["loc"])} for each in error.errors()]
        raise from_validation(found) from error
    return ScoreFile([ScoreRow(**dict(post)) for post in posts], is_posted=True)


def _from_file(access: Access, upload: Upload) -> ScoreFile:
    if _is_json(content := upload.path.read_bytes()):
        return _from_json(content)
    return read_scores(upload.source(score_limits(access.backend.settings)))


@router.post("/scores", openapi_extra=file_body(**{"application/json": _JSON_BODY}))
async def post_scores(
    request: Request,
    open_access: OpenAccess,
    options: Options,
    idempotency: Idempotent,
    replace: Replace = False,
) -> ScoresRecorded:
    """A JSON list, a file of features and scores, or Kaggle's submission history.

    Either all are recorded or, on an error, none.
    """

    def record(access: Access, file: ScoreFile) -> ScoresRecorded:
        named = scores.find_features(access, file.scores)
        keep = scores.record if file.is_posted else imports.record
        with access.write() as scope:
            return idempotency.once(
                scope, ScoresRecorded, lambda: keep(scope, file, named, replace=replace)
            )

    if 0 < int(request.headers.get("content-length", 0)) <= _SHORT_BYTES:
        request, body = await buffered(request, _SHORT_BYTES)
        if _is_json(body):  # The usual post, which needs no scratch folder.
            return await run_in_threadpool(lambda: record(open_access(), _from_json(body)))
    access = await run_in_threadpool(open_access)
    async with receive_file(request, access, options, SMALL_FILE_BYTES) as upload:
        return await run_in_threadpool(lambda: record(access, _from_file(access, upload)))


@router.get("/history")
def list_history(
    access: TeamAccess, paging: PageWanted, matched: bool | None = None, by_hand: bool | None = None
) -> Page[HistoryItemRead]:
    """The rows that have been imported from Kaggle's submission history."""
    with access.read() as scope:
        return history.list_page(scope, paging, matched=matched, by_hand=by_hand)


@router.post("/history/{row_id}/link")
def link_row(
    row_id: PathId, body: Link, access: TeamAccess, replace: Replace = False
) -> HistoryItemRead:
    """Gives a row and its scores to a submission. Null takes them away from the one that it has."""
    with access.write() as scope:
        return history.link(scope, row_id, body.submission, replace=replace)


@router.get("/imports")
def list_imports(access: TeamAccess, paging: PageWanted) -> Page[ImportRead]:
    """The files of scores that changed something, the newest first."""
    with access.read() as scope:
        return imports.list_page(scope, paging)


@router.delete("/imports/{import_id}", status_code=204)
def undo_import(import_id: PathId, access: TeamAccess) -> None:
    """Takes back its scores and rows. What has been changed again since stays."""
    with access.write() as scope:
        imports.undo(scope, import_id)


@router.get("/quota")
def read_quota(access: TeamAccess) -> QuotaRead:
    with access.read() as scope:
        return quota.read(scope)
