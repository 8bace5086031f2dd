"""The quick models that a job fits if the team has none yet, and keeps for the next."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from app.competitions.catalog import load_catalog
from app.core.backend import Scope
from app.db.models import Job, Submission
from app.jobs.handler import Work
from app.ledger import submissions
from app.ledger.new_files import NewFile, keep_files
from app.ledger.vectors import as_outputs, from_outputs
from app.methods.arrays import Progress
from app.methods.effort import steps
from app.methods.probing.fitting import new_baselines
from app.methods.probing.knowledge import Knowledge
from app.probing.evidence import is_current_baseline
from app.probing.jobs.knowledge import knowledge_of, members_of
from app.probing.schemas.evidence import Pinned


@dataclass(frozen=True)
class Prepared:
    knowledge: Knowledge
    baselines: list[NewFile]
    """Those that this job fitted."""
    progress: Progress
    """For the rest of the job."""


def prepare(work: Work[Any, Any], pinned: Pinned, progress: Progress) -> Prepared:
    """Gather all that the posterior needs."""
    catalog, files = work.catalog, []
    members = members_of(catalog, pinned)
    knowledge = replace(knowledge_of(catalog, pinned), members=[*members])
    fitting, rest = steps(progress, [4, 1])
    for member in new_baselines(knowledge, fitting):
        test, held_out = (
            from_outputs(catalog, each or []) for each in (member.test, member.out_of_fold)
        )
        recipe = {"learner": member.baseline, "uncertainty": member.uncertainty}
        file = NewFile.made_by(
            work, test, "baseline", f"Quick model: {member.baseline}", (), recipe
        )
        files.append(file.with_out_of_fold(work, held_out))
        # The next job reads them as they are stored, and must get the same result.
        outputs, validated = as_outputs(catalog, test), as_outputs(catalog, held_out)
        members.append(replace(member, test=outputs, out_of_fold=validated))
    return Prepared(replace(knowledge, members=members), files, rest if files else progress)


def keep_baselines(scope: Scope, job: Job, files: Sequence[NewFile]) -> dict[str, int]:
    """Give their ids by learner. A teammate's job may have kept the same ones meanwhile."""
    if not files:
        return {}
    catalog = load_catalog(scope, job.tables)
    query = submissions.live(scope, own=True).where(Submission.origin == "baseline")
    kept = [each for each in scope.session.scalars(query) if is_current_baseline(catalog, each)]
    known = {(each.recipe or {})["learner"] for each in kept}
    new = [file for file in files if (file.draft.recipe or {})["learner"] not in known]
    kept += keep_files(scope, job, new, as_its_result=False)
    return {(each.recipe or {})["learner"]: each.id for each in kept}
