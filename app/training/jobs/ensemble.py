"""The job that combines submissions. With several targets, each is combined by itself."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from app.core.backend import Scope
from app.db.models import Job
from app.errors import ConflictError, quote_some, significant
from app.jobs.handler import Handler, Work
from app.ledger.files import load_predictions
from app.ledger.new_files import NewFile, keep_files
from app.ledger.out_of_fold import evaluate, predicted_rows
from app.methods.arrays import Floats, Progress, named
from app.methods.ensembling.files import Combined, Members, combine, decide, weighted
from app.methods.ensembling.quiz import quiz_weights
from app.methods.scoring.display import score_interval
from app.methods.scoring.evaluation import Evaluation
from app.methods.scoring.metric import Metric
from app.methods.validation.rows import Rows
from app.tables.predictions import Predictions
from app.training.schemas.ensembles import (
    ENSEMBLE,
    Comparison,
    EnsembleInputs,
    EnsembleRequest,
    EnsembleResult,
)

EnsembleWork = Work[EnsembleRequest, EnsembleInputs]

_CLEAR_ERRORS = 2
_ROUNDING_ERROR = 1e-9
_NOT_COMPARED = Comparison(
    verdict="unknown",
    message="Whether it beats its best member is not known. That needs out-of-fold predictions of"
    " every member, for the same rows.",
)


@dataclass(frozen=True)
class CombinedTarget:
    test: Predictions
    out_of_fold: Predictions | None
    weights: Floats
    correlations: Floats
    alone: list[Predictions]
    """Each member's out-of-fold predictions, with the fitted rule that the ensemble gets too."""


def compute(work: EnsembleWork, progress: Progress) -> tuple[NewFile, EnsembleResult]:
    catalog, inputs, count = work.catalog, work.inputs, len(work.catalog.task_types)
    ids = [file.id for file in inputs.files]
    files = list(load_predictions(catalog, inputs.files, probabilities=True))
    held_out = Predictions.load([catalog.folder.fetch(digest) for digest in inputs.out_of_fold])
    _require_todays_form(work, files)
    if not _takes_labels(work.options, catalog.roles.metric) and any(
        file.has_probabilities and not own.has_probabilities
        for file, own in zip(files, held_out, strict=False)
    ):
        held_out = []  # Their labels say nothing of how well the mean probability would do.
    targets = []
    for at in range(count):
        own_files, own_held_out = (
            [each.split(count)[at] for each in some] for some in (files, held_out)
        )
        targets.append(_combine(work, at, own_files, own_held_out))
        progress((at + 1) / count)

    description = f"{work.options.method.capitalize()} ensemble of {len(ids)} files"
    predictions = Predictions.join([each.test for each in targets])
    recipe = {"quiz": True} if work.options.method == "quiz" else None
    file = NewFile.made_by(work, predictions, "ensemble", description, ids, recipe)
    keys, own_scores, comparison = list(map(str, ids)), None, _NOT_COMPARED
    if held_out:
        out_of_fold = Predictions.join([each.out_of_fold for each in targets if each.out_of_fold])
        file, shared = file.with_out_of_fold(work, out_of_fold), predicted_rows(out_of_fold)
        own_scores = dict.fromkeys(keys)
        if (ours := evaluate(catalog, out_of_fold, shared)).is_defined:
            own_scores = {
                key: evaluate(catalog, each, shared).score()
                for key, each in zip(keys, held_out, strict=True)
            }
            joined = map(Predictions.join, zip(*(each.alone for each in targets), strict=True))
            # A member counts as it is or with a fitted rule, whichever is better.
            rivals = (
                (evaluate(catalog, own, shared), key)
                for own, key in zip([*held_out, *joined], ids * 2, strict=True)
            )
            comparison = _compare(
                ours, *max(rivals, key=lambda each: ours.metric.sign * each[0].score())
            )
    correlations = np.mean([each.correlations for each in targets], axis=0)
    return file, EnsembleResult(
        submission=0,
        weights=named(keys, np.mean([each.weights for each in targets], axis=0)),
        correlations={key: named(keys, row) for key, row in zip(keys, correlations, strict=True)},
        cv_score=file.draft.cv_score,
        cv_rows=file.draft.cv_rows,
        member_cv_scores=own_scores,
        comparison=comparison,
    )


