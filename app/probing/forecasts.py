"""Asking for forecasts, simulations and rehearsals."""

from dataclasses import replace

from app.competitions.schemas import Ladder
from app.competitions.suitability import (
    BLENDS,
    FORECASTS,
    REHEARSALS,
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


def enqueue_forecast(scope: Scope, submission_id: int) -> JobRead:
    file = FileRef.model_validate(submissions.find(scope, submission_id, own=True))
    catalog = jobs.catalog_for_job(scope)
    pinned = pin(scope, catalog, FORECASTS, needs_public_rows=True)
    return jobs.enqueue(
        scope, catalog, FORECAST, NoOptions(), ForecastInputs(**dict(pinned), files=[file])
    )


def enqueue_recommendation(scope: Scope) -> JobRead:
    catalog = jobs.catalog_for_job(scope)
    # Of equal files, one that has been submitted stands for all.
    query = submissions.live(scope, own=True).order_by(
        Submission.public_score.is_(None), Submission.id
    )
    distinct: dict[str, Submission] = {}
    for submission in scope.session.scalars(query):
        distinct.setdefault(submission.digest, submission)
    if objection(catalog, FORECASTS):
        pinned, candidates = (
            Pinned(scored=list(filter(None, map(measured_score, distinct.values())))),
            [],
        )
        if not pinned.scored:
            raise ConflictError(
                "Here finals go by the public scores, and there are none. Post some first."
            )
    else:
        pinned, candidates = (
            pin(scope, catalog, FORECASTS, needs_public_rows=True),
            list(distinct.values()),
        )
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


def enqueue_rehearsal(scope: Scope, request: RehearsalRequest) -> JobRead:
    catalog, rules = jobs.catalog_for_job(scope), scope.competition
    if request.against == "solution":
        if not scope.team.is_admin:
            raise ForbiddenError("Only the admin can rehearse against the solution.")
        if not catalog.hosted:
            raise ConflictError("This competition has no solution. Rehearse against a simulation.")
        if request.world:
            raise InvalidInputError("`world` describes a simulation. Leave it out.")
    if request.blend and request.strategy == "planned" and request.blend.method != "posterior":
        raise InvalidInputError("Planned probes are read only by the `posterior` blend.")
    use = replace(
        BLENDS[request.blend.method] if request.blend else REHEARSALS, numeric_features=False
    )
    require(catalog, use)
    pinned = Pinned()
    if not request.world:
        use = replace(use, numeric_features=request.strategy == "feature")
        pinned = pin(scope, catalog, use, needs_public_rows=True)
    defaults = {
        "daily_limit": min(rules.daily_limit or 5, 100),
        "score_decimals": rules.score_decimals,
        "score_rounding": rules.score_rounding,
    }
    settled: dict[str, object] = {
        name: value for name, value in defaults.items() if getattr(request, name) is None
    }
    if "ladder" not in request.model_fields_set and rules.ladder:
        settled["ladder"] = Ladder(**rules.ladder)
    return jobs.enqueue(scope, catalog, REHEARSAL, request.model_copy(update=settled), pinned)
