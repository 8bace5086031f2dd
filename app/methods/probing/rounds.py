"""A round of planned probes, of which one may find out how the board is split."""

from dataclasses import dataclass, replace

from app.methods.arrays import Floats
from app.methods.inference.data import Files
from app.methods.inference.planning import ProbePlan, plan_probes
from app.methods.inference.posterior import Posterior
from app.methods.inference.split import late_rows, split_probe
from app.methods.probing.knowledge import Knowledge


@dataclass(frozen=True)
class Round:
    plan: ProbePlan
    tests_split: bool
    """If so, the last file copies the first, or when it is alone the `earlier` one."""


def plan_round(
    knowledge: Knowledge,
    posterior: Posterior,
    pending: Files,
    count: int,
    seed: int,
    *,
    earlier: Floats | None,
    may_test_split: bool,
) -> Round:
    """`earlier` is a probe that has been handed out."""
    plan, timeline = plan_probes(posterior, pending, count, seed), knowledge.dataset.timeline
    is_open = knowledge.public_order is None and knowledge.late_rows_are_public is None
    twin = plan.files[0] if count > 1 else earlier
    if timeline is None or not (is_open and may_test_split) or twin is None:
        return Round(plan, tests_split=False)
    late = late_rows(timeline.test, knowledge.public_rows / len(timeline.test))
    if not late.any():
        return Round(plan, tests_split=False)
    files = [*plan.files[:-1], split_probe(posterior, twin, late)]
    return Round(replace(plan, files=files), tests_split=True)
