"""Handing out probes."""

from collections.abc import Collection, Mapping, Sequence

from app.competitions.catalog import Catalog
from app.competitions.suitability import PROBES, require
from app.core.backend import Scope
from app.db.base import Json
from app.db.models import Job, Submission
from app.errors import MAX_FAULTS, ConflictError, Fault, quote, quote_some, refuse
from app.jobs import service as jobs
from app.jobs.kinds import Inputs
from app.jobs.schemas import JobRead
from app.ledger import quota, submissions
from app.probing.evidence import pin
from app.probing.schemas.probes import (
    CONSTANT_PROBES,
    FEATURE_PROBES,
    MOST_PLANNED,
    PLANNED_PROBES,
    ROW_SUM_PROBES,
    ConstantProbes,
    FeatureProbes,
    PlannedProbes,
    ProbeRequest,
    RowSumProbe,
)
from app.tables.names import Names

_WITHOUT_A_LIMIT = 5


def find_features(catalog: Catalog, named: Sequence[tuple[str, int | None]]) -> list[str]:
    """The test table's name for each feature, given with the line that it was on."""
    require(catalog, PROBES["feature"])
    columns = catalog.feature_columns()
    known = Names([*columns.train_names, *columns.skipped])
    found, faults = [], []
    for name, line in named:
        if (feature := known.find(name)) is None:
            examples = quote_some(list(columns.train_names))
            faults.append(
                Fault(f"{quote(name)} is not a feature. The features are {examples}.", line)
            )
        elif feature in columns.skipped:
            faults.append(
                Fault(f"{quote(name)} cannot be probed: it is {columns.skipped[feature]}.", line)
            )
        else:
            found.append(feature)
        if len(faults) == MAX_FAULTS:
            break
    if faults:
        raise refuse(*faults)
    return found


def enqueue(scope: Scope, request: ProbeRequest) -> JobRead:
    catalog = jobs.catalog_for_job(scope)
    catalog.table("test")
    require(catalog, PROBES[request.kind])
    match request:
        case FeatureProbes():
            features = find_features(catalog, [(name, None) for name in request.features or []])
            if request.count or not catalog.task_type.task.judges_order:
                catalog.table("train")
            request = request.model_copy(update={"features": list(dict.fromkeys(features)) or None})
            return jobs.enqueue(scope, catalog, FEATURE_PROBES, request, Inputs())
        case PlannedProbes():
            pinned = pin(scope, catalog, PROBES["planned"], needs_public_rows=True)
            request = request.model_copy(update={"count": request.count or usual_count(scope)})
            return jobs.enqueue(scope, catalog, PLANNED_PROBES, request, pinned)
        case ConstantProbes():
            if not (catalog.task_type.known_classes or "sample_submission" in catalog.tables):
                raise ConflictError(
                    "The classes are not known yet. Upload `train` or `sample_submission`."
                )
            return jobs.enqueue(scope, catalog, CONSTANT_PROBES, request, Inputs())
        case RowSumProbe():
            return jobs.enqueue(scope, catalog, ROW_SUM_PROBES, request, Inputs())


def usual_count(scope: Scope) -> int:
    """What is left of today's quota, or else tomorrow's."""
    today = quota.read(scope)
    return min(today.remaining or today.limit or _WITHOUT_A_LIMIT, MOST_PLANNED)


def probed(scope: Scope, among: Collection[str] | None = None) -> dict[str, Submission]:
    """The team's probes by feature, scored or not."""
    wanted = Submission.feature.is_not(None) if among is None else Submission.feature.in_(among)
    query = submissions.live(scope, own=True).where(wanted)
    return {probe.feature: probe for probe in scope.session.scalars(query) if probe.feature}


def of_former_columns(scope: Scope) -> list[tuple[str, Submission]]:
    """List the probes whose feature has changed since, with that feature, the newest first."""
    query = submissions.live(scope, own=True).where(
        Submission.origin == "probe", Submission.recipe["former_feature"].as_string().is_not(None)
    )
    found = scope.session.scalars(query.order_by(Submission.id.desc()))
    return [((each.recipe or {})["former_feature"], each) for each in found]


def add_probes(
    scope: Scope,
    digests: Mapping[str, str],
    recipe: Json,
    *,
    tables: dict[str, int],
    job: Job | None = None,
) -> dict[str, Submission]:
    drafts = [
        submissions.Draft("probe", f"Probe of feature {feature}", digest, feature, recipe=recipe)
        for feature, digest in digests.items()
    ]
    return dict(zip(digests, submissions.add(scope, drafts, tables=tables, job=job), strict=True))


def zip_path(scope: Scope, job: Job) -> str:
    return f"/v1/competitions/{scope.competition.slug}/submissions.zip?job={job.id}"
