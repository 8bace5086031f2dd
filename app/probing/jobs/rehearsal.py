"""The jobs that calibrate a simulation, and that rehearse a probing strategy."""

import numpy as np
from pydantic import ValidationError

from app.core.backend import Scope
from app.db.models import Job
from app.errors import InvalidInputError
from app.hosting.scorer import truth_for_rehearsal
from app.jobs.handler import Handler, Work, as_it_is
from app.methods.arrays import Progress
from app.methods.inference.design import Dataset
from app.methods.probing.blends.posterior import PosteriorBlend
from app.methods.probing.calibration import calibrate, world_like
from app.methods.probing.rehearsal import BoardRules, Rehearsal, Truth
from app.methods.probing.simulation import World, simulate
from app.probing.jobs.knowledge import dataset_of, knowledge_of
from app.probing.schemas.evidence import Pinned
from app.probing.schemas.inference import (
    REHEARSAL,
    SIMULATION,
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


def rehearsal(work: Work[RehearsalRequest, Pinned], progress: Progress) -> RehearsalResult:
    request, metric = work.options, work.catalog.roles.metric
    if work.truth:
        world, dataset, truth = None, dataset_of(work.catalog), work.truth
    else:
        world = request.world or _world_like_this(work, request.seed)
        drawn = simulate(world, request.seed, regression=work.catalog.task_type.task.is_regression)
        dataset = Dataset.of(drawn.train, drawn.train_labels, drawn.test)
        truth = Truth(drawn.test_labels, drawn.public, ~drawn.public)
    parts = dataset.targets, truth.targets[truth.public], truth.targets[truth.private]
    if any(len(np.unique(targets)) < 2 for targets in parts):
        raise InvalidInputError(
            "A rehearsal needs training, public and private rows whose targets vary."
        )

    ladder = request.ladder
    rules = BoardRules(
        metric,
        request.score_decimals or 0,
        request.score_rounding or "truncate",
        bool(ladder),
        ladder.step if ladder else None,
    )
    blend, curve = request.blend or PosteriorBlend(method="posterior"), []
    game = Rehearsal(dataset, truth, rules)
    for point in game.play(
        request.strategy, blend, request.probes, request.daily_limit or 1, request.seed
    ):
        curve.append(point)
        progress(point.probes / (request.probes + 1))
    return RehearsalResult(curve=curve, world=world)


def _truth(scope: Scope, job: Job) -> Truth | None:
    return truth_for_rehearsal(scope, job.tables) if job.options["against"] == "solution" else None


HANDLERS = (
    Handler(SIMULATION, simulation, as_it_is),
    Handler(REHEARSAL, rehearsal, as_it_is, _truth),
)
