from typing import Annotated

from fastapi import Body, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import FileResponse

from app.api.dependencies import PageWanted, PathId, TeamAccess, WithProbabilities
from app.api.routing import attachment, downloads, new_router
from app.api.uploads import Options, file_body, in_turn, receive_file
from app.core.schemas import Page
from app.jobs.schemas import JobRead, starts
from app.jobs.waiting import StartJob
from app.ledger import out_of_fold
from app.ledger.schemas import SubmissionDetail
from app.methods.features.events.columns import Events
from app.methods.recipes.options import FoldOptions
from app.training import ensembles, event_logs, models, outputs
from app.training.schemas.ensembles import ENSEMBLE, EnsembleRequest
from app.training.schemas.events import EVENT_FEATURES
from app.training.schemas.models import PREDICTIONS, TRAINING, ModelRead, ModelRequest, ModelSummary

router = new_router("Models and ensembles")

_CSV = "text/csv"


@router.post("/models", **starts(TRAINING))
async def train_model(
    body: Annotated[ModelRequest, Body(examples=[{"recipe": "auto"}])],
    access: TeamAccess,
    start: StartJob,
) -> JobRead:
    """A job. Its result names the `model` and its `submission`."""
    plan = await run_in_threadpool(models.plan, access, body)
    return await start(lambda scope: models.enqueue(scope, plan))


@router.get("/models")
def list_models(access: TeamAccess, paging: PageWanted) -> Page[ModelSummary]:
    """Each with its validation score beside its public score."""
    with access.read() as scope:
        return models.list_page(scope, paging)


@router.get("/models/{model_id}")
def read_model(model_id: PathId, access: TeamAccess) -> ModelRead:
    with access.read() as scope:
        return models.read(scope, model_id)


@router.post("/models/{model_id}/predictions", openapi_extra=file_body(), **starts(PREDICTIONS))
async def predict_rows(
    model_id: PathId, request: Request, access: TeamAccess, options: Options, start: StartJob
) -> JobRead:
    """A job on a table of new rows. Its result has the path of the predictions' `file`."""
    catalog, columns = await run_in_threadpool(models.admit_rows, access, model_id)
    async with receive_file(request, access, options) as upload:
        rows = await in_turn(models.read_rows, access, catalog, columns, upload)
        return await start(lambda scope: models.enqueue_predictions(scope, model_id, rows))


@router.post("/event-features", **starts(EVENT_FEATURES))
async def make_event_features(body: Events, access: TeamAccess, start: StartJob) -> JobRead:
    """A job. Its result has the path of the `file`, which has a row for each entity."""
    catalog, events = await run_in_threadpool(event_logs.plan, access, body)
    return await start(lambda scope: event_logs.enqueue(scope, catalog, events))


@router.get("/outputs/{output_id}/file", response_class=Response, responses=downloads(_CSV))
def download_output(output_id: PathId, access: TeamAccess) -> Response:
    """The file that a job's result names."""
    with access.read() as scope:
        kind, path = outputs.find(scope, output_id)
    headers = attachment(f"{kind}-{output_id}.csv")
    if kind == "predictions":
        return FileResponse(path, media_type=_CSV, headers=headers)
    return Response(outputs.as_csv(path), media_type=_CSV, headers=headers)


@router.get("/folds", response_class=Response, responses=downloads(_CSV))
def download_folds(access: TeamAccess, options: Annotated[FoldOptions, Query()]) -> Response:
    """Each training row's fold, as models have it. It is empty for a row that is never held out."""
    content = models.folds_file(access, options)
    return Response(content, media_type=_CSV, headers=attachment("folds.csv"))


@router.put("/submissions/{submission_id}/out-of-fold", openapi_extra=file_body())
async def upload_out_of_fold(
    submission_id: PathId, request: Request, access: TeamAccess, options: Options
) -> SubmissionDetail:
    """A file like a submission, for some or all of the training ids. It gives the `cv_score`."""

    def store() -> SubmissionDetail:
        return out_of_fold.store(access, submission_id, out_of_fold.check(access, catalog, upload))

    catalog, limit = await run_in_threadpool(out_of_fold.admit, access, submission_id)
    async with receive_file(request, access, options, limit) as upload:
        return await in_turn(store)


@router.get(
    "/submissions/{submission_id}/out-of-fold", response_class=Response, responses=downloads(_CSV)
)
def download_out_of_fold(
    submission_id: PathId, access: TeamAccess, probabilities: WithProbabilities = False
) -> Response:
    with access.read() as scope:
        content = out_of_fold.render(scope, submission_id, probabilities=probabilities)
    name = f"out-of-fold-{submission_id}.csv"
    return Response(content, media_type=_CSV, headers=attachment(name))


@router.post("/ensembles", **starts(ENSEMBLE))
async def make_ensemble(body: EnsembleRequest, start: StartJob) -> JobRead:
    """A job. Its result has the `submission`, and `weights` and `correlations` by submission id."""
    return await start(lambda scope: ensembles.enqueue(scope, body))
