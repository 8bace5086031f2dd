import codecs
from typing import Annotated

from fastapi import Query, Request
from fastapi.concurrency import run_in_threadpool
from pydantic import Field, TypeAdapter, ValidationError

from app.api.dependencies import Idempotent, OpenAccess, PageWanted, TeamAccess
from app.api.problems import from_validation
from app.api.routing import buffered, new_router
from app.api.uploads import Options, file_body, receive_file
from app.core.backend import Access
from app.core.schemas import Page
from app.core.uploads import MAX_SCORE_ROWS, SMALL_FILE_BYTES, Upload, score_limits
from app.ledger import quota
from app.ledger.schemas import QuotaRead
from app.scores import history
from app.scores import service as scores
from app.scores.schemas import HistoryItemRead, ScorePost, ScoresRecorded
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


def _is_json(body: bytes) -> bool:
    return body.removeprefix(codecs.BOM_UTF8).lstrip().startswith((b"[", b"{"))


def _from_json(body: bytes) -> ScoreFile:
    try:
        posts = _POSTS.validate_json(body.removeprefix(codecs.BOM_UTF8))
    except ValidationError as error:
        found = [{**each, "loc": ("body", *each["loc"])} for each in error.errors()]
        raise from_validation(found) from error
    return ScoreFile([ScoreRow(**dict(post)) for post in posts], [])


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
    replace: Annotated[bool, Query(description="Correct scores that differ.")] = False,
) -> ScoresRecorded:
    """A JSON list, a file of features and scores, or Kaggle's submission history.

    Either all are recorded or, on an error, none.
    """

    def record(access: Access, file: ScoreFile) -> ScoresRecorded:
        named = scores.find_features(access, file.scores)
        with access.write() as scope:
            return idempotency.once(
                scope,
                ScoresRecorded,
                lambda: (
                    history.record(scope, file.history, replace=replace)
                    if file.history
                    else scores.record(scope, file, named, replace=replace)
                ),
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
    access: TeamAccess, paging: PageWanted, matched: bool | None = None
) -> Page[HistoryItemRead]:
    """The rows that have been imported from Kaggle's submission history."""
    with access.read() as scope:
        return history.list_page(scope, paging, matched=matched)


@router.get("/quota")
def read_quota(access: TeamAccess) -> QuotaRead:
    with access.read() as scope:
        return quota.read(scope)
