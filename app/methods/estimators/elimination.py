"""Recursive feature elimination around the elastic net, in two nested bootstraps, as in caret."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from app.methods.arrays import Floats, Integers, Mask, Progress
from app.methods.effort import in_parallel
from app.methods.estimators.elastic_net import Problems, Reals, fit_elastic_nets
from app.methods.validation.folds import bootstrap
from app.methods.validation.rows import Rows

Ranking = Literal["magnitude", "negative", "positive"]


@dataclass(frozen=True)
class Elimination:
    sizes: list[int]
    measures: dict[str, Floats]
    """Each is outer resamples by sizes, on the rows that the resample left out."""
    order: Integers
    """The features by their mean rank, best first."""


def row_aucs(signals: Reals, positives: Mask, negatives: Mask) -> Floats:
    """The AUC of each row of signals, on its own positives and negatives; NaN if one is empty."""
    order = np.argsort(signals, axis=1)
    signals = np.take_along_axis(signals, order, axis=1)
    positives, negatives = (np.take_along_axis(each, order, 1) for each in (positives, negatives))
    up_to = negatives.cumsum(axis=1, dtype=np.int32)
    rises = np.diff(signals, axis=1, prepend=-np.inf, append=np.inf) > 0
    below = np.maximum.accumulate((up_to - negatives) * rises[:, :-1], axis=1)
    at_ends = np.where(rises[:, 1:], up_to, up_to[:, -1:])
    not_above = np.minimum.accumulate(at_ends[:, ::-1], axis=1)[:, ::-1]
    pairs = 2.0 * positives.sum(axis=1) * up_to[:, -1]
    return _ratio(((below + not_above) * positives).sum(axis=1), pairs)


def _ratio(part: NDArray[np.number], whole: NDArray[np.number]) -> Floats:
    ratio: Floats = np.divide(part, whole, out=np.full(len(part), np.nan), where=whole > 0)
    return ratio


def mean_known(values: Floats) -> Floats:
    """Over the resamples that could be scored."""
    known = ~np.isnan(values)
    mean: Floats = np.where(known, values, 0).sum(axis=0) / np.maximum(known.sum(axis=0), 1)
    return mean


@dataclass(frozen=True)
class Search:
    """A standardised matrix and its rows, whose targets are standardised too if they are values."""

    matrix: Reals
    rows: Rows

    def fit(self, problems: Problems) -> Reals:
        binary = not self.rows.task.is_regression
        return fit_elastic_nets(self.matrix, self.rows.targets, problems, binary=binary)

    def signals(self, coefficients: Reals) -> Reals:
        signals: Reals = coefficients[:, :-1] @ self.matrix.T + coefficients[:, -1:]
        return signals

    def merits(self, signals: Reals, left_out: Mask) -> Floats:
        """AUC, or else the loss that is fitted with its sign turned."""
        task, targets = self.rows.task, self.rows.targets
        if task.judges_order:
            return row_aucs(signals, left_out & (targets == 1), left_out & (targets == 0))
        if task.is_regression:
            losses = np.square(signals - targets)
        else:
            losses = np.logaddexp(0, signals * (1 - 2 * targets).astype(signals.dtype))
        return -_ratio((losses * left_out).sum(axis=1), left_out.sum(axis=1))

    def measures(self, signals: Reals, left_out: Mask) -> dict[str, Floats]:
        found = {"merit": self.merits(signals, left_out)}
        if self.rows.task.is_regression:
            return found
        positives, negatives = (left_out & (self.rows.targets == label) for label in (1, 0))
        return found | {
            "auc": row_aucs(signals, positives, negatives),
            "sensitivity": _ratio((positives & (signals > 0)).sum(axis=1), positives.sum(axis=1)),
            "specificity": _ratio((negatives & (signals <= 0)).sum(axis=1), negatives.sum(axis=1)),
        }

    def resamples(self, weights: Floats, count: int, seed: list[int]) -> Floats:
        random = np.random.default_rng(seed)
        return bootstrap(weights, self.rows.strata, self.rows.groups, count, random)

    def tune(self, resamples: Floats, subsets: Mask, penalties: Floats) -> Floats:
        """Resamples by subsets by penalties: the merit on the rows that each resample left out."""
        problems = Problems.every(resamples, subsets, penalties)
        coefficients = self.fit(problems).reshape(len(resamples), -1, subsets.shape[1] + 1)
        merits = []
        for weights, some in zip(resamples, coefficients, strict=True):
            left_out = self.within(np.flatnonzero(weights == 0))
            signals = left_out.signals(some)
            merits.append(
                left_out.merits(signals, np.ones(signals.shape, dtype=bool))
                if signals.size
                else np.full(len(some), np.nan)
            )
        return np.reshape(merits, (len(resamples), len(subsets), len(penalties)))

    def within(self, rows: Integers) -> Search:
        return Search(self.matrix[rows], self.rows.take(rows))


def eliminate(
    search: Search,
    ranking: Ranking,
    sizes: list[int],
    penalties: Floats,
    *,
    outer: int,
    inner: int,
    seed: int,
    progress: Progress,
) -> Elimination:
    """Each outer resample ranks the features once, then tunes and fits each size's best ones."""
    resamples = search.resamples(np.ones(len(search.rows)), outer, [seed])
    everything = np.ones((1, search.matrix.shape[1]), dtype=bool)

    def one_resample(number: int) -> tuple[Integers, dict[str, Floats]]:
        drawn = resamples[number] > 0
        inside, weights = search.within(np.flatnonzero(drawn)), resamples[number, drawn]
        inner_resamples = inside.resamples(weights, inner, [seed, number + 1])

        def tuned(subsets: Mask) -> Reals:
            index = np.arange(len(subsets))
            best = 0 * index
            if len(penalties) > 1:
                best = mean_known(inside.tune(inner_resamples, subsets, penalties)).argmax(axis=1)
            chosen = np.column_stack([0 * index, index, best])
            return inside.fit(Problems(weights[None], subsets, penalties, chosen))

        full = tuned(everything)[0, :-1]
        keys = {"magnitude": -np.abs(full), "negative": full, "positive": -full}
        ranks = np.argsort(np.argsort(keys[ranking], kind="stable"))
        signals = search.signals(tuned(ranks < np.array(sizes)[:, None]))
        return ranks, search.measures(signals, np.broadcast_to(~drawn, signals.shape))

    ranks, measures = zip(*in_parallel(one_resample, range(outer), progress), strict=True)
    return Elimination(
        sizes,
        {name: np.array([each[name] for each in measures]) for name in measures[0]},
        np.argsort(np.mean(ranks, axis=0), kind="stable"),
    )
