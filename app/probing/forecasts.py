"""Asking for forecasts, simulations and rehearsals."""

from dataclasses import replace

from app.competitions.catalog import Catalog
from app.competitions.schemas import Ladder
from app.competitions.suitability import (
    BLENDS,
    FORECASTS,
    POSTERIOR,
    PROBES,
    REHEARSALS,
    SIMULATED_REHEARSALS,
    SIMULATIONS,
    objection,
    require,
)
from app.core.backend import Scope
from app.db.models import Submission
from app.errors import ConflictError, ForbiddenError, InvalidInputError
from app.jobs import service as jobs
from app.jobs.kinds import NoOptions
from app.jobs.schemas import JobRead
from app.ledger import submissions
from app.ledger.files import FileRef
from app.ledger.out_of_fold import usable_digest
from app.probing.evidence import measured_score, pin
from app.probing.schemas.evidence import Pinned
from app.probing.schemas.inference import (
    FORECAST,
    RECOMMENDATION,
    REHEARSAL,
    SIMULATION,
    ForecastInputs,
    RehearsalRequest,
    SimulationRequest,
)

_ROWS_TO_HOLD_OUT = 500


def enqueue_forecast(scope: Scope, submission_id: int) -> JobRead:
    file = FileRef.model_validate(submissions.find(scope, submission_id, own=True))
    catalog = jobs.catalog_for_job(scope)
    pinned = pin(scope, catalog, FORECASTS, needs_public_rows=True)
    if (reason := objection(catalog, POSTERIOR)) and not _has_validation(pinned):
        raise InvalidInputError(
            f"{reason} Otherwise a forecast needs out-of-fold predictions. Train a model, or"
            " upload some."
        )
    return jobs.enqueue(
        scope, catalog, FORECAST, NoOptions(), ForecastInputs(**dict(pinned), files=[file])
    )


def _has_validation(pinned: Pinned) -> bool:
    return any(each.out_of_fold for each in pinned.members)


def enqueue_recommendation(scope: Scope) -> JobRead:
    catalog = jobs.catalog_for_job(scope)
    # Of equal files, one that has been submitted stands for all.
    query = submissions.live(scope, own=True).order_by(
        Submission.public_score.is_(None), Submission.id
    )
    distinct: dict[str, Submission] = {}
    for submission in scope.session.scalars(query):
        if submission.origin != "baseline" or submission.public_score is not None:
            distinct.setdefault(submission.digest, submission)
    candidates = list(distinct.values())
    has_validation = any(usable_digest(catalog, each) for each in candidates)
    if objection(catalog, POSTERIOR) and not (has_validation and catalog.public_rows):
        pinned = Pinned(scored=list(filter(None, map(measured_score, candidates))))
        if not pinned.scored:
            raise ConflictError(
                "Here finals go by the public scores, and there are none. Post some first."
            )
        candidates = []
    else:
        pinned = pin(scope, catalog, FORECASTS, needs_public_rows=True)
        if not candidates:
            raise ConflictError(
                "There is no submission to choose from. Make a blend, or upload a file."
            )
    inputs = ForecastInputs(
        **dict(pinned),
        files=list(map(FileRef.model_validate, candidates)),
        submitted=[each.id for each in distinct.values() if each.public_score is not None],
        finals=scope.competition.finals,
    )
    return jobs.enqueue(scope, catalog, RECOMMENDATION, NoOptions(), inputs)


def enqueue_simulation(scope: Scope, request: SimulationRequest) -> JobRead:
    catalog = jobs.catalog_for_job(scope)
    return jobs.enqueue(
        scope,
        catalog,
        SIMULATION,
        request,
        pin(scope, catalog, SIMULATIONS, needs_public_rows=True),
    )


def _usual_opponent(catalog: Catalog, request: RehearsalRequest) -> str:
    if request.world or request.strategy == "feature":
        return "simulation"
    is_small = catalog.table("train").info.rows < _ROWS_TO_HOLD_OUT and not request.public_rows
    return "simulation" if is_small and not objection(catalog, SIMULATED_REHEARSALS) else "training"


def enqueue_rehearsal(scope: Scope, request: RehearsalRequest) -> JobRead:
    catalog, rules = jobs.catalog_for_job(scope), scope.competition
    against = request.against or _usual_opponent(catalog, request)
    if request.world and against != "simulation":
        raise InvalidInputError("`world` describes a simulation. Leave it out.")
    if request.public_rows and against != "training":
        raise InvalidInputError("`public_rows` is for a rehearsal against `training`.")
    if against == "solution":
        if not scope.is_admin:
            raise ForbiddenError("Only the admin can rehearse against the solution.")
        if not catalog.hosted:
            raise ConflictError("This competition has no solution. Rehearse against `training`.")
    if request.blend and request.strategy == "planned" and request.blend.method != "posterior":
        raise InvalidInputError("Planned probes are read only by the `posterior` blend.")
    use = replace(
        BLENDS[request.blend.method] if request.blend else REHEARSALS, numeric_features=False
    )
    require(catalog, use)
    if against == "simulation":
        require(catalog, SIMULATED_REHEARSALS)
    if request.strategy == "feature":
        require(catalog, replace(PROBES["feature"], numeric_features=False))
    pinned = Pinned()
    if not request.world:
        use = replace(use, numeric_features=request.strategy == "feature")
        pinned = pin(scope, catalog, use, needs_public_rows=True)
    defaults = {
        "against": against,
        "probes": 20 if against == "training" else 100,
        "daily_limit": min(rules.daily_limit or 5, 100),
        "score_decimals": rules.score_decimals,
        "score_rounding": rules.score_rounding,
    }
    settled: dict[str, object] = {
        name: value for name, value in defaults.items() if getattr(request, name) is None
    }
    if "ladder" not in request.model_fields_set and rules.ladder:
        settled["ladder"] = Ladder(**rules.ladder)
    request = request.model_copy(update=settled)
    return jobs.enqueue(
        scope, catalog, REHEARSAL, request, pinned, reads_solution=against == "solution"
    )
