"""The job that plans the next probes."""

from dataclasses import dataclass

from app.db.base import Json
from app.db.models import Job, Submission
from app.methods.arrays import Progress
from app.methods.inference.fit import fit_posterior
from app.methods.inference.planning import plan_probes
from app.services import probes, submissions
from app.services.backend import Scope
from app.services.evidence import Pinned
from app.services.probabilities import from_vector
from app.services.submission_files import FileRef
from app.worker.handlers.handler import Handler, NewFile, OutdatedError, Work, keep_files
from app.worker.handlers.knowledge import doubts, files_of, knowledge_of


@dataclass(frozen=True)
class Planned:
    pinned: Pinned
    files: list[NewFile]
    result: Json


def compute(work: Work, progress: Progress) -> Planned:
    catalog, pinned = work.catalog, Pinned.model_validate(work.inputs)
    knowledge = knowledge_of(catalog, pinned)
    posterior = fit_posterior(knowledge.problem, knowledge.scores, progress=progress)
    plan = plan_probes(
        posterior, files_of(catalog, pinned.pending), work.options["count"], work.options["seed"]
    )
    parents = [each.file.id for each in pinned.scored]
    files = [
        work.new_file(
            from_vector(catalog, file), "probe", "Planned probe", parents, {"kind": "planned"}
        )
        for file in plan.files
    ]
    gains = {
        "expected_gain": sum(plan.gains),
        "gains": plan.gains,
        "remaining_gain": plan.remaining_gain,
    }
    return Planned(pinned, files, gains | doubts(pinned, posterior.contradictions()))


def publish(scope: Scope, job: Job, planned: Planned) -> Json:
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
        raise OutdatedError(
            pinned.model_copy(update={"pending": pinned.pending + newer}).model_dump()
        )
    kept = keep_files(scope, job, planned.files)
    return {
        "submissions": [each.id for each in kept],
        "zip": probes.zip_path(scope, job),
    } | planned.result


PLANNED_PROBES = Handler(compute, publish)
