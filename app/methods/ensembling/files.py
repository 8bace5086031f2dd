"""Ensembles of submissions, whoever made them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from scipy.special import expit, ndtri

from app.errors import InvalidInputError
from app.methods.arrays import Floats, Integers, Mask
from app.methods.ensembling.combiner import cross_combine
from app.methods.ensembling.greedy import WeightedMean, fit_greedy
from app.methods.ensembling.stack import LinearStack, fit_stack
from app.methods.ensembling.voting import smoothed_vote, vote_shares
from app.methods.scoring.auc import centred_ranks
from app.methods.task import Task
from app.methods.validation.cross import is_predicted
from app.methods.validation.deciding import cross_decide, fit_rule
from app.methods.validation.rows import Rows

Method = Literal["mean", "rank", "geometric", "vote", "greedy", "stack"]

_FOLDS = 5
_FEWEST_ROWS = 10
_LABEL_SMOOTHING = 0.2


@dataclass(frozen=True)
class Members:
    """Arrays are members by rows by classes. Under AUC, a value `v` is the row `1 - v, v`."""

    task: Task
    ids: list[int]
    test: Floats
    out_of_fold: Floats | None = None
    """For the training rows, with NaN where a member has none."""
    rows: Rows | None = None
    """The training rows, without their features."""

    def mapped(self, change: Callable[[Floats], Floats]) -> Members:
        held_out = None if self.out_of_fold is None else change(self.out_of_fold)
        return replace(self, test=change(self.test), out_of_fold=held_out)

    @property
    def shared_rows(self) -> Mask:
        assert self.out_of_fold is not None
        return is_predicted(self.out_of_fold.sum(axis=0))

    @property
    def are_probabilities(self) -> bool:
        parts = (each for each in (self.test, self.out_of_fold) if each is not None)
        return not self.task.is_regression and not any((each < 0).any() for each in parts)

    def correlations(self) -> Floats:
        """Correlate the test predictions, or under AUC their ranks. A constant file gets zero."""
        test = _ranked(self.test) if self.task.judges_order else self.test
        flat = (test - test.mean(axis=1, keepdims=True)).reshape(len(test), -1)
        flat[~np.ptp(test, axis=1).any(axis=1)] = 0
        flat /= np.maximum(np.linalg.norm(flat, axis=1, keepdims=True), 1e-300)
        found: Floats = np.clip(flat @ flat.T, -1, 1)
        np.fill_diagonal(found, 1)
        return found


@dataclass(frozen=True)
class Combined:
    test: Floats
    out_of_fold: Floats | None
    weights: Floats


def combine(
    method: Method, members: Members, weights: Floats, *, hard: bool, seed: int
) -> Combined:
    weights = weights / weights.sum()
    match method:
        case "rank":
            return weighted(members.mapped(_ranked), weights)
        case "geometric":
            return _geometric(members, weights)
        case "vote" if hard:
            return _hard_vote(members, weights)
        case "greedy" | "stack":
            return _learnt(method, members, seed)
    return weighted(members, weights)


def weighted(members: Members, weights: Floats) -> Combined:
    mean = members.mapped(lambda each: np.tensordot(weights, each, 1))
    return Combined(mean.test, mean.out_of_fold, weights)


def _ranked(members: Floats) -> Floats:
    """Each value's share of the values below it, with ties counting half."""
    ranks = np.full(members.shape[:2], np.nan)
    for values, out in zip(members[:, :, -1], ranks, strict=True):
        known = ~np.isnan(values)
        out[known] = centred_ranks(values[known]) + 0.5
    return np.stack([1 - ranks, ranks], axis=2)


