"""The job that plans the next probes."""

from dataclasses import dataclass, replace

from app.core.backend import Scope
from app.db.models import Job, Submission
from app.errors import significant
from app.jobs.handler import Handler, OutdatedError, Work
from app.ledger import submissions
from app.ledger.files import FileRef
from app.ledger.new_files import NewFile, keep_files
from app.ledger.vectors import from_vector
from app.methods.arrays import Progress
from app.methods.inference.planning import ProbePlan
from app.methods.probing import fitting
from app.methods.probing.rounds import plan_round
from app.probing import probes
from app.probing.jobs.baselines import keep_baselines, prepare
from app.probing.jobs.caveats import caveats
from app.probing.jobs.knowledge import files_of, twin_of
from app.probing.schemas.evidence import Caveats, Pinned
from app.probing.schemas.probes import PLANNED_PROBES, PlannedProbes, PlannedProbesResult


@dataclass(frozen=True)
class Planned:
    pinned: Pinned
    files: list[NewFile]
    plan: ProbePlan
    caveats: Caveats
    baselines: list[NewFile]


def compute(work: Work[PlannedProbes, Pinned], progress: Progress) -> Planned:
    catalog, pinned, count = work.catalog, work.inputs, work.options.count or 1
    prepared = prepare(work, pinned, progress)
    posterior = fitting.fit(prepared.knowledge, progress=prepared.progress)
    out = [*(each.file for each in pinned.scored), *pinned.pending]
    planned_before = [each for each in out if each.origin == "probe" and not each.feature]
    earlier = planned_before[-1:] if count == 1 else []
    digests = {each.digest for each in out}
    planned = plan_round(
        prepared.knowledge,
        posterior,
        files_of(catalog, pinned.pending),
        count,
        work.options.seed,
        earlier=next(iter(files_of(catalog, earlier).load()), None),
        may_test_split=not (pinned.has_ladder or any(twin_of(each) in digests for each in out)),
    )
    plan, parents = planned.plan, [each.file.id for each in pinned.scored]
    files = [
        NewFile.made_by(
            work, from_vector(catalog, file), "probe", "Planned probe", parents, {"kind": "planned"}
        )
        for file in plan.files
    ]
    if planned.tests_split:
        recipe = {
            "kind": "planned",
            "twin": earlier[0].digest if earlier else files[0].draft.digest,
        }
        description = "Planned probe: are the latest rows public?"
        files[-1] = replace(
            files[-1], draft=replace(files[-1].draft, description=description, recipe=recipe)
        )
    notes = caveats(catalog, pinned, posterior)
    if not plan.is_worthwhile:
        notes.warnings.append(
            f"These probes are not worth their quota. They should gain about"
            f" {significant(sum(plan.gains), 2)}, and the luck of the private rows moves a"
            f" score by about {significant(plan.private_deviation, 2)}."
            " A better model would gain more."
        )
    return Planned(pinned, files, replace(plan, files=[]), notes, prepared.baselines)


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
    keep_baselines(scope, job, planned.baselines)
    kept = keep_files(scope, job, planned.files)
    return PlannedProbesResult(
        submissions=[each.id for each in kept],
        zip=probes.zip_path(scope, job),
        expected_gain=sum(planned.plan.gains),
        gains=planned.plan.gains,
        remaining_gain=planned.plan.remaining_gain,
        worthwhile=planned.plan.is_worthwhile,
        **dict(planned.caveats),
    )


HANDLER = Handler(PLANNED_PROBES, compute, publish)
