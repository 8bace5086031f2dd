"""Members' predictions on a scale where they can be averaged: log odds or standardised values."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.optimize import brentq
from scipy.special import erfcx, expit, log_ndtr, ndtri

from app.methods.arrays import Floats, Singles
from app.methods.inference.beliefs import Belief, LogitBelief, SoftmaxBelief
from app.methods.inference.data import Member
from app.methods.inference.targets import Target, Targets
from app.methods.scoring.auc import centred_ranks

_LEAST_CHANCE, _MOST_FLOOR = 1e-7, 2e-3
_FARTHEST_VALUE = 1e4
_SAMPLED_ROWS = 5000
_DIFFERENCES = np.geomspace(0.05, 2, 12).tolist()
_STRETCHES = np.geomspace(0.5, 8, 17)
_CALIBRATED = 2
"""Scores whose mean odds are within this factor of the usual are taken for probabilities."""


@dataclass(frozen=True)
class Signals:
    test: Singles
    """Members by outputs by rows."""
    validated: dict[int, Singles]
    """Outputs by training rows, with NaN where there is no prediction, for those that have any."""

    @classmethod
    def of(cls, targets: Targets, members: Sequence[Member], scores: Floats) -> Self:
        """`scores` are the members' public ones as they are measured, or NaN."""
        known = {at: each.out_of_fold for at, each in enumerate(members) if each.out_of_fold}
        test = _signals(targets, members, {at: each.test for at, each in enumerate(members)})
        for at in np.flatnonzero(~np.isnan(scores)).tolist():
            if at not in known and all(
                map(_are_bare_ranks, targets.each, members[at].test, strict=True)
            ):
                test[at] = _as_sharp_as_its_auc(test[at], scores[at])
        return cls(np.array(list(test.values())), _signals(targets, members, known))


def class_belief(signal: Floats) -> Belief:
    return LogitBelief(signal) if len(signal) == 1 else SoftmaxBelief(signal)


def _signals(
    targets: Targets, members: Sequence[Member], outputs: dict[int, Sequence[Floats]]
) -> dict[int, Singles]:
    parts: dict[int, list[Floats]] = {at: [] for at in outputs}
    for index, target in enumerate(targets.each):
        own = {at: each[index] for at, each in outputs.items()}
        references = [_plain(target, each) for at, each in own.items() if members[at].baseline]
        reference = np.mean(references, axis=0) if references else None
        for at, each in own.items():
            parts[at].append(_signal(target, each, reference))
    return {at: np.vstack(each, dtype=np.float32) for at, each in parts.items()}


def _signal(target: Target, outputs: Floats, reference: Floats | None) -> Floats:
    """Bare labels and bare ranks borrow what they lack from the baselines."""
    task, known = target.task, ~np.isnan(outputs[:, 0])
    given = outputs[known]
    if _are_bare_ranks(target, given):
        signal = np.full((1, len(outputs)), np.nan)
        ranks = centred_ranks(given[:, 1]) + 0.5
        signal[0, known] = 0.1 * ndtri(ranks)
        if reference is not None:
            ordered = np.sort(reference[~np.isnan(reference)])
            signal[0, known] += ordered[(ranks * len(ordered)).astype(np.intp)]
        return signal
    if task.judges_labels and reference is not None and (given.max(axis=1) == 1).all():
        return _with_labels(reference, outputs)
    return _plain(target, outputs)


def _plain(target: Target, outputs: Floats) -> Floats:
    if target.task.is_regression:
        return target.standardised(outputs).T.clip(-_FARTHEST_VALUE, _FARTHEST_VALUE)
    # A forest's zero means only less than its smallest vote.
    floor = np.clip(outputs[outputs > 0].min(initial=1) / 2, _LEAST_CHANCE, _MOST_FLOOR)
    logs = np.log(np.maximum(outputs, floor)).T
    return logs[1:] - logs[:1] if target.outputs == 1 else logs - logs.mean(axis=0)


def _as_sharp_as_its_auc(signal: Singles, auc: float) -> Singles:
    """Stretch borrowed log odds until they would give the AUC that the file got."""
    some = np.sort(signal[:, :: signal.shape[1] // _SAMPLED_ROWS + 1]).astype(np.float64)

    def shift(odds: Floats, stretch: float) -> float:
        share, far = expit(odds).mean(), (1 + stretch) * np.abs(odds).max() + 1
        return float(brentq(lambda by: expit(stretch * odds + by).mean() - share, -far, far))

    def implied_auc(odds: Floats, stretch: float) -> float:
        chances = expit(stretch * odds + shift(odds, stretch))
        below = np.cumsum(1 - chances) - (1 - chances) / 2
        return float(chances @ below / (chances.sum() * (1 - chances).sum()))

    aucs = [np.mean([implied_auc(odds, each) for odds in some]) for each in _STRETCHES]
    stretch = float(np.interp(auc, aucs, _STRETCHES))
    return stretch * signal + np.array([[shift(odds, stretch)] for odds in some], np.float32)


def _are_bare_ranks(target: Target, outputs: Floats) -> bool:
    return target.task.judges_order and not _are_probabilities(target, outputs[:, 1])


def _are_probabilities(target: Target, scores: Floats) -> bool:
    if scores.min() < 0 or scores.max() > 1 or np.isin(scores, (0, 1)).mean() > 0.9:
        return False
    usual, mean = target.task.baseline(target.train), scores.mean()
    odds = mean * usual[0] / max((1 - mean) * usual[1], 1e-300)
    return bool(1 / _CALIBRATED < odds < _CALIBRATED)


def _with_labels(reference: Floats, labels: Floats) -> Floats:
    """Guess the signal behind bare labels, as the baselines' plus a normal difference.

    How often the two disagree tells the size of that difference.
    """
    chosen, rows = labels.argmax(axis=1), np.arange(len(labels))
    known = ~np.isnan(labels[:, 0] + reference[0])
    if not known.any():
        return np.full(reference.shape, np.nan)
    logs = reference.copy()
    if len(reference) == 1:  # The file's threshold shows in how many rows it calls positive.
        threshold = np.quantile(reference[0, known], 1 - chosen[known].mean())
        logs = np.vstack([np.full(len(labels), threshold), reference])
    rivals = np.where(labels.T == 1, -np.inf, logs).max(axis=0)
    margins = np.where(known, logs[chosen, rows] - rivals, 0)
    some = margins[known][:: int(known.sum()) // _SAMPLED_ROWS + 1]
    size = max(_DIFFERENCES, key=lambda each: float(log_ndtr(some / each).sum()))
    # This is the mean of a normal that is cut off where the label would change.
    logs[chosen, rows] += (
        size * np.sqrt(2 / np.pi) / erfcx(-np.minimum(margins / size, 20) / np.sqrt(2))
    )
    signal = logs[1:] - logs[:1] + threshold if len(reference) == 1 else logs
    return np.where(known, signal, np.nan)
