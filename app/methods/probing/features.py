"""Numeric features, centred and scaled by the test rows."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from app.methods.arrays import Floats, Mask
from app.methods.outliers import Fences


def fill_value(column: Floats) -> float:
    """What stands in for a missing or infinite cell: the mean of the others."""
    known = column[np.isfinite(column)]
    if not len(known):
        return 0.0
    # The mean of equal values can differ from them in the last digit.
    return float(np.clip(known.mean(), known.min(), known.max()))


def filled(column: Floats) -> Floats:
    """A feature's probe: the column itself, with its gaps filled."""
    known = np.isfinite(column)
    return column if known.all() else np.where(known, column, fill_value(column))


class FarOut(NamedTuple):
    """Which of one feature's cells are far out."""

    train: Mask
    test: Mask

    @classmethod
    def find(cls, train: Floats, test: Floats) -> Self:
        fences = Fences.learn(test)
        in_train, in_test = fences.exclude(train), fences.exclude(test)
        if in_train.any():
            # The training rows may honestly lie elsewhere, as earlier years do. So a value must be
            # far from them too. They may be few, and the test rows' range shows what they missed.
            bulk = test[np.isfinite(test) & ~in_test]
            in_train &= Fences.learn(np.r_[train, bulk.min(), bulk.max()]).exclude(train)
        return cls(in_train, in_test)


@dataclass(frozen=True)
class Features:
    """Rows by features, with no gaps left.

    The matrices keep their far-out values, which do an AUC no harm. In a mean, a deviation or a
    sum of standardised features, such a value counts as a gap.
    """

    train: Floats
    test: Floats
    mean: Floats
    deviation: Floats
    """Zero for a column that is constant in the test rows."""
    far_out: Mapping[int, FarOut]
    """For the features that have such values, by position."""

    @classmethod
    def prepare(cls, train: Floats, test: Floats) -> Features:
        """Fill both matrices' gaps with the test means, in place to spare a copy."""
        mean, deviation = np.zeros((2, test.shape[1]))
        far_out = {}
        for index, (train_column, test_column) in enumerate(zip(train.T, test.T, strict=True)):
            far = FarOut.find(train_column, test_column)
            if far.train.any() or far.test.any():
                far_out[index] = far
            mean[index] = fill_value(test_column[~far.test])
            for column in (train_column, test_column):
                column[~np.isfinite(column)] = mean[index]
            inliers = np.where(far.test, mean[index], test_column)
            deviation[index] = inliers.std() if np.ptp(inliers) else 0
        return cls(train, test, mean, deviation, far_out)

    @property
    def varying(self) -> Mask:
        return self.deviation > 0

    def train_inliers(self) -> Floats:
        """The training rows, with the test mean in place of each far-out value."""
        train = self.train.copy(order="K") if self.far_out else self.train
        for index, far in self.far_out.items():
            train[far.train, index] = self.mean[index]
        return train

    def combine(self, coefficients: Floats, *, standardize: bool = True) -> Floats:
        """The test rows' weighted sums."""
        total = np.zeros(len(self.test))
        # Column by column, so that the last digits do not depend on the number of threads.
        for index in np.flatnonzero(coefficients * self.varying).tolist():
            column = self._standardised(index) if standardize else self.test[:, index]
            total += coefficients[index] * column
        return total

    def _standardised(self, index: int) -> Floats:
        centred: Floats = self.test[:, index] - self.mean[index]
        if index in self.far_out:
            centred[self.far_out[index].test] = 0
        return centred / float(self.deviation[index])
