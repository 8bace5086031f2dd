"""The jobs for probes that follow from the tables alone: constant files and the row sum."""

import numpy as np

from app.db.base import Json
from app.db.models import Job
from app.methods.arrays import Progress
from app.methods.probing.class_shares import constant_probe
from app.methods.probing.features import Features
from app.services import probes, submissions
from app.services.backend import Scope
from app.services.probabilities import class_columns, constant_recipe, from_probabilities
from app.tables.predictions import Predictions
from app.worker.handlers.handler import Handler, NewFile, Work, keep_files


def constant_probes(work: Work, progress: Progress) -> list[NewFile]:
    catalog, files = work.catalog, []
    classes, rows = class_columns(catalog), catalog.table("test").info.rows
    # The first class's share is what the others leave.
    for index in range(1, len(classes)):
        file = from_probabilities(catalog, np.tile(constant_probe(len(classes), index), (rows, 1)))
        recipe = {"kind": "constant"} | (constant_recipe(catalog, file) or {})
        files.append(
            work.new_file(file, "probe", f"Constant probe of class {classes[index]}", (), recipe)
        )
        progress(index / len(classes))
    return files


def row_sum_probe(work: Work, _progress: Progress) -> list[NewFile]:
    test = work.catalog.table("test").matrix(list(work.catalog.feature_columns().train_names))
    total = Features.prepare(test[:0], test).combine(np.ones(test.shape[1]))
    return [work.new_file(Predictions.single(total), "probe", "Row sum", (), {"kind": "row_sum"})]


def publish(scope: Scope, job: Job, files: list[NewFile]) -> Json:
    """Asking again gives the files that the team has already."""
    ids = submissions.first_with_digests(scope, [file.staged.digest for file in files])
    new = keep_files(scope, job, [file for file in files if file.staged.digest not in ids])
    ids |= {submission.digest: submission.id for submission in new}
    return {
        "submissions": [ids[file.staged.digest] for file in files],
        "zip": probes.zip_path(scope, job),
    }


CONSTANT_PROBES = Handler(constant_probes, publish)
ROW_SUM_PROBE = Handler(row_sum_probe, publish)
