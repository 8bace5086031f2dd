"""Weighing a search's trials by their out-of-fold outputs."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from app.methods.arrays import Floats, Integers
from app.methods.ensembling.combiner import cross_combine
from app.methods.ensembling.greedy import WeightedMean, select_greedily
from app.methods.ensembling.stack import LinearStack, fit_stack
from app.methods.ensembling.tether import Tether
from app.methods.search.trials import Trial, rows_ahead
from app.methods.validation.cross import is_predicted
from app.methods.validation.folds import Split
from app.methods.validation.rows import Rows

_MOST_CELLS = 60_000
_LEAST_SHARE = 0.02
_CLEAR_LOSS = 0.02


@dataclass(frozen=True)
class Blend:
    combiner: LinearStack | WeightedMean
    tether: Tether | None

    @property
    def shares(self) -> Floats:
        weights = self.combiner.weights
        return weights / weights.sum() if weights.any() else np.full(len(weights), 1 / len(weights))

    def combine(self, members: Floats) -> Floats:
        """Combine an array of members by rows by classes."""
        return self.combiner.combine(self.tether.hold(members) if self.tether else members)


@dataclass(frozen=True)
class Blender:
    trials: Sequence[Trial]
    rows: Rows
    splits: Sequence[Split]

    @cached_property
    def outputs(self) -> Floats:
        return np.array([each.out_of_fold for each in self.trials])

    @cached_property
    def known(self) -> Integers:
        """The rows that every trial has predicted."""
        return np.flatnonzero(is_predicted(self.outputs.sum(axis=0)))

    @cached_property
    def losses(self) -> Floats:
        return self._losses(self.outputs)

    @cached_property
    def blend(self) -> Blend:
        if self.rows.times is None:
            return self._stacked(self.known)
        if not all(each.ahead for each in self.trials):
            return _mean_of(self._of_each_fold)
        parts = [
            self._selected(np.array([each.ahead[at] for each in self.trials]), ahead)
            for at, ahead in enumerate(rows_ahead(self.rows, each) for each in self.splits)
        ]
        return _mean_of(dict(enumerate(parts)))

    def share_of(self, name: str) -> float:
        """Add up the weight of one learner's trials."""
        places = [at for at, each in enumerate(self.trials) if each.name == name]
        return float(self.blend.shares[places].sum()) if places else 0

    def thinned(self) -> Blender:
        """Leave out the trials that add next to nothing."""
        shares, tether = self.blend.shares, self.blend.tether
        kept = shares >= min(_LEAST_SHARE, shares.max())
        if tether and any(
            each.extrapolates for each, keep in zip(self.trials, kept, strict=True) if keep
        ):
            kept[tether.anchor] = True
        return Blender(
            [self.trials[at] for at in np.flatnonzero(kept).tolist()], self.rows, self.splits
        )

    def cross_blended(self) -> Floats:
        """Blend each fold's rows by weights that were fitted to the other folds'."""
        if self.rows.times is None:
            return cross_combine(self._stacked, self.outputs, self.splits)
        blended: Floats = self.outputs.mean(axis=0)
        for at, split in enumerate(self.splits):
            if others := {fold: each for fold, each in self._of_each_fold.items() if fold != at}:
                blended[split.held_out] = _mean_of(others).combine(self.outputs[:, split.held_out])
        return blended

    def _sampled(self, among: Integers) -> Integers:
        most = _MOST_CELLS // self.rows.task.width + 2000
        return among if len(among) <= most else np.random.default_rng(0).permutation(among)[:most]

    def _losses(self, members: Floats) -> Floats:
        rows = self.rows.take(some := self._sampled(self.known))
        return np.array([_loss(rows, each[some]) for each in members])

    def _stacked(self, among: Integers) -> Blend:
        if len(self.trials) == 1:
            return Blend(WeightedMean(np.ones(1)), None)
        rows, members = self.rows.take(some := self._sampled(among)), self.outputs[:, some]
        members = self._tether.hold(members) if self._tether else members
        return Blend(fit_stack(members, rows.targets, rows.task, rows.weights), self._tether)

    @cached_property
    def _of_each_fold(self) -> dict[int, Floats]:
        parts = (self._sampled(np.intersect1d(each.held_out, self.known)) for each in self.splits)
        return {
            at: self._selected(self.outputs[:, part], part)
            for at, part in enumerate(parts)
            if len(part)
        }

    def _selected(self, members: Floats, among: Integers) -> Floats:
        rows = self.rows.take(among)
        return select_greedily(members, lambda outputs: -_loss(rows, outputs)).weights

    @cached_property
    def _tether(self) -> Tether | None:
        """Tie the linear members to the best of the others, unless validation shows it to hurt."""
        tied, free = np.array([each.extrapolates for each in self.trials]), self.losses
        if not self.rows.task.is_regression or tied.all() or not tied.any():
            return None
        anchor = int(np.where(tied, np.inf, free).argmin())
        tether = Tether.learn(self.outputs[:, self.known], anchor, tied)
        held = self._losses(tether.hold(self.outputs))
        return tether if held[tied].min() <= (1 + _CLEAR_LOSS) * free[tied].min() else None


def _loss(rows: Rows, outputs: Floats) -> float:
    """A loss that is quick to find, and that moves smoothly with the outputs."""
    task, weights = rows.task, rows.relative_weights
    if task.metric.quantile is None:
        return task.squared_error(rows.targets, outputs, weights)
    return -task.merit(rows.targets, outputs, weights)


def _mean_of(weights: dict[int, Floats]) -> Blend:
    """Periods differ in ways that no weight can mend, so each has its own say, the latest most."""
    mean = np.average(list(weights.values()), axis=0, weights=np.add(list(weights), 1))
    return Blend(WeightedMean(mean), None)
