"""The job that moves a file to other class shares."""

import numpy as np

from app.core.backend import Scope
from app.db.models import Job
from app.jobs.handler import Handler, Work
from app.ledger.files import load_predictions
from app.ledger.new_files import NewFile, keep_files
from app.methods.arrays import Progress
from app.methods.probing.class_shares import adjust
from app.probing.schemas.inference import ADJUSTMENT, Adjustment, AdjustmentInputs, AdjustmentResult


def compute(work: Work[Adjustment, AdjustmentInputs], _progress: Progress) -> NewFile:
    task_type, inputs = work.catalog.task_type, work.inputs
    probabilities = task_type.outputs(next(load_predictions(work.catalog, [inputs.file])))
    source = np.array(inputs.source) if inputs.source else None
    moved = adjust(probabilities, np.array(inputs.shares), source)
    description = f"Submission {inputs.file.id} moved to other class shares"
    parents = {inputs.file.id, *inputs.probes}
    return NewFile.made_by(
        work, task_type.predictions(moved, moved), "adjustment", description, parents
    )


def publish(scope: Scope, job: Job, file: NewFile) -> AdjustmentResult:
    (submission,) = keep_files(scope, job, [file])
    return AdjustmentResult(submission=submission.id)


HANDLER = Handler(ADJUSTMENT, compute, publish)
