"""The job that plans the next probes."""

from dataclasses import dataclass, replace

from app.core.backend import Scope
from app.db.models import Job, Submission
from app.jobs.handler import Handler, OutdatedError, Work
from app.ledger import submissions
from app.ledger.files import FileRef
from app.ledger.new_files import NewFile, keep_files
from app.ledger.vectors import from_vector
from app.methods.arrays import Progress
from app.methods.inference.fit import fit_posterior
from app.methods.inference.planning import ProbePlan, plan_probes
from app.probing import probes
from app.probing.jobs.knowledge import caveats, files_of, knowledge_of
from app.probing.schemas.evidence import Caveats, Pinned
from app.probing.schemas.probes import PLANNED_PROBES, PlannedProbes, PlannedProbesResult


@dataclass(frozen=True)
class Planned:
    pinned: Pinned
    files: list[NewFile]
    plan: ProbePlan
    caveats: Caveats


def compute(work: Work[PlannedProbes, Pinned], progress: Progress) -> Planned:
    catalog, pinned = work.catalog, work.inputs
    knowledge = knowledge_of(catalog, pinned)
    posterior = fit_posterior(knowledge.data, knowledge.scores, progress=progress)
    plan = plan_probes(
        posterior, files_of(catalog, pinned.pending), work.options.count or 1, work.options.seed
    )
    parents = [each.file.id for each in pinned.scored]
    files = [
        NewFile.made_by(
            work, from_vector(catalog, file), "probe", "Planned probe", parents, {"kind": "planned"}
        )
        for file in plan.files
    ]
    return Planned(
        pinned, files, replace(plan, files=[]), caveats(pinned, posterior.contradictions())
    )


def publish(scope: Scope, job: Job, planned: Planned) -> PlannedProbesResult:
    """If a teammate got probes meanwhile, plan again around them: these could be the same."""
    pinned = planned.pinned
    known = {file.id for file in (*pinned.pending, *(each.file for each in pinned.scored))}
    out = (
        submissions.live(scope, own=True)
        .where(Submission.origin == "probe")
        .order_by(Submission.id)
    )
    if newer := [
        FileRef.model_validate(each) for each in scope.session.scalars(out) if each.id not in known
    ]:
        raise OutdatedError(pinned.model_copy(update={"pending": pinned.pending + newer}))
    kept = keep_files(scope, job, planned.files)
    return PlannedProbesResult(
        submissions=[each.id for each in kept],
        zip=probes.zip_path(scope, job),
        expected_gain=sum(planned.plan.gains),
        gains=planned.plan.gains,
        remaining_gain=planned.plan.remaining_gain,
        **dict(planned.caveats),
    )


HANDLER = Handler(PLANNED_PROBES, compute, publish)
