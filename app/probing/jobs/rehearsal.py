"""The jobs that calibrate a simulation, and that rehearse a probing strategy."""

from dataclasses import dataclass

import numpy as np
from pydantic import ValidationError

from app.core.backend import Scope
from app.db.models import Job
from app.errors import InvalidInputError
from app.hosting.scorer import truth_for_rehearsal
from app.jobs.handler import Handler, Work, as_it_is
from app.methods.arrays import Progress
from app.methods.inference.dataset import Dataset
from app.methods.probing.blends.posterior import PosteriorBlend
from app.methods.probing.calibration import calibrate, world_like
from app.methods.probing.hold_out import held_out
from app.methods.probing.rehearsal import BoardRules, Rehearsal, Truth
from app.methods.probing.simulation import World, simulate
from app.probing.jobs.caveats import known_split
from app.probing.jobs.knowledge import dataset_of, knowledge_of
from app.probing.schemas.evidence import Pinned, PublicRows
from app.probing.schemas.inference import (
    REHEARSAL,
    SIMULATION,
    Reference,
    RehearsalRequest,
    RehearsalResult,
    SimulationRequest,
    SimulationResult,
)


def simulation(work: Work[SimulationRequest, Pinned], progress: Progress) -> SimulationResult:
    knowledge = knowledge_of(work.catalog, work.inputs)
    return SimulationResult.model_validate(
        calibrate(knowledge, work.options.seed, progress).report()
    )


def _world_like_this(work: Work[RehearsalRequest, Pinned], seed: int) -> World:
    knowledge = knowledge_of(work.catalog, work.inputs)
    try:
        return World.model_validate(world_like(knowledge, seed))
    except ValidationError as error:
        cause = error.errors()[0]
        raise InvalidInputError(
            f"This competition's shape cannot be simulated ({' '.join(map(str, cause['loc']))}"
            f" {cause['msg']}). Give a `world`."
        ) from error


@dataclass(frozen=True)
class _Opponent:
    dataset: Dataset
    truth: Truth
    world: World | None = None
    public_rows: PublicRows | None = None


def _opponent(work: Work[RehearsalRequest, Pinned]) -> _Opponent:
    request, catalog = work.options, work.catalog
    if work.truth:
        return _Opponent(dataset_of(catalog), work.truth)
    if request.against == "training":
        knowledge = knowledge_of(catalog, work.inputs)
        known = known_split(knowledge) if knowledge.dataset.timeline else None
        split = request.public_rows or known or "random"
        dataset, truth = held_out(
            knowledge.dataset, knowledge.public_rows, request.seed, earliest=split == "earliest"
        )
        return _Opponent(dataset, truth, public_rows=split)
    world = request.world or _world_like_this(work, request.seed)
    drawn = simulate(world, request.seed, regression=catalog.task_type.task.is_regression)
    dataset = Dataset.of(drawn.train, drawn.train_labels, drawn.test)
    return _Opponent(dataset, Truth(drawn.test_labels, drawn.public, ~drawn.public), world)


def rehearsal(work: Work[RehearsalRequest, Pinned], progress: Progress) -> RehearsalResult:
    request, catalog, probes = work.options, work.catalog, work.options.probes or 0
    opponent = _opponent(work)
    dataset, truth = opponent.dataset, opponent.truth
    parts = dataset.targets, truth.targets[truth.public], truth.targets[truth.private]
    if not all(len(targets) and np.ptp(targets, axis=0).all() for targets in parts):
        raise InvalidInputError(
            "A rehearsal needs training, public and private rows whose targets vary."
        )

    ladder = request.ladder
    rules = BoardRules(
        [each.task for each in catalog.task_types],
        request.score_decimals or 0,
        request.score_rounding or "truncate",
        bool(ladder),
        ladder.step if ladder else None,
        catalog.public_order() if work.truth else None,
    )
    blend, curve = request.blend or PosteriorBlend(method="posterior"), []
    game = Rehearsal(dataset, truth, rules)
    scores = game.enter_baseline("boosting") if request.against == "training" else None
    for point in game.play(request.strategy, blend, probes, request.daily_limit or 1, request.seed):
        curve.append(point)
        progress(point.probes / (probes + 1))
    reference = Reference(public=scores[0], private=scores[1]) if scores else None
    return RehearsalResult(
        curve=curve, world=opponent.world, public_rows=opponent.public_rows, reference=reference
    )


def _truth(scope: Scope, job: Job) -> Truth | None:
    return truth_for_rehearsal(scope, job.tables) if job.reads_solution else None


HANDLERS = (
    Handler(SIMULATION, simulation, as_it_is),
    Handler(REHEARSAL, rehearsal, as_it_is, _truth),
)
