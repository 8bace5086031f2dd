"""The jobs that calibrate a simulation, and that rehearse a probing strategy."""

from dataclasses import asdict

import numpy as np
from pydantic import ValidationError

from app.db.base import Json
from app.db.models import Job
from app.errors import InvalidInputError
from app.methods.arrays import Progress
from app.methods.inference.design import Dataset
from app.methods.probing.blends.posterior import Posterior
from app.methods.probing.calibration import calibrate, world_like
from app.methods.probing.rehearsal import BoardRules, Rehearsal, Truth
from app.methods.probing.simulation import World, simulate
from app.schemas.inference import RehearsalRequest
from app.services.backend import Scope
from app.services.evidence import Pinned
from app.services.scorer import truth_for_rehearsal
from app.worker.handlers.handler import Handler, Work, as_it_is
from app.worker.handlers.knowledge import dataset_of, knowledge_of


def simulation(work: Work, progress: Progress) -> Json:
    knowledge = knowledge_of(work.catalog, Pinned.model_validate(work.inputs))
    return calibrate(knowledge, work.options["seed"], progress).report()


def _world_like_this(work: Work, seed: int) -> World:
    knowledge = knowledge_of(work.catalog, Pinned.model_validate(work.inputs))
    try:
        return World.model_validate(world_like(knowledge, seed))
    except ValidationError as error:
        cause = error.errors()[0]
        raise InvalidInputError(
            f"This competition's shape cannot be simulated ({' '.join(map(str, cause['loc']))}"
            f" {cause['msg']}). Give a `world`."
        ) from error


def rehearsal(work: Work, progress: Progress) -> Json:
    request, metric = RehearsalRequest.model_validate(work.options), work.catalog.task.metric
    if work.truth:
        world, dataset, truth = None, dataset_of(work.catalog), work.truth
    else:
        world = request.world or _world_like_this(work, request.seed)
        drawn = simulate(world, request.seed, regression=metric.predicts == "value")
        dataset = Dataset.of(drawn.train, drawn.train_labels, drawn.test)
        truth = Truth(drawn.test_labels, drawn.public, ~drawn.public)
    parts = dataset.targets, truth.targets[truth.public], truth.targets[truth.private]
    if any(len(np.unique(targets)) < 2 for targets in parts):
        raise InvalidInputError(
            "A rehearsal needs training, public and private rows whose targets vary."
        )

    ladder, options = request.ladder, work.options
    rules = BoardRules(
        metric.name,
        options["score_decimals"],
        options["score_rounding"],
        bool(ladder),
        ladder.step if ladder else None,
    )
    blend, curve = request.blend or Posterior(method="posterior"), []
    game = Rehearsal(dataset, truth, rules)
    for point in game.play(
        request.strategy, blend, request.probes, options["daily_limit"], request.seed
    ):
        curve.append(asdict(point))
        progress(point.probes / (request.probes + 1))
    return {"curve": curve, "world": world.model_dump() if world else None}


def _truth(scope: Scope, job: Job) -> Truth | None:
    return truth_for_rehearsal(scope, job.tables) if job.options["against"] == "solution" else None


SIMULATION = Handler(simulation, as_it_is)
REHEARSAL = Handler(rehearsal, as_it_is, _truth)
