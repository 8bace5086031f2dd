"""The job that hands out feature probes."""

from dataclasses import dataclass

import numpy as np

from app.db.base import Json
from app.db.models import Job
from app.methods.arrays import Progress
from app.methods.probing.features import fill_value
from app.methods.scoring.auc import auc
from app.schemas.probes import FeatureProbes
from app.services import probes
from app.services.backend import Scope
from app.services.submission_files import feature_probes
from app.worker.handlers.handler import Handler, Work


@dataclass(frozen=True)
class Candidates:
    digests: dict[str, str]
    """By feature, in the order in which they should be handed out."""
    skipped: dict[str, str]


def compute(work: Work, progress: Progress) -> Candidates:
    request, catalog = FeatureProbes.model_validate(work.options), work.catalog
    columns = catalog.feature_columns()
    features = request.features or list(columns.train_names)
    digests, fills = {}, {}
    skipped = {} if request.features else dict(columns.skipped)
    for done, probe in enumerate(feature_probes(catalog, features)):
        feature, values = features[done], probe.columns.to_series().to_numpy()
        if request.features or np.ptp(values):
            digests[feature], fills[feature] = probe.digest(), fill_value(values)
        else:
            skipped[feature] = "constant in the test rows"
        progress(done / len(features))

    if request.count:
        train = catalog.table("train")
        labels, strength = train.truth(), {}
        matrix = train.matrix([columns.train_names[feature] for feature in digests])
        for feature, column in zip(digests, matrix.T, strict=True):
            complete = np.where(np.isfinite(column), column, fills[feature])
            strength[feature] = abs(auc(labels, complete) - 0.5)
        digests = dict(sorted(digests.items(), key=lambda pair: -strength[pair[0]]))
    return Candidates(digests, skipped)


def publish(scope: Scope, job: Job, candidates: Candidates) -> Json:
    """The choice is made here, under the lock, so that teammates never get the same probe."""
    request, known = FeatureProbes.model_validate(job.options), probes.probed(scope)
    new = [feature for feature in candidates.digests if feature not in known][: request.count]
    digests = {feature: candidates.digests[feature] for feature in new}
    known |= probes.add_probes(scope, digests, tables=job.tables, job=job)
    features = request.features or new
    return {
        "submissions": [known[feature].id for feature in features],
        "features": features,
        "skipped": candidates.skipped,
        "zip": f"/v1/competitions/{scope.competition.slug}/submissions.zip?job={job.id}",
    }


PROBES = Handler(compute, publish)
