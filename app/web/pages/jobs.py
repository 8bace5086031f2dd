from fastapi import Request, Response
from fastapi.responses import RedirectResponse

from app.api.dependencies import PathId, TeamAccess
from app.core.backend import Scope
from app.db.models import Job
from app.jobs import service as jobs
from app.jobs import workload
from app.jobs.schemas import JobRead
from app.ledger import submissions
from app.ledger.outdated import behind_result
from app.web.charts import probing
from app.web.pages.listing import Listed
from app.web.rendering import page_router, render_in

router = page_router()

_CHARTS = {"rehearsal": probing.rehearsal, "simulation": probing.simulation}


def _result_page(job: JobRead) -> str | None:
    """Where a result has a better page than its job's."""
    if not (result := job.result):
        return None
    if job.kind.endswith("_probes") and not result.get("warnings"):
        return "probes"
    if job.kind in ("blend", "model"):
        return f"{job.kind}s/{result[job.kind]}"
    if job.kind in ("adjustment", "ensemble"):
        return f"submissions/{result['submission']}"
    return "finals" if job.kind == "recommendation" else None


def _files_named(scope: Scope, listed: list[JobRead]) -> object:
    return submissions.by_id(scope, [(each.result or {}).get("submission", 0) for each in listed])


@router.get("/jobs")
def jobs_page(request: Request, access: TeamAccess, listing: Listed) -> Response:
    with access.read() as scope:
        page = jobs.list_page(scope, listing.paging, team=listing.team, search=listing.search)
        return render_in(request, scope, "jobs", page=page, files=_files_named(scope, page.items))


@router.get("/jobs/{job_id}")
def job_page(
    request: Request, access: TeamAccess, job_id: PathId, follow: bool = False
) -> Response:
    with access.read() as scope:
        job = jobs.find(scope, job_id)
        if (result_page := _result_page(job)) and follow:
            return RedirectResponse(f"/c/{scope.competition.slug}/{result_page}", status_code=303)
        is_forecast = job.result and job.kind == "forecast" and job.team == scope.team.id
        grace = scope.backend.settings.worker_grace_seconds
        return render_in(
            request,
            scope,
            "job",
            job=job,
            files=_files_named(scope, [job]),
            result_page=result_page,
            chart=_CHARTS[job.kind](job.result) if job.result and job.kind in _CHARTS else None,
            outdated=behind_result(scope, scope.session.get_one(Job, job.id))
            if is_forecast
            else [],
            has_workers=workload.live_workers(scope.session, grace) > 0,
        )
