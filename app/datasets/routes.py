from typing import Annotated

from fastapi import Query, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import FileResponse

from app.api.dependencies import AdminAccess, Confirm, PageWanted, TeamAccess
from app.api.routing import attachment, downloads, new_router
from app.api.uploads import Options, file_body, receive_file
from app.core.paging import page_of_list
from app.core.schemas import Page
from app.core.uploads import Upload
from app.datasets import service as tables
from app.datasets.schemas import TableRead
from app.hosting.scorer import prepare_scoring
from app.tables.stored import TableName
from app.tables.unpack import file_suffix

router = new_router("Tables")

_BYTES = "application/octet-stream"


@router.put("/tables/{name}", openapi_extra=file_body())
async def upload_table(
    name: TableName,
    request: Request,
    access: TeamAccess,
    options: Options,
    confirm: Confirm = False,
    skip_unlabelled: Annotated[
        bool,
        Query(description="Leaves out `train`'s rows whose target is empty, or zero under MAPE."),
    ] = False,
) -> TableRead:
    """CSV, Parquet or xlsx, plain or packed. A second upload makes a new version.

    It is for the admin, and in an external competition for members too.
    A table that seems to give the solution away to teams is a 422, unless `confirm` is set.
    """

    def admit() -> None:
        with access.read() as scope:
            tables.require_may_upload(scope, name)

    def store(upload: Upload) -> TableRead:
        parsed = tables.parse(
            access, name, upload, confirmed=confirm, skip_unlabelled=skip_unlabelled
        )
        with access.write() as scope:
            stored = tables.store(scope, parsed)
        with access.read() as scope:
            prepare_scoring(scope)
        return stored

    await run_in_threadpool(admit)
    async with receive_file(request, access, options) as upload:
        return await run_in_threadpool(store, upload)


@router.get("/tables")
def list_tables(access: TeamAccess, paging: PageWanted) -> Page[TableRead]:
    with access.read() as scope:
        rows = tables.visible_rows(scope).values()
        return page_of_list([tables.view(scope, row) for row in rows], paging)


@router.get("/tables/{name}")
def read_table(name: TableName, access: TeamAccess) -> TableRead:
    with access.read() as scope:
        return tables.view(scope, tables.find(scope, name))


@router.get("/tables/{name}/file", response_class=FileResponse, responses=downloads(_BYTES))
def download_table(name: TableName, access: TeamAccess) -> FileResponse:
    """The bytes that were uploaded. Teams get only the table out of an archive, and no solution."""
    path = tables.file_to_download(access, name)
    return FileResponse(path, media_type=_BYTES, headers=attachment(f"{name}.{file_suffix(path)}"))


@router.delete("/tables/{name}", status_code=204)
def delete_table(name: TableName, access: AdminAccess) -> None:
    """Admin only."""
    with access.write() as scope:
        tables.delete(scope, name)
