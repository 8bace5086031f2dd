"""The jobs for probes that follow from the tables alone: constant files and the row sum."""

import numpy as np

from app.core.backend import Scope
from app.db.models import Job
from app.jobs.handler import Handler, Work
from app.jobs.kinds import Inputs
from app.ledger import submissions
from app.ledger.new_files import NewFile, keep_files
from app.ledger.vectors import constant_recipe, from_vector
from app.methods.arrays import Progress
from app.methods.probing.class_shares import constant_probe
from app.methods.probing.features import Features
from app.probing import probes
from app.probing.schemas.probes import (
    CONSTANT_PROBES,
    ROW_SUM_PROBES,
    ConstantProbes,
    ProbesResult,
    RowSumProbe,
)


def constant_probes(work: Work[ConstantProbes, Inputs], progress: Progress) -> list[NewFile]:
    catalog, files = work.catalog, []
    classes, rows = catalog.task_type.classes, catalog.table("test").info.rows
    # The first class's share is what the others leave.
    for index in range(1, len(classes)):
        outputs = np.tile(constant_probe(len(classes), index), (rows, 1))
        file = catalog.task_type.predictions(outputs, outputs)
        recipe = {"kind": "constant"} | (constant_recipe(catalog, file) or {})
        files.append(
            NewFile.made_by(
                work, file, "probe", f"Constant probe of class {classes[index]}", (), recipe
            )
        )
        progress(index / len(classes))
    return files


def row_sum_probe(work: Work[RowSumProbe, Inputs], _progress: Progress) -> list[NewFile]:
    test = work.catalog.table("test").matrix(list(work.catalog.feature_columns().train_names))
    total = Features.prepare(test[:0], test).combine(np.ones(test.shape[1]))
    return [
        NewFile.made_by(
            work, from_vector(work.catalog, total), "probe", "Row sum", (), {"kind": "row_sum"}
        )
    ]


def publish(scope: Scope, job: Job, files: list[NewFile]) -> ProbesResult:
    """Asking again gives the files that the team has already."""
    ids = submissions.first_with_digests(scope, [file.draft.digest for file in files])
    new = keep_files(scope, job, [file for file in files if file.draft.digest not in ids])
    ids |= {submission.digest: submission.id for submission in new}
    return ProbesResult(
        submissions=[ids[file.draft.digest] for file in files], zip=probes.zip_path(scope, job)
    )


HANDLERS = (
    Handler(CONSTANT_PROBES, constant_probes, publish),
    Handler(ROW_SUM_PROBES, row_sum_probe, publish),
)
