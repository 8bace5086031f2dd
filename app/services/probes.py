"""Handing out feature probes."""

from collections.abc import Collection, Mapping, Sequence

from app.db.models import Job, Submission
from app.errors import Fault, InvalidInputError, quote, quote_some, refuse
from app.queue import Lane
from app.schemas.jobs import JobRead
from app.schemas.probes import FeatureProbes
from app.services import jobs, submissions
from app.services.backend import Scope
from app.services.catalog import Catalog, load_catalog
from app.tables.names import Names

_MAX_FAULTS = 20


def require_auc(catalog: Catalog, what: str) -> None:
    if (metric := catalog.task.metric.name) != "auc":
        raise InvalidInputError(f"{what} need the metric auc, and this competition has {metric}.")


def find_features(catalog: Catalog, named: Sequence[tuple[str, int | None]]) -> list[str]:
    """The test table's name for each feature, given with the line that it was on."""
    require_auc(catalog, "Feature probes")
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
        if len(faults) == _MAX_FAULTS:
            break
    if faults:
        raise refuse(*faults)
    return found


def enqueue(scope: Scope, request: FeatureProbes) -> JobRead:
    catalog = load_catalog(scope)
    jobs.require_allowed(scope, catalog)
    features = find_features(catalog, [(name, None) for name in request.features or []])
    if not catalog.feature_columns().train_names:
        raise InvalidInputError("There is nothing to probe: no numeric column is in both tables.")
    if request.count:
        catalog.table("train")
    options = request.model_copy(update={"features": list(dict.fromkeys(features)) or None})
    return jobs.enqueue(scope, catalog, kind="probes", lane=Lane.QUICK, options=options)


def probed(scope: Scope, among: Collection[str] | None = None) -> dict[str, Submission]:
    """The team's probes by feature, scored or not."""
    wanted = Submission.feature.is_not(None) if among is None else Submission.feature.in_(among)
    query = submissions.live(scope, own=True).where(wanted)
    return {probe.feature: probe for probe in scope.session.scalars(query) if probe.feature}


def add_probes(
    scope: Scope, digests: Mapping[str, str], *, tables: dict[str, int], job: Job | None = None
) -> dict[str, Submission]:
    drafts = [
        submissions.Draft("probe", f"Probe of feature {feature}", digest, feature)
        for feature, digest in digests.items()
    ]
    return dict(zip(digests, submissions.add(scope, drafts, tables=tables, job=job), strict=True))
