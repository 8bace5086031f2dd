from typing import Literal

from fastapi import Request, Response
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, Gauge, generate_latest

from app.api.dependencies import Identified, TheBackend, require_admin
from app.api.routing import new_router
from app.core.schemas import ProblemDetails
from app.errors import UnavailableError
from app.jobs import workload

router = new_router("Service", "")


@router.get("/health", responses={"default": {"model": ProblemDetails}})
async def health() -> dict[str, Literal["ok"]]:
    """The process is alive. It needs no token."""
    return {"status": "ok"}


@router.get("/ready")
def ready(backend: TheBackend) -> dict[str, Literal["ok"]]:
    """The database and the file store answer, and the disk has room; otherwise a 503.

    It needs no token.
    """
    backend.require_ready()
    if not backend.has_room():
        raise UnavailableError("The service's disk is full. Delete what is not needed.")
    return {"status": "ok"}


@router.get("/metrics", response_class=Response, responses={200: {"content": {"text/plain": {}}}})
def metrics(request: Request, backend: TheBackend, caller: Identified) -> Response:
    """Admin only. This process's requests and the whole queue, for Prometheus."""
    require_admin(caller)
    with backend.db.read() as session:
        load = workload.read(session, backend.settings.worker_grace_seconds)
    queue = CollectorRegistry()
    Gauge("leadline_workers", "Workers that are alive", registry=queue).set(load.workers)
    jobs = Gauge("leadline_jobs", "Jobs on record", ["lane", "state"], registry=queue)
    for labels, count in load.jobs.items():
        jobs.labels(*labels).set(count)
    waits = Gauge("leadline_queue_wait_seconds", "The longest wait", ["lane"], registry=queue)
    for lane, seconds in load.longest_waits.items():
        waits.labels(lane).set(seconds)
    content = generate_latest(request.app.state.metrics) + generate_latest(queue)
    return Response(content, media_type=CONTENT_TYPE_LATEST)
