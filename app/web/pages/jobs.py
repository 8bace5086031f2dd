from fastapi import Request, Response
from fastapi.responses import RedirectResponse

from app.api.dependencies import PathId, TeamAccess
from app.core.paging import Paging
from app.jobs import service as jobs
from app.jobs.schemas import JobRead
from app.web.charts import probing
from app.web.rendering import ROWS_PER_PAGE, page_router, render_in

router = page_router()

_CHARTS = {"rehearsal": probing.rehearsal, "simulation": probing.simulation}


def _result_page(job: JobRead) -> str | None:
    """Where a result has a better page than its job's."""
    result = job.result or {}
    if result and job.kind.endswith("_probes") and not result.get("warnings"):
        return "probes"
    if result and job.kind in ("blend", "model"):
        return f"{job.kind}s/{result[job.kind]}"
    return f"submissions/{result['submission']}" if result and job.kind == "adjustment" else None


@router.get("/jobs")
def jobs_page(request: Request, access: TeamAccess, cursor: str = "") -> Response:
    with access.read() as scope:
        page = jobs.list_page(scope, Paging(ROWS_PER_PAGE, cursor))
        return render_in(request, scope, "jobs", page=page)


@router.get("/jobs/{job_id}")
def job_page(
    request: Request, access: TeamAccess, job_id: PathId, follow: bool = False
) -> Response:
    with access.read() as scope:
        job = jobs.find(scope, job_id)
        if (result_page := _result_page(job)) and follow:
            return RedirectResponse(f"/c/{scope.competition.slug}/{result_page}", status_code=303)
        chart = _CHARTS[job.kind](job.result) if job.result and job.kind in _CHARTS else None
        return render_in(request, scope, "job", job=job, result_page=result_page, chart=chart)
