from typing import Annotated

from fastapi import Body

from app.api.dependencies import PageWanted, PathId, TeamAccess
from app.api.routing import new_router
from app.api.waiting import StartJob
from app.schemas.blends import BlendRead, BlendRequest, BlendSummary
from app.schemas.common import Page
from app.schemas.jobs import JobRead
from app.schemas.probes import ProbeRequest
from app.services import blends, probes

router = new_router("Probes and blends")


@router.post("/probes", status_code=202)
async def make_probes(body: Annotated[ProbeRequest, Body()], start: StartJob) -> JobRead:
    """A job. Its result lists the `submissions`, and has the path of their `zip`."""
    return await start(lambda scope: probes.enqueue(scope, body))


@router.post("/blends", status_code=202)
async def make_blend(
    body: Annotated[BlendRequest, Body(examples=[{"method": "posterior"}])], start: StartJob
) -> JobRead:
    """A job. Its result names the `blend` and its `submission`."""
    return await start(lambda scope: blends.enqueue(scope, body))


@router.get("/blends")
def list_blends(access: TeamAccess, paging: PageWanted) -> Page[BlendSummary]:
    with access.read() as scope:
        return blends.list_page(scope, paging)


@router.get("/blends/{blend_id}")
def read_blend(blend_id: PathId, access: TeamAccess) -> BlendRead:
    with access.read() as scope:
        return blends.read(scope, blend_id)
