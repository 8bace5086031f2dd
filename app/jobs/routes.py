from app.api.dependencies import Identified, PageWanted, PathId, TeamAccess, TheBackend
from app.api.routing import new_router
from app.core.schemas import Page
from app.jobs import service as jobs
from app.jobs.schemas import JobRead
from app.jobs.waiting import Wait, Watcher

router = new_router("Jobs", "/v1")


@router.get("/jobs/{job_id}")
async def read_job(job_id: PathId, caller: Identified, watcher: Watcher, wait: Wait = 0) -> JobRead:
    return await watcher.job(caller, job_id, wait)


@router.post("/jobs/{job_id}/cancel")
def cancel_job(job_id: PathId, backend: TheBackend, caller: Identified) -> JobRead:
    """Stops the computation and stores nothing of it. A job that has ended stays as it is."""
    with backend.db.write() as session:
        return jobs.cancel(session, caller, job_id)


@router.get("/competitions/{slug}/jobs")
def list_jobs(access: TeamAccess, paging: PageWanted, ended: bool | None = None) -> Page[JobRead]:
    """The newest first."""
    with access.read() as scope:
        return jobs.list_page(scope, paging, ended=ended)
