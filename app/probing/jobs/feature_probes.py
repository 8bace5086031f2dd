"""The job that hands out feature probes."""

from dataclasses import dataclass

import numpy as np

from app.core.backend import Scope
from app.db.base import Json
from app.db.models import Job
from app.jobs.handler import Handler, Work
from app.jobs.kinds import Inputs
from app.ledger.files import feature_probes, feature_recipe
from app.methods.arrays import Progress
from app.methods.probing.promise import by_promise
from app.probing import probes
from app.probing.jobs.knowledge import dataset_of
from app.probing.schemas.probes import FEATURE_PROBES, FeatureProbes, FeatureProbesResult


@dataclass(frozen=True)
class Candidates:
    digests: dict[str, str]
    """By feature, in the order in which they should be handed out."""
    recipe: Json
    skipped: dict[str, str]


def compute(work: Work[FeatureProbes, Inputs], progress: Progress) -> Candidates:
    request, catalog = work.options, work.catalog
    columns, recipe = catalog.feature_columns(), feature_recipe(catalog)
    features = request.features or list(columns.train_names)
    if request.count:
        dataset = dataset_of(catalog)
        order = by_promise(dataset.features, dataset.targets, catalog.roles.metric)
        features = [features[index] for index in order]

    digests, skipped = {}, {} if request.features else dict(columns.skipped)
    files = feature_probes(catalog, [(feature, recipe) for feature in features])
    for done, (feature, probe) in enumerate(zip(features, files, strict=True)):
        if request.features or np.ptp(probe.scored.to_series().to_numpy()):
            digests[feature] = probe.digest()
        else:
            skipped[feature] = "constant in the test rows"
        progress(done / len(features))
    return Candidates(digests, recipe, skipped)


def publish(scope: Scope, job: Job, candidates: Candidates) -> FeatureProbesResult:
    """The choice is made here, under the lock, so that teammates never get the same probe."""
    request, known = FeatureProbes.model_validate(job.options), probes.probed(scope)
    new = [feature for feature in candidates.digests if feature not in known][: request.count]
    digests = {feature: candidates.digests[feature] for feature in new}
    known |= probes.add_probes(scope, digests, candidates.recipe, tables=job.tables, job=job)
    features = request.features or new
    return FeatureProbesResult(
        submissions=[known[feature].id for feature in features],
        features=features,
        skipped=candidates.skipped,
        zip=probes.zip_path(scope, job),
    )


HANDLER = Handler(FEATURE_PROBES, compute, publish)
