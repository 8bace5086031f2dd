"""Receiving a file, as the raw body or as the multipart field `file`, straight onto the disk."""

import csv
import io
from collections import Counter
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from contextlib import asynccontextmanager, contextmanager
from pathlib import Path
from typing import Annotated, Any, cast

from anyio import CapacityLimiter, to_thread
from fastapi import Depends, Query, Request
from fastapi.concurrency import contextmanager_in_threadpool, run_in_threadpool
from starlette.datastructures import UploadFile
from starlette.formparsers import MultiPartException, MultiPartParser

from app.api.routing import limited_body
from app.core.backend import Access
from app.core.identity import Identity
from app.core.uploads import Upload
from app.errors import InvalidInputError, OverQuotaError, quote
from app.storage import file_digest
from app.tables.source import ColumnType, DateOrder, DecimalMark, ReadOptions

MAX_OPEN_UPLOADS = 100
_OPEN_UPLOADS = Counter[int]()
_FILES_AT_ONCE = CapacityLimiter(8)
_BLOCK_BYTES = 2 << 20
_BINARY = {"type": "string", "format": "binary"}
_DECLARABLE = ("number", "date", "text")


def file_body(*beside: str, **others: object) -> dict[str, Any]:
    """The OpenAPI description of a route's file, and of any other body that it takes."""
    form = {
        "type": "object",
        "properties": dict.fromkeys(("file", *beside), _BINARY),
        "required": ["file"],
    }
    content = {
        **others,
        "multipart/form-data": {"schema": form},
        "application/octet-stream": {"schema": _BINARY},
    }
    return {"requestBody": {"required": True, "content": content}}


def _split(listed: Sequence[str]) -> list[str]:
    try:
        return [item for row in csv.reader(listed, skipinitialspace=True) for item in row]
    except csv.Error as error:
        raise InvalidInputError(f"{quote(','.join(listed))} is not a list with commas.") from error


async def _read_options(
    header: Annotated[
        tuple[str, ...], Query(description="Names for a file that has none: `id,target`.")
    ] = (),
    column_types: Annotated[
        tuple[str, ...], Query(description="As in `zip:text,price:number,day:date`.")
    ] = (),
    date_order: Annotated[DateOrder | None, Query(description="For dates like 01/02/2024.")] = None,
    decimal: Annotated[DecimalMark | None, Query(description="For numbers like 1,234.")] = None,
) -> ReadOptions:
    types = {}
    for item in _split(column_types):
        name, _, declared = item.rpartition(":")
        if not name or declared not in _DECLARABLE:
            raise InvalidInputError(
                f"`column_types` has {quote(item)}. Write NAME:number, NAME:date or NAME:text."
            )
        types[name] = cast(ColumnType, declared)
    names = [name.replace("\0", "") for name in _split(header)]
    return ReadOptions(names or None, types, date_order, decimal)


Options = Annotated[ReadOptions, Depends(_read_options)]


async def in_turn[Result](work: Callable[..., Result], *arguments: object) -> Result:
    """Run the slow work on a team's file in a thread, a few files at a time.

    That bounds their memory, and leaves the usual threads free to let the next uploads in.
    """
    return await to_thread.run_sync(work, *arguments, limiter=_FILES_AT_ONCE)


@asynccontextmanager
async def receive_file(
    request: Request,
    access: Access,
    options: ReadOptions,
    limit: int | None = None,
    beside: Sequence[str] = (),
) -> AsyncIterator[Upload]:
    """Give the file, in a scratch folder that is removed on leaving the block.

    A multipart body may have the fields `beside` too.
    """
    allowed = access.backend.settings.max_upload_bytes
    body = limited_body(request, min(limit or allowed, allowed))
    bodies, name = {"file": body}, None
    with _counted(access.identity):
        if is_multipart(request):
            parts = await _parts(request, body, beside)
            bodies = {field: _blocks(part) for field, part in parts.items()}
            name = (parts["file"].filename or "").replace("\0", "")[:255]
        async with contextmanager_in_threadpool(access.backend.storage.scratch()) as scratch:
            for field, content in bodies.items():
                await _save(content, scratch / field)
            if "idempotency-key" in request.headers:
                digests = [await run_in_threadpool(file_digest, scratch / each) for each in bodies]
                request.state.body_digest = "".join(digests)
            others = {
                field: Upload(scratch / field, None, scratch, options)
                for field in bodies.keys() - {"file"}
            }
            yield Upload(scratch / "file", name, scratch, options, others)


def is_multipart(request: Request) -> bool:
    return request.headers.get("content-type", "").lower().startswith("multipart/form-data")


@contextmanager
def _counted(identity: Identity) -> Iterator[None]:
    team_id = identity.team_id
    if not identity.is_admin and _OPEN_UPLOADS[team_id] >= MAX_OPEN_UPLOADS:
        raise OverQuotaError(
            f"Your team has {MAX_OPEN_UPLOADS} uploads under way. Wait for some to end.",
            retry_after=1,
        )
    _OPEN_UPLOADS[team_id] += 1
    try:
        yield
    finally:
        _OPEN_UPLOADS[team_id] -= 1


async def _save(body: AsyncIterator[bytes], path: Path) -> None:
    """The file is open only while a block is written, so a slow upload holds one descriptor."""

    def append(chunks: list[bytes]) -> None:
        with path.open("ab") as file:
            file.writelines(chunks)

    path.touch()
    pending, size = [], 0
    async for chunk in body:
        pending.append(chunk)
        size += len(chunk)
        if size >= _BLOCK_BYTES:
            await run_in_threadpool(append, pending)
            pending, size = [], 0
    append(pending)


async def _parts(
    request: Request, body: AsyncIterator[bytes], beside: Sequence[str]
) -> dict[str, UploadFile]:
    parser = MultiPartParser(request.headers, body, max_files=1 + len(beside), max_fields=10)  # type: ignore[arg-type]
    try:
        form = await parser.parse()
    except (MultiPartException, ValueError) as error:
        raise InvalidInputError(f"The multipart body cannot be read ({error}).") from error
    if not isinstance(form.get("file"), UploadFile) or len(form.multi_items()) > len(
        form.keys() & {"file", *beside}
    ):
        await form.close()
        others = "".join(f", and may have `{name}`" for name in beside)
        raise InvalidInputError(
            f"A multipart body has one field `file`, as in `curl -F file=@train.csv`{others}."
            " Options go into the URL's query."
        )
    return {
        field: UploadFile(io.BytesIO(part.encode())) if isinstance(part, str) else part
        for field, part in form.items()
    }


async def _blocks(part: UploadFile) -> AsyncIterator[bytes]:
    with part.file:
        while block := await part.read(_BLOCK_BYTES):
            yield block
