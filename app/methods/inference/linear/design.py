"""From a competition's columns to the standardised matrices of the linear model."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np
import polars as pl

from app.methods.arrays import Floats, Integers, Singles
from app.methods.inference.gaussian import inverse_root
from app.methods.probing.features import FarOut, fill_value
from app.methods.scoring.auc import centred_ranks

if TYPE_CHECKING:
    from app.methods.inference.dataset import Dataset

_CELLS_PER_READ = 8_000_000
_LEVELS_PER_COLUMN = 20
_RAREST_SHARE = 0.01
_LONG_TAIL = 6
_UNLIKE_ITS_RANKS = 0.85


@dataclass(frozen=True)
class Design:
    names: list[str]
    train: Floats
    test: Singles
    """Both are standardised by the test rows, and end with a column of ones."""

    @classmethod
    def of(cls, dataset: Dataset) -> Self:
        """Take numbers, ranks of the skewed ones, and indicators of odd cells and common text."""
        names, train, test = [], [], []
        for name, train_column, test_column in _columns(dataset):
            if deviation := test_column.std() if np.ptp(test_column) else 0:
                mean = test_column.mean()
                names.append(name)
                train.append((train_column - mean) / deviation)
                test.append(((test_column - mean) / deviation).astype(np.float32))
        train.append(np.ones(len(dataset.targets)))
        test.append(np.ones(dataset.test_rows, dtype=np.float32))
        return cls(names, np.array(train).T, np.array(test).T)

    def nonlinear_part(self, rows: Singles, among: Integers | slice = slice(None)) -> Singles:
        """What is left of each row after the best linear fit on some test rows' features."""
        test = self.test[among]
        weights = (rows @ test).astype(np.float64) @ self._inverse_gram * len(self.test) / len(test)
        return np.asarray(rows - weights.astype(np.float32) @ test.T)

    @cached_property
    def _inverse_gram(self) -> Floats:
        gram = (self.test.T @ self.test).astype(np.float64)
        root = inverse_root(gram + 1e-4 * len(self.test) * np.eye(len(gram)))
        return np.asarray(root.T @ root)


def _columns(dataset: Dataset) -> Iterator[tuple[str, Floats, Floats]]:
    batch = max(_CELLS_PER_READ // dataset.test_rows, 1)
    for start in range(0, len(dataset.names), batch):
        names = dataset.names[start : start + batch]
        train, test = dataset.numbers(names)
        for name, train_column, test_column in zip(names, train.T, test.T, strict=True):
            yield from _number_columns(name, train_column, test_column)

    for name in dataset.of_kind("text"):
        train_cells, test_cells = (
            read([name]).to_series().alias("level")
            for read in (dataset.train.frame, dataset.test.frame)
        )
        counts = test_cells.value_counts().sort("count", "level", descending=[True, False])
        for level, count in counts.head(_LEVELS_PER_COLUMN).iter_rows():
            if count >= max(_RAREST_SHARE * dataset.test_rows, 2):
                train_column, test_column = (
                    each.eq_missing(level).cast(pl.Float64).to_numpy()
                    for each in (train_cells, test_cells)
                )
                yield (
                    f"{name} is missing" if level is None else f"{name}={level}",
                    train_column,
                    test_column,
                )


def _number_columns(name: str, train: Floats, test: Floats) -> Iterator[tuple[str, Floats, Floats]]:
    """One numeric feature's columns. Its gaps and far-out cells are filled in place."""
    gaps, far = (~np.isfinite(train), ~np.isfinite(test)), FarOut.find(train, test)
    train_unknown, test_unknown = gaps[0] | far.train, gaps[1] | far.test
    if train_unknown.any() or test_unknown.any():
        train[train_unknown] = test[test_unknown] = fill_value(test[~test_unknown])
    yield name, train, test
    if ranks := _ranks_if_skewed(train, test):
        yield f"rank of {name}", *ranks
    for kind, (in_train, in_test) in (("missing", gaps), ("far out", far)):
        if in_test.mean() >= _RAREST_SHARE:
            yield f"{name} is {kind}", in_train.astype(float), in_test.astype(float)


def _ranks_if_skewed(train: Floats, test: Floats) -> tuple[Floats, Floats] | None:
    """A long-tailed feature, such as a count, often acts through its rank more than its value."""
    mean = test.mean()
    if max(test.max() - mean, mean - test.min()) <= _LONG_TAIL * test.std() or not np.ptp(test):
        return None
    ranks = centred_ranks(test)
    if np.corrcoef(ranks, test)[0, 1] > _UNLIKE_ITS_RANKS:
        return None
    order = np.argsort(test)
    return np.interp(train, test[order], ranks[order]), ranks
