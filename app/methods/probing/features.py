"""Numeric features, centred and scaled by the test rows."""

from dataclasses import dataclass

import numpy as np

from app.methods.arrays import Floats, Mask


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


@dataclass(frozen=True)
class Features:
    """Rows by features, with no gaps left."""

    train: Floats
    test: Floats
    mean: Floats
    deviation: Floats
    """Zero for a column that is constant in the test rows."""

    @classmethod
    def prepare(cls, train: Floats, test: Floats) -> "Features":
        """Fill both matrices' gaps with the test means, in place to spare a copy."""
        mean, deviation = np.zeros((2, test.shape[1]))
        for index, (train_column, test_column) in enumerate(zip(train.T, test.T, strict=True)):
            mean[index] = fill_value(test_column)
            for column in (train_column, test_column):
                column[~np.isfinite(column)] = mean[index]
            deviation[index] = test_column.std() if np.ptp(test_column) else 0
        return cls(train, test, mean, deviation)

    @property
    def varying(self) -> Mask:
        return self.deviation > 0

    def combine(self, coefficients: Floats, *, standardize: bool = True) -> Floats:
        """The test rows' weighted sums."""
        total = np.zeros(len(self.test))
        # Column by column, so that the last digits do not depend on the number of threads.
        for index in np.flatnonzero(coefficients * self.varying):
            column = self.test[:, index]
            if standardize:
                column = (column - self.mean[index]) / self.deviation[index]
            total += coefficients[index] * column
        return total