def _compare(ensemble: Evaluation, best: Evaluation, member: int) -> Comparison:
    gain, error = ensemble.gain_over(best), ensemble.error_of_gain(best)
    is_clear = abs(gain) > max(_CLEAR_ERRORS * error, _ROUNDING_ERROR * abs(best.score()))
    message = (
        f"On validation it is {significant(abs(gain), 2)} {'worse' if gain < 0 else 'better'} than"
        f" its best member, submission {member}. That is {'more than' if is_clear else 'within'}"
        f" the noise of ±{significant(_CLEAR_ERRORS * error, 2)}."
    )
    return Comparison(
        verdict="within_noise" if not is_clear else "better" if gain > 0 else "worse",
        message=message,
        best_member=member,
        gain=gain,
        standard_error=error,
    )


def _takes_labels(request: EnsembleRequest, metric: Metric) -> bool:
    """Whether the method may fall back on its members' bare labels."""
    return request.method in ("greedy", "stack") or request.is_hard_vote(metric)


def _require_todays_form(work: EnsembleWork, files: list[Predictions]) -> None:
    """Under `custom`, a sample that comes later can show that predictions are labels."""
    for member, file in zip(work.inputs.files, files, strict=True):
        if (file.columns.dtypes[0] == pl.String) != work.catalog.task_type.holds_text:
            raise ConflictError(
                f"Submission {member.id} is not in the form of today's sample. Upload it again."
            )


def _combine(
    work: EnsembleWork, at: int, files: list[Predictions], held_out: list[Predictions]
) -> CombinedTarget:
    request, task_type = work.options, work.catalog.task_types[at].with_classes_of(files)
    hard = request.is_hard_vote(task_type.metric)
    for member, file in enumerate(files):
        # What is learnt from the training rows holds only if they are in the same form.
        pair = [file, *held_out[member : member + 1]]
        if hard or not all(each.has_probabilities for each in pair):
            files[member], *bare = (each.without_probabilities() for each in pair)
            held_out[member : member + 1] = bare
    ids = [file.id for file in work.inputs.files]
    members = Members(task_type.task, ids, np.array(list(map(task_type.outputs, files))))
    if held_out:
        train = work.catalog.table("train")
        rows = Rows(
            pl.DataFrame(),
            task_type.training_targets(train, at),
            task_type.task,
            weights=train.weights(),
        )
        members = replace(
            members, out_of_fold=np.array(list(map(task_type.outputs, held_out))), rows=rows
        )
    if request.method == "quiz":
        combined = weighted(members, _quiz_weights(work, members))
    else:
        weights = np.array(request.weights or [1.0] * len(ids))
        combined = combine(request.method, members, weights, hard=hard, seed=request.seed)
    decisions, held_out_decisions = decide(combined, members, fitted=not hard, seed=request.seed)
    out_of_fold = None
    if combined.out_of_fold is not None and held_out_decisions is not None:
        out_of_fold = task_type.predictions(combined.out_of_fold, held_out_decisions)
    test, alone = task_type.predictions(combined.test, decisions), list(held_out)
    if members.out_of_fold is not None and task_type.task.judges_labels and not hard:
        for member, outputs in enumerate(members.out_of_fold):
            own = Combined(members.test[member], outputs, combined.weights)
            if (labels := decide(own, members, fitted=True, seed=request.seed)[1]) is not None:
                alone[member] = task_type.predictions(outputs, labels)
    return CombinedTarget(test, out_of_fold, combined.weights, members.correlations(), alone)


def _quiz_weights(work: EnsembleWork, members: Members) -> Floats:
    scored = work.inputs.scored
    intervals = [score_interval(each.score, each.decimals, each.rounding) for each in scored]
    centres, widths = np.transpose(intervals)
    weights, contradictions = quiz_weights(
        members.task, members.test[:, :, 0], centres, widths, work.catalog.public_rows or 1
    )
    if contradictions:
        raise ConflictError(
            f"The public scores of {quote_some([members.ids[at] for at in contradictions])}"
            " contradict the others. Check them for a typo."
        )
    return weights


def publish(scope: Scope, job: Job, outcome: tuple[NewFile, EnsembleResult]) -> EnsembleResult:
    (submission,) = keep_files(scope, job, [outcome[0]])
    return outcome[1].model_copy(update={"submission": submission.id})


HANDLER = Handler(ENSEMBLE, compute, publish)
