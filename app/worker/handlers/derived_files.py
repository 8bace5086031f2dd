"""The jobs that make one file from others: adjusting to class shares, and quiz blending."""

import numpy as np

from app.db.base import Json
from app.db.models import Job
from app.methods.arrays import Progress
from app.methods.ensembling.quiz import quiz_weights
from app.methods.probing.class_shares import adjust
from app.methods.scoring.display import score_interval
from app.services.backend import Scope
from app.services.evidence import PinnedScore
from app.services.probabilities import as_probabilities, from_probabilities
from app.services.submission_files import FileRef, load_predictions
from app.tables.predictions import Predictions
from app.worker.handlers.handler import Handler, NewFile, Work, keep_files
from app.worker.handlers.knowledge import files_of

Derived = tuple[NewFile, Json]


def adjustment(work: Work, _progress: Progress) -> Derived:
    catalog, inputs, file = work.catalog, work.inputs, FileRef.model_validate(work.inputs["file"])
    probabilities = as_probabilities(catalog, next(load_predictions(catalog, [file])))
    source = np.array(inputs["source"]) if inputs["source"] else None
    moved = from_probabilities(catalog, adjust(probabilities, np.array(inputs["shares"]), source))
    description = f"Submission {file.id} moved to other class shares"
    return work.new_file(moved, "adjustment", description, {file.id, *inputs["probes"]}), {}


def quiz(work: Work, _progress: Progress) -> Derived:
    scored = list(map(PinnedScore.model_validate, work.inputs["scored"]))
    files = np.array(list(files_of(work.catalog, [each.file for each in scored]).load()))
    centres, widths = np.transpose(
        [score_interval(each.score, each.decimals, each.rounding) for each in scored]
    )
    weights = quiz_weights(files, centres, widths, work.catalog.public_rows or 1)
    ids = [each.file.id for each in scored]
    file = work.new_file(
        Predictions.single(weights @ files), "ensemble", f"Quiz blend of {len(ids)} files", ids
    )
    return file, {"weights": dict(zip(map(str, ids), weights.tolist(), strict=True))}


def publish(scope: Scope, job: Job, derived: Derived) -> Json:
    (submission,) = keep_files(scope, job, [derived[0]])
    return {"submission": submission.id} | derived[1]


ADJUSTMENT = Handler(adjustment, publish)
QUIZ = Handler(quiz, publish)
