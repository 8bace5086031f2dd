"""The job that hands out feature probes."""

from dataclasses import dataclass

import numpy as np

from app.db.base import Json
from app.db.models import Job
from app.methods.arrays import Progress
from app.methods.probing.promise import by_promise
from app.schemas.probes import FeatureProbes
from app.services import probes
from app.services.backend import Scope
from app.services.submission_files import feature_probes, feature_recipe
from app.worker.handlers.handler import Handler, Work
from app.worker.handlers.knowledge import dataset_of


@dataclass(frozen=True)
class Candidates:
    digests: dict[str, str]
    """By feature, in the order in which they should be handed out."""
    recipe: Json
    skipped: dict[str, str]


def compute(work: Work, progress: Progress) -> Candidates:
    request, catalog = FeatureProbes.model_validate(work.options), work.catalog
    columns, recipe = catalog.feature_columns(), feature_recipe(catalog)
    features = request.features or list(columns.train_names)
    if request.count:
        dataset = dataset_of(catalog)
        order = by_promise(dataset.features, dataset.targets, catalog.task.metric)
        features = [features[index] for index in order]

    digests, skipped = {}, {} if request.features else dict(columns.skipped)
    files = feature_probes(catalog, [(feature, recipe) for feature in features])
    for done, (feature, probe) in enumerate(zip(features, files, strict=True)):
        if request.features or np.ptp(probe.columns.to_series().to_numpy()):
            digests[feature] = probe.digest()
        else:
            skipped[feature] = "constant in the test rows"
        progress(done / len(features))
    return Candidates(digests, recipe, skipped)


def publish(scope: Scope, job: Job, candidates: Candidates) -> Json:
    """The choice is made here, under the lock, so that teammates never get the same probe."""
    request, known = FeatureProbes.model_validate(job.options), probes.probed(scope)
    new = [feature for feature in candidates.digests if feature not in known][: request.count]
    digests = {feature: candidates.digests[feature] for feature in new}
    known |= probes.add_probes(scope, digests, candidates.recipe, tables=job.tables, job=job)
    features = request.features or new
    return {
        "submissions": [known[feature].id for feature in features],
        "features": features,
        "skipped": candidates.skipped,
        "zip": probes.zip_path(scope, job),
    }


FEATURE_PROBES = Handler(compute, publish)
