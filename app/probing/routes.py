from typing import Annotated

from fastapi import Body

from app.api.dependencies import PageWanted, PathId, TeamAccess
from app.api.routing import new_router
from app.core.schemas import Page
from app.jobs.schemas import JobRead, starts
from app.jobs.waiting import StartJob
from app.probing import blends, probes
from app.probing.schemas.blends import BLEND, BlendRead, BlendRequest, BlendSummary
from app.probing.schemas.probes import CONSTANT_PROBES, FEATURE_PROBES, PLANNED_PROBES, ProbeRequest

router = new_router("Probes and blends")


@router.post("/probes", **starts(PLANNED_PROBES, FEATURE_PROBES, CONSTANT_PROBES))
async def make_probes(body: Annotated[ProbeRequest, Body()], start: StartJob) -> JobRead:
    """A job. Its result lists the `submissions`, and has the path of their `zip`."""
    return await start(lambda scope: probes.enqueue(scope, body))


@router.post("/blends", **starts(BLEND))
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
