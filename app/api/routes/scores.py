import codecs
from typing import Annotated

from fastapi import Query, Request
from fastapi.concurrency import run_in_threadpool
from pydantic import Field, TypeAdapter, ValidationError

from app.api.dependencies import Idempotent, PageWanted, TeamAccess
from app.api.problems import from_validation
from app.api.routing import new_router
from app.api.uploads import Options, file_body, receive_file
from app.schemas.common import Page
from app.schemas.scores import HistoryItemRead, QuotaRead, ScorePost, ScoresRecorded
from app.services import history, quota, scores
from app.services.uploads import MAX_SCORE_ROWS, SMALL_FILE_BYTES, Upload, score_limits
from app.tables.scores import ScoreFile, ScoreRow, read_scores

router = new_router("Scores")

_POSTS = TypeAdapter[list[ScorePost]](
    Annotated[list[ScorePost], Field(min_length=1, max_length=MAX_SCORE_ROWS, fail_fast=True)]
)
_JSON_BODY = {
    "schema": {"type": "array", "items": ScorePost.model_json_schema()},
    "example": [{"feature": "33", "public_score": 0.671}, {"submission": 12, "public_score": 0.45}],
}


def _from_json(upload: Upload) -> ScoreFile | None:
    """None if the body is a file of another kind."""
    body = upload.path.read_bytes().removeprefix(codecs.BOM_UTF8).lstrip()
    if not body.startswith((b"[", b"{")):
        return None
    try:
        posts = _POSTS.validate_json(body)
    except ValidationError as error:
        found = [{**each, "loc": ("body", *each["loc"])} for each in error.errors()]
        raise from_validation(found) from error
    return ScoreFile([ScoreRow(**dict(post)) for post in posts], [])


@router.post("/scores", openapi_extra=file_body(**{"application/json": _JSON_BODY}))
async def post_scores(
    request: Request,
    access: TeamAccess,
    options: Options,
    idempotency: Idempotent,
    replace: Annotated[bool, Query(description="Correct scores that differ.")] = False,
) -> ScoresRecorded:
    """A JSON list, a file of features and scores, or Kaggle's submission history.

    Either all are recorded or, on an error, none.
    """

    def record(upload: Upload) -> ScoresRecorded:
        limits = score_limits(access.backend.settings)
        file = _from_json(upload) or read_scores(upload.source(limits))
        checked = scores.check(access, file.scores) if file.scores else None
        with access.write() as scope:
            return idempotency.once(
                scope,
                ScoresRecorded,
                lambda: (
                    scores.record(scope, checked, replace=replace)
                    if checked
                    else history.record(scope, file.history, replace=replace)
                ),
            )

    async with receive_file(request, access.backend, options, SMALL_FILE_BYTES) as upload:
        return await run_in_threadpool(record, upload)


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
