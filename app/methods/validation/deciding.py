"""Fitting a decision rule to out-of-fold outputs, and judging it on rows that it did not see."""

from collections.abc import Sequence

import numpy as np

from app.methods.arrays import Floats, Integers
from app.methods.decisions import DecisionRule
from app.methods.validation.cross import is_predicted
from app.methods.validation.folds import Split
from app.methods.validation.rows import Rows


def fit_rule(outputs: Floats, rows: Rows, among: Integers | None = None) -> DecisionRule:
    """Fit the metric's decision rule to the rows that have outputs, or to some of those."""
    known = np.flatnonzero(is_predicted(outputs))
    known = known if among is None else np.intersect1d(known, among)
    return rows.task.metric.best_rule(outputs[known], rows.targets[known], rows.weights_of(known))


def cross_decide(outputs: Floats, rows: Rows, splits: Sequence[Split]) -> Floats:
    """Decide each fold's rows by a rule that was fitted to the outputs for its training rows."""
    known, filled = is_predicted(outputs), np.nan_to_num(outputs)
    decisions = rows.task.metric.usual_rule.decide(filled).copy()
    for split in splits:
        rule = fit_rule(outputs, rows, split.train)
        decisions[split.held_out] = rule.decide(filled[split.held_out])
    decisions[~known] = np.nan
    return decisions


def score_decisions(decisions: Floats, rows: Rows, among: Integers) -> float | None:
    """Score some rows. None if any has no decision, or if the metric is undefined on them."""
    metric, targets, weights = rows.task.metric, rows.targets[among], rows.weights_of(among)
    if np.isnan(decisions[among]).any() or not metric.can_score(targets, weights):
        return None
    return metric.score(targets, decisions[among], weights)


def score_outputs(rows: Rows, outputs: Floats, among: Integers | None) -> float | None:
    """Score under the usual rule, on some rows or on all the rows that have outputs."""
    among = np.flatnonzero(is_predicted(outputs)) if among is None else among
    return score_decisions(rows.task.metric.usual_rule.decide(np.nan_to_num(outputs)), rows, among)
