"""From a competition's columns to the standardised matrices of the linear model."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import polars as pl

from app.errors import InvalidInputError
from app.methods.arrays import Floats, Singles
from app.methods.probing.features import FarOut, Features, fill_value
from app.methods.scoring.auc import centred_ranks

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
    """Both end with a column of ones."""


@dataclass(frozen=True)
class Dataset:
    """A competition's features and training targets, loaded when they are needed."""

    targets: Floats
    test_rows: int
    names: Sequence[str]
    numbers: Callable[[Sequence[str]], tuple[Floats, Floats]]
    """Fresh copies of some numeric features: the training rows and the test rows."""
    categories: Callable[[], Iterator[tuple[str, pl.Series, pl.Series]]] = field(
        default=lambda: iter(())
    )

    @classmethod
    def of(cls, train: Floats, targets: Floats, test: Floats) -> Dataset:
        def numbers(names: Sequence[str]) -> tuple[Floats, Floats]:
            columns = list(map(int, names))
            return train.T[columns].T, test.T[columns].T

        return cls(targets, len(test), list(map(str, range(test.shape[1]))), numbers)

    @cached_property
    def features(self) -> Features:
        return Features.prepare(*self.numbers(self.names))

    @cached_property
    def design(self) -> Design:
        """Numbers, ranks of the skewed ones, and indicators of odd cells and of common text."""
        names, train, test = [], [], []
        for name, train_column, test_column in self._columns():
            if deviation := test_column.std() if np.ptp(test_column) else 0:
                mean = test_column.mean()
                names.append(name)
                train.append((train_column - mean) / deviation)
                test.append(((test_column - mean) / deviation).astype(np.float32))
        if not names:
            raise InvalidInputError(
                "No feature varies among the test rows, so there is nothing to fit."
            )
        train.append(np.ones(len(self.targets)))
        test.append(np.ones(self.test_rows, dtype=np.float32))
        return Design(names, np.array(train).T, np.array(test).T)

    def _columns(self) -> Iterator[tuple[str, Floats, Floats]]:
        batch = max(_CELLS_PER_READ // self.test_rows, 1)
        for start in range(0, len(self.names), batch):
            names = self.names[start : start + batch]
            train, test = self.numbers(names)
            for name, train_column, test_column in zip(names, train.T, test.T, strict=True):
                yield from _number_columns(name, train_column, test_column)

        for name, *cells in self.categories():
            train_cells, test_cells = (each.str.normalize("NFC").alias("level") for each in cells)
            counts = test_cells.value_counts().sort("count", "level", descending=[True, False])
            for level, count in counts.head(_LEVELS_PER_COLUMN).iter_rows():
                if count >= max(_RAREST_SHARE * self.test_rows, 2):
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
