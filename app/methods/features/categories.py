"""Encoders of categories. A value that training did not see counts as a rare one."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl
from scipy.special import entr

from app.methods.arrays import Floats, Integers, Singles
from app.methods.features.survey import RARE
from app.methods.validation.rows import Rows

GROUP_SIZE = 31
"""R's randomForest took 32 values to a category: these, and one for all the others."""

_SMOOTHING_ROWS = 10


@dataclass(frozen=True)
class Levels:
    """The frequent values of one column, or of a family of columns. The commonest come first."""

    name: str
    columns: list[str]
    values: pl.Series
    counts: Integers

    @classmethod
    def learn(
        cls, features: pl.DataFrame, name: str, columns: list[str], fewest: int = RARE
    ) -> Self:
        counted = _cells(features, columns).drop_nulls().value_counts()
        fewest = min(fewest, max(features.height // 50, 2))
        frequent = counted.filter(pl.col("count") >= fewest)
        values, counts = frequent.sort("count", "value", descending=[True, False])
        return cls(name, columns, values, counts.to_numpy().astype(np.int64))

    def head(self, count: int) -> Self:
        return replace(self, values=self.values[:count], counts=self.counts[:count])

    def __len__(self) -> int:
        return len(self.values)

    @property
    def labels(self) -> list[str]:
        values = (f"{each:.15g}" if isinstance(each, float) else each for each in self.values)
        return [
            *(f"{self.name}={value}" for value in values),
            *(f"{self.name} is {kind}" for kind in ("rare", "missing")),
        ]

    def codes(self, features: pl.DataFrame) -> Integers:
        """Columns by rows: each cell's index in `labels`."""
        cells = _cells(features, self.columns)
        codes = np.full(len(cells), len(self))
        if len(self):
            known = cells.replace_strict(self.values, np.arange(len(self)), default=len(self))
            codes = known.cast(pl.Int64).to_numpy()
        return np.where(cells.is_null(), len(self) + 1, codes).reshape(len(self.columns), -1)


def _cells(features: pl.DataFrame, columns: list[str]) -> pl.Series:
    return pl.concat([features.get_column(name).alias("value") for name in columns])


@dataclass(frozen=True)
class Counts:
    """How often a row has each value. For a single column, that is its one-hot form."""

    levels: Levels

    @property
    def names(self) -> list[str]:
        return self.levels.labels

    def encode(self, features: pl.DataFrame) -> Singles:
        counts = np.zeros((features.height, len(self.levels) + 2), np.float32, "F")
        for codes in self.levels.codes(features):
            counts[np.arange(features.height), codes] += 1
        return counts


@dataclass(frozen=True)
class Lookup:
    """A few numbers for each value of a category."""

    levels: Levels
    names: list[str]
    table: Singles

    def encode(self, features: pl.DataFrame) -> Singles:
        rows: Singles = self.table[self.levels.codes(features)[0]]
        return rows


def value_groups(rows: Rows, levels: Levels, most_groups: int) -> Lookup:
    """A category as sub-features of 31 values each, the most informative values first.

    Within a sub-feature the values are numbered in order of their mean target. For two classes
    or a value, a tree's best cut in that order is the best of all subsets (Breiman, 1984).
    """
    codes, ideal = levels.codes(rows.features)[0], rows.task.ideal(rows.targets)
    counts = np.bincount(codes, minlength=len(levels) + 2).astype(np.float64)
    sums = np.array([np.bincount(codes, column, len(counts)) for column in ideal.T], np.float64).T
    gains = (
        _variance_gains(counts, sums)
        if rows.task.is_regression
        else information_gains(sums, sums.sum(axis=0))
    )
    gains[len(levels)] = -np.inf  # The merged rare values are the others of every group.
    ranked = np.argsort(-gains, kind="stable")[:-1][: most_groups * GROUP_SIZE]

    mean = ideal.mean(axis=0)
    excess = sums - np.outer(counts, mean)
    # With more classes, the order is along the direction in which the values differ most.
    direction = np.linalg.svd(excess / np.sqrt(counts + 1)[:, None], full_matrices=False)[2][0]
    lean = excess @ direction
    table = []
    for start in range(0, len(ranked), GROUP_SIZE):
        group = ranked[start : start + GROUP_SIZE]
        others = -lean[group].sum() / (len(rows) - counts[group].sum() + _SMOOTHING_ROWS)
        means = np.r_[lean[group] / (counts[group] + _SMOOTHING_ROWS), others]
        places = np.argsort(np.argsort(means, kind="stable"))
        table.append(np.full(len(counts), places[-1], np.float32))
        table[-1][group] = places[:-1]
    names = [f"{levels.name} (group {number + 1})" for number in range(len(table))]
    return Lookup(levels, names, np.column_stack(table))


def information_gains(class_counts: Floats, overall: Floats) -> Floats:
    """Measure the entropy of the classes that knowing each feature removes."""

    def entropy_sum(by_class: Floats) -> Floats:
        total: Floats = entr(by_class).sum(axis=-1) - entr(by_class.sum(axis=-1))
        return total

    remaining = entropy_sum(class_counts) + entropy_sum(overall - class_counts)
    gains: Floats = (entropy_sum(overall) - remaining) / overall.sum()
    return gains


def _variance_gains(counts: Floats, sums: Floats) -> Floats:
    excess = sums[:, 0] - counts * sums.sum() / counts.sum()
    gains: Floats = np.square(excess) / np.maximum(counts * (counts.sum() - counts), 1)
    return gains
