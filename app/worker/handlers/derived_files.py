"""The jobs that make one file from others: adjusting to class shares, and ensembles."""

from dataclasses import replace

import numpy as np

from app.db.base import Json
from app.db.models import Job
from app.methods.arrays import Floats, Progress, named
from app.methods.ensembling.files import Members, combine, weighted
from app.methods.ensembling.quiz import quiz_weights
from app.methods.probing.class_shares import adjust
from app.methods.scoring.display import score_interval
from app.schemas.ensembles import EnsembleRequest
from app.services.backend import Scope
from app.services.coding import Coding
from app.services.evidence import PinnedScore
from app.services.probabilities import as_probabilities, from_probabilities
from app.services.submission_files import FileRef, load_predictions
from app.tables.predictions import Predictions
from app.worker.handlers.handler import Handler, NewFile, Work, keep_files

Derived = tuple[NewFile, Json]


def adjustment(work: Work, _progress: Progress) -> Derived:
    catalog, inputs, file = work.catalog, work.inputs, FileRef.model_validate(work.inputs["file"])
    probabilities = as_probabilities(catalog, next(load_predictions(catalog, [file])))
    source = np.array(inputs["source"]) if inputs["source"] else None
    moved = from_probabilities(catalog, adjust(probabilities, np.array(inputs["shares"]), source))
    description = f"Submission {file.id} moved to other class shares"
    return work.new_file(moved, "adjustment", description, {file.id, *inputs["probes"]}), {}


def ensemble(work: Work, _progress: Progress) -> Derived:
    catalog, request = work.catalog, EnsembleRequest.model_validate(work.options)
    files = list(map(FileRef.model_validate, work.inputs["files"]))
    ids, loaded = [file.id for file in files], list(load_predictions(catalog, files))
    coding = Coding.of(catalog, loaded)
    members = Members(coding.goal, ids, np.array([coding.matrix(each) for each in loaded]))
    del loaded
    if digests := work.inputs["out_of_fold"]:
        held_out = Predictions.load([catalog.folder.fetch(digest) for digest in digests])
        members = replace(
            members,
            out_of_fold=np.array([coding.matrix(each) for each in held_out]),
            targets=coding.targets(catalog.table("train")),
        )
    if request.method == "quiz":
        combined = weighted(members, _quiz_weights(work, members))
    else:
        weights = np.array(request.weights or [1.0] * len(ids))
        combined = combine(request.method, members, weights, soft=request.soft, seed=request.seed)

    description = f"{request.method.capitalize()} ensemble of {len(ids)} files"
    file = work.new_file(coding.predictions(combined.test), "ensemble", description, ids)
    keys, own_scores = list(map(str, ids)), None
    if combined.out_of_fold is not None and members.out_of_fold is not None:
        file = work.with_out_of_fold(file, coding, combined.out_of_fold)
        own_scores = dict(zip(keys, map(members.score, members.out_of_fold), strict=True))
    return file, {
        "weights": named(keys, combined.weights),
        "correlations": {
            key: named(keys, row) for key, row in zip(keys, members.correlations(), strict=True)
        },
        "cv_score": file.draft.cv_score,
        "cv_rows": file.draft.cv_rows,
        "member_cv_scores": own_scores,
    }


def _quiz_weights(work: Work, members: Members) -> Floats:
    scored = map(PinnedScore.model_validate, work.inputs["scored"])
    centres, widths = np.transpose(
        [score_interval(each.score, each.decimals, each.rounding) for each in scored]
    )
    return quiz_weights(members.test[:, :, 0], centres, widths, work.catalog.public_rows or 1)


def publish(scope: Scope, job: Job, derived: Derived) -> Json:
    (submission,) = keep_files(scope, job, [derived[0]])
    return {"submission": submission.id} | derived[1]


ADJUSTMENT = Handler(adjustment, publish)
ENSEMBLE = Handler(ensemble, publish)
