from app.api.dependencies import PageWanted, PathId, TeamAccess
from app.api.routing import new_router
from app.competitions.catalog import load_catalog
from app.core.paging import page_of_list
from app.core.schemas import Name, Page
from app.jobs.schemas import JobRead, starts
from app.jobs.waiting import StartJob
from app.probing import class_shares, forecasts, share_windows
from app.probing.schemas.inference import (
    ADJUSTMENT,
    FORECAST,
    RECOMMENDATION,
    REHEARSAL,
    SIMULATION,
    Adjustment,
    PriorsRead,
    RehearsalRequest,
    SharePeriod,
    SimulationRequest,
)

router = new_router("Learning from scores")


@router.post("/submissions/{submission_id}/forecast", **starts(FORECAST))
async def forecast(submission_id: PathId, start: StartJob) -> JobRead:
    """A job. Its result has `public` and `private`, each with a `mean` and a 90% interval."""
    return await start(lambda scope: forecasts.enqueue_forecast(scope, submission_id))


@router.post("/finals/recommendation", **starts(RECOMMENDATION))
async def recommend_finals(start: StartJob) -> JobRead:
    """A job. Its result has the `submissions` with the best expected private scores."""
    return await start(forecasts.enqueue_recommendation)


@router.get("/priors")
def read_class_shares(access: TeamAccess, time_column: Name | None = None) -> PriorsRead:
    """Solves the class shares from the scored constant files, and shows the latest rows' too."""
    with access.read() as scope:
        return class_shares.read(scope, time_column)


@router.get("/class-shares")
def list_class_shares(
    access: TeamAccess, paging: PageWanted, time_column: Name | None = None
) -> Page[SharePeriod]:
    """Among the training rows, period by period. Empty unless they have dates."""
    with access.read() as scope:
        catalog = load_catalog(scope)
    return page_of_list(share_windows.periods(catalog, time_column), paging)


@router.post("/submissions/{submission_id}/adjust", **starts(ADJUSTMENT))
async def adjust(submission_id: PathId, body: Adjustment, start: StartJob) -> JobRead:
    """A job that moves a file to the class shares. Its result names the new `submission`."""
    return await start(lambda scope: class_shares.enqueue_adjustment(scope, submission_id, body))


@router.post("/simulations", **starts(SIMULATION))
async def calibrate_simulation(body: SimulationRequest, start: StartJob) -> JobRead:
    """A job. Its result has the simulated `world` that looks most like this competition."""
    return await start(lambda scope: forecasts.enqueue_simulation(scope, body))


@router.post("/rehearsals", **starts(REHEARSAL))
async def rehearse(body: RehearsalRequest, start: StartJob) -> JobRead:
    """A job that leaves the ledger alone. Its result has the `curve` of score against probes."""
    return await start(lambda scope: forecasts.enqueue_rehearsal(scope, body))
