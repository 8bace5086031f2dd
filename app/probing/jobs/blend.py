"""The job that blends scores into coefficients and a submission."""

from dataclasses import dataclass

from app.core.backend import Scope
from app.db.base import Json
from app.db.models import Blend, Job
from app.jobs.handler import Handler, Work
from app.ledger.new_files import NewFile, keep_files
from app.ledger.vectors import from_vector
from app.methods.arrays import Progress
from app.methods.probing.blends.method import BlendMethod
from app.probing.jobs.knowledge import caveats, knowledge_of
from app.probing.schemas.blends import BLEND, BlendReport, BlendResult
from app.probing.schemas.evidence import Pinned


@dataclass(frozen=True)
class Blended:
    report: Json
    forecast: Json | None
    file: NewFile


def compute(work: Work[BlendMethod, Pinned], progress: Progress) -> Blended:
    method, catalog, pinned = work.options, work.catalog, work.inputs
    knowledge = knowledge_of(catalog, pinned)
    fit, columns = method.fit(knowledge, progress), catalog.feature_columns()
    probed = {
        each.feature: knowledge.measure(each) for each in knowledge.scored if knowledge.is_of_aucs
    }
    report: Json = caveats(pinned, fit.contradictions).model_dump() | fit.details
    if not fit.columns["coefficient"].any():
        report["warnings"].append("Every coefficient is zero, so the file is not worth submitting.")
    report |= {
        "train_weight": fit.train_weight,
        "features": [
            {"feature": name, "public_auc": probed.get(name)}
            | {key: values[at] for key, values in fit.columns.items()}
            for at, name in enumerate(fit.names)
        ],
        "skipped": {
            name: reason
            for name, reason in columns.skipped.items()
            if not (name in columns.text and any(each.startswith(f"{name}=") for each in fit.names))
        },
    }
    parents = [
        each.file.id
        for each in pinned.scored
        if method.train_weight != 1 and (method.uses_every_score or each.file.feature)
    ]
    description = f"{method.method} blend of {len(parents)} scores"
    file = NewFile.made_by(
        work, from_vector(catalog, fit.predictions), "blend", description, parents
    )
    forecast = None
    if fit.forecast:
        found = fit.forecast()
        forecast = {"public": found.public.of(0), "private": found.private.of(0)}
    return Blended(BlendReport.model_validate(report).model_dump(), forecast, file)


def publish(scope: Scope, job: Job, blended: Blended) -> BlendResult:
    (submission,) = keep_files(scope, job, [blended.file])
    blend = Blend(
        competition_id=scope.competition.id,
        team_id=scope.team.id,
        submission_id=submission.id,
        method=job.options["method"],
        options=job.options,
        tables={name: job.tables[name] for name in ("train", "test")},
        scores=len(submission.parents),
        forecast=blended.forecast,
        report=blended.report,
    )
    scope.session.add(blend)
    scope.session.flush()
    return BlendResult(
        blend=blend.id, submission=submission.id, warnings=blended.report["warnings"]
    )


HANDLER = Handler(BLEND, compute, publish)
