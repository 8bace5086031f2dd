"""The mean target and the number of the rows that share a category's value, or a pair of values."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from app.methods.arrays import Floats, Integers, Mask, Singles
from app.methods.validation.rows import Rows

_SMOOTHING_ROWS = 5
_INNER_FOLDS = 5
_MOST_CLASSES = 6


@dataclass(frozen=True)
class Outcomes:
    """What the means are taken of, for all the categories of some training rows."""

    values: Floats
    """Standardised: the target, or each of the commonest classes, by rows."""
    folds: Integers
    """A row is encoded from the other folds' rows, so that it never sees its own target."""
    weights: Floats

    @classmethod
    def of(cls, rows: Rows, seed: int) -> Self:
        ideal = rows.task.ideal(rows.targets).T
        commonest = np.argsort(-ideal.sum(axis=1), kind="stable")[:_MOST_CLASSES]
        ideal = ideal[commonest] if rows.task.classes > 2 else ideal[-1:]
        weights = np.ones(len(rows)) if rows.relative_weights is None else rows.relative_weights
        ideal = ideal - np.average(ideal, axis=1, weights=weights, keepdims=True)
        groups = np.arange(len(rows))
        if rows.groups is not None:
            groups = np.unique(rows.groups, return_inverse=True)[1]
        folds = np.random.default_rng(seed).permutation(groups.max() + 1) % _INNER_FOLDS
        return cls(ideal / (ideal.std(axis=1, keepdims=True) + 1e-300), folds[groups], weights)


@dataclass(frozen=True)
class TargetMeans:
    """Keys are columns by rows. A family has several columns, over which a row's are averaged."""

    keys: Integers
    table: Singles
    """By keys and one unknown key: the means, drawn towards zero, and any count's logarithm."""
    gap: int | None
    """A family's key for a gap, which only says that a row has fewer members."""

    @classmethod
    def learn(
        cls, keys: Integers, outcomes: Outcomes, gap: int | None = None, *, counted: bool = False
    ) -> tuple[Self, Singles]:
        """Also give the training rows' own columns."""
        distinct, places = np.unique(keys, return_inverse=True)
        size = len(distinct) + 1
        cells = places + size * outcomes.folds
        weights = np.tile(
            np.vstack([outcomes.values * outcomes.weights, outcomes.weights]), len(keys)
        )
        totals = [np.bincount(cells.ravel(), each, _INNER_FOLDS * size) for each in weights]
        sums: Floats = np.array(totals, np.float64).reshape(len(weights), _INNER_FOLDS, size)
        whole = sums.sum(axis=1, keepdims=True)
        width = len(outcomes.values) + counted
        means = cls(distinct, _smoothed(whole)[:width, 0], gap)
        others = _smoothed(whole - sums)
        others[-1] = np.log(np.maximum(whole[-1], 1))  # It is the count without the row itself.
        return means, means._pooled(others[:width].reshape(width, -1)[:, cells], keys)

    def encode(self, keys: Integers) -> Singles:
        """Give columns by rows."""
        places = np.searchsorted(self.keys, keys)
        is_known: Mask = self.keys.take(places, mode="clip") == keys
        return self._pooled(self.table[:, np.where(is_known, places, -1)], keys)

    def _pooled(self, values: Singles, keys: Integers) -> Singles:
        if self.gap is None:
            return values[:, 0]
        counted = keys != self.gap
        pooled = (values * counted).sum(axis=1) / np.maximum(counted.sum(axis=0), 1)
        return np.asarray(pooled, np.float32)


def _smoothed(sums: Floats) -> Singles:
    counts = sums[-1:]
    return np.vstack([sums[:-1] / (counts + _SMOOTHING_ROWS), np.log1p(counts)], dtype=np.float32)