def _geometric(members: Members, weights: Floats) -> Combined:
    task = members.task
    if task.classes <= 2:
        members = members.mapped(lambda each: each[:, :, -1:])
    if (negative := (members.test < 0).any(axis=(1, 2))).any():
        raise InvalidInputError(
            f"Submission {members.ids[negative.argmax()]} has negative values, which have no"
            " geometric mean. Use `mean`, or under AUC `rank`."
        )

    def mean(each: Floats) -> Floats:
        logs = np.tensordot(weights, np.log(np.maximum(each, 1e-300)), 1)
        if task.classes <= 2:
            return task.widened(np.exp(logs[:, 0]))
        shares = np.exp(logs - logs.max(axis=1, keepdims=True))
        return np.asarray(shares / shares.sum(axis=1, keepdims=True))

    combined = members.mapped(mean)
    return Combined(combined.test, combined.out_of_fold, weights)


def _hard_vote(members: Members, weights: Floats) -> Combined:
    task = members.task
    if not members.are_probabilities:
        raise InvalidInputError("A hard vote needs probabilities or labels. Use `mean` or `rank`.")

    def voted(each: Floats) -> Floats:
        if task.judges_labels:
            # Ties go to the first member.
            shares: Floats = (vote_shares(each, weights) + 1e-9 * each[0]) / (1 + 1e-9)
            return shares.clip(max=1)
        return smoothed_vote(each, weights)

    combined = members.mapped(voted)
    return Combined(combined.test, combined.out_of_fold, weights)


def _learnt(method: Method, members: Members, seed: int) -> Combined:
    """Its own out-of-fold predictions come from weights that were fitted to other rows."""
    assert members.rows is not None
    rows, task, fit = members.rows, members.task, fit_greedy if method == "greedy" else fit_stack
    splits = rows.folds(_FOLDS, seed=seed).splits()
    surrogate = task.metric.surrogate(rows.targets, task.classes) if method == "stack" else None
    if surrogate:
        transform, task = surrogate.transform, Task(surrogate.metric, 0)
        members = members.mapped(lambda each: np.array(list(map(transform.of_outputs, each))))
        rows = replace(rows, targets=transform.of_targets(rows.targets))
    elif task.judges_order and not members.are_probabilities:
        members = members.mapped(_ranked)
        if method == "stack":
            members = members.mapped(lambda ranks: expit(ndtri(ranks)))
    elif task.judges_labels and method == "stack":
        # A bare label has no logarithm, so it is taken as less than sure.
        is_bare = (members.test == 0).any(axis=2).all(axis=1)[:, None, None]
        members = members.mapped(lambda each: each + _LABEL_SMOOTHING * is_bare)
    held_out, shared = members.out_of_fold, members.shared_rows
    assert held_out is not None
    if shared.sum() < _FEWEST_ROWS or not np.ptp(rows.targets[shared]):
        raise InvalidInputError(
            f"These submissions' out-of-fold predictions share {shared.sum()} training rows. At"
            f" least {_FEWEST_ROWS} are needed, whose targets vary. Use the same folds for all."
        )

    def fit_to(some: Integers) -> WeightedMean | LinearStack:
        return fit(held_out[:, some], rows.targets[some], task, rows.weights_of(some))

    combiner = fit_to(np.flatnonzero(shared))
    test = combiner.combine(members.test)
    out_of_fold = cross_combine(fit_to, held_out, splits)
    if surrogate:
        test, out_of_fold = map(surrogate.transform.invert, (test, out_of_fold))
    return Combined(test, out_of_fold, combiner.weights)


def decide(
    combined: Combined, members: Members, *, fitted: bool, seed: int
) -> tuple[Floats, Floats | None]:
    """The decisions for the test rows and the training rows.

    Labels get a `fitted` rule if there are out-of-fold outputs. Values stay as they were combined.
    """
    rows, outputs, usual = members.rows, combined.out_of_fold, members.task.metric.usual_rule
    if rows is None or outputs is None:
        return usual.decide(combined.test), None
    if not (fitted and members.task.judges_labels):
        return usual.decide(combined.test), cross_decide(outputs, rows, [])
    splits = rows.folds(_FOLDS, seed=seed).splits()
    return fit_rule(outputs, rows).decide(combined.test), cross_decide(outputs, rows, splits)
