"""The job that blends probe scores into coefficients and a submission."""

from dataclasses import dataclass

import numpy as np
from pydantic import TypeAdapter

from app.db.base import Json
from app.db.models import Blend, Job
from app.methods.arrays import Progress
from app.methods.probing.evidence import Evidence
from app.methods.probing.features import Features
from app.schemas.blends import BlendReport, BlendRequest, FeatureReport
from app.services import submissions
from app.services.backend import Scope
from app.storage import StagedFile
from app.tables.predictions import Predictions
from app.worker.handlers.handler import Handler, Work

_METHOD = TypeAdapter(BlendRequest)


@dataclass(frozen=True)
class Blended:
    report: Json
    file: StagedFile
    parents: list[int]


def compute(work: Work, progress: Progress) -> Blended:
    method, catalog = _METHOD.validate_python(work.options), work.catalog
    columns, train = catalog.feature_columns(), catalog.table("train")
    names = list(columns.train_names)
    features = Features.prepare(
        train.matrix(list(columns.train_names.values())), catalog.table("test").matrix(names)
    )
    progress(0.4)
    scores = {each["feature"]: each["score"] for each in work.inputs["scored"]}
    public_auc = np.array([scores.get(name, np.nan) for name in names])
    evidence = Evidence(features, train.truth(), public_auc, catalog.public_rows or 0)
    fit = method.fit(evidence)
    progress(0.9)

    warnings = []
    if not fit.coefficients.any():
        warnings.append(
            "Every coefficient is zero, so the file is constant and not worth submitting."
        )
    report = BlendReport(
        train_weight=fit.train_weight,
        features=[
            FeatureReport(
                feature=name,
                train_auc=evidence.train_auc[index],
                public_auc=scores.get(name),
                raw=fit.raw[index],
                coefficient=fit.coefficients[index],
            )
            for index, name in enumerate(names)
        ],
        skipped=columns.skipped,
        warnings=warnings,
    )
    parents = [each["submission"] for each in work.inputs["scored"] if fit.train_weight < 1]
    return Blended(
        report.model_dump(), work.stage(Predictions.single(fit.predictions)), sorted(parents)
    )


def publish(scope: Scope, job: Job, blended: Blended) -> Json:
    method = job.options["method"]
    description = f"{method} blend of {len(blended.parents)} scores"
    draft = submissions.Draft("blend", description, blended.file.digest, parents=blended.parents)
    (submission,) = submissions.add(scope, [draft], tables=job.tables, job=job)
    scope.backend.storage.keep(scope.competition.folder, blended.file)
    blend = Blend(
        competition_id=scope.competition.id,
        team_id=scope.team.id,
        submission_id=submission.id,
        method=method,
        options=job.options,
        tables={name: job.tables[name] for name in ("train", "test")},
        report=blended.report,
    )
    scope.session.add(blend)
    scope.session.flush()
    return {"blend": blend.id, "submission": submission.id, "warnings": blended.report["warnings"]}


BLEND = Handler(compute, publish)
