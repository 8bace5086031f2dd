"""A model as one pipeline: a target transform, a learner and a decision rule.

Whatever is fitted to targets is fitted without the rows that it is judged on.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from app.methods.arrays import Floats, Integers, Progress
from app.methods.decisions import DecisionRule
from app.methods.recipes.recipe import Recipe
from app.methods.recipes.searching import Circumstances, Search, Searching
from app.methods.task import Task
from app.methods.validation.cross import Fit, Inverted, is_predicted
from app.methods.validation.deciding import cross_decide, fit_rule, score_decisions, score_outputs
from app.methods.validation.folds import Folds
from app.methods.validation.rows import Rows


@dataclass(frozen=True)
class Pipeline:
    """A fitted model."""

    fit: Fit
    rule: DecisionRule


@dataclass(frozen=True)
class ValidatedPipeline:
    outputs: Floats
    """Out of fold, as the mean of the repeats. A row that no fold held out has NaN."""
    for_the_rule: Floats
    decisions: Floats
    score: float | None
    fold_scores: list[float | None]
    """None for a fold that was not run, or on which the metric is undefined."""
    finish: Callable[[Progress], Pipeline]
    """Makes the model that predicts the test rows."""


def validate_pipeline(
    recipe: Recipe,
    rows: Rows,
    folds: Folds,
    progress: Progress,
    circumstances: Circumstances | None = None,
) -> ValidatedPipeline:
    learnt, surrogate = rows, rows.task.metric.surrogate(rows.targets, rows.task.classes)
    if surrogate:
        targets = surrogate.transform.of_targets(rows.targets)
        learnt = replace(rows, targets=targets, task=Task(surrogate.metric, 0))

    def restored(outputs: Floats) -> Floats:
        return surrogate.transform.invert(outputs) if surrogate else outputs

    def member_score(outputs: Floats, among: Integers | None) -> float | None:
        return score_outputs(rows, restored(outputs), among)

    if isinstance(recipe, Searching):
        search = Search(recipe, learnt, folds, circumstances or Circumstances(), member_score)
        validated = search.run(progress)
    else:
        validated = recipe.validate_on(learnt, folds, progress)
    outputs = restored(validated.out_of_fold)
    for_the_rule = outputs if validated.for_the_rule is None else restored(validated.for_the_rule)
    decisions = cross_decide(outputs, rows, folds.splits())

    def finish(progress: Progress) -> Pipeline:
        fit, rule = validated.finish(progress), fit_rule(for_the_rule, rows)
        details = {"decision_rule": rule.report()}
        if surrogate:
            fit = Inverted.of(fit, surrogate.transform)
        return Pipeline(replace(fit, details=fit.details | details), rule)

    splits = (split for repeat in range(folds.repeats) for split in folds.splits(repeat))
    fold_scores = [score_decisions(decisions, rows, split.held_out) for split in splits]
    score = score_decisions(decisions, rows, np.flatnonzero(is_predicted(outputs)))
    return ValidatedPipeline(outputs, for_the_rule, decisions, score, fold_scores, finish)
