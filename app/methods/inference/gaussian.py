"""The posterior of a linear model whose prior is an independent normal for each coefficient."""

from abc import ABC, abstractmethod

import numpy as np
from scipy.linalg import cholesky, solve_triangular
from scipy.linalg.lapack import dtrtri

from app.methods.arrays import Floats


def inverse_root(matrix: Floats) -> Floats:
    """`R` such that `R' R` is the inverse of a positive definite matrix."""
    if not len(matrix):
        return matrix
    root: Floats = dtrtri(cholesky(matrix, lower=True, check_finite=False), lower=1)[0]
    return root


class Gaussian(ABC):
    mean: Floats
    variances: Floats

    @abstractmethod
    def times(self, matrix: Floats) -> Floats:
        """The covariance times a matrix."""

    def row_variances(self, rows: Floats) -> Floats:
        """The variance of each row's product with the coefficients."""
        variances: Floats = np.einsum("ij,ji->i", rows, self.times(rows.T))
        return variances


class _Tall(Gaussian):
    def __init__(self, gram: Floats, precision: Floats, shift: Floats) -> None:
        root = inverse_root(gram + np.diag(precision))
        self._covariance = root.T @ root
        self.mean, self.variances = self._covariance @ shift, self._covariance.diagonal()

    def times(self, matrix: Floats) -> Floats:
        return np.asarray(self._covariance @ matrix)


class _Wide(Gaussian):
    """Woodbury's identity: the cost grows with the rows squared, not the coefficients."""

    def __init__(self, rows: Floats, precision: Floats, shift: Floats) -> None:
        self._prior = 1 / precision
        scaled = rows * self._prior
        factor = cholesky(np.eye(len(rows)) + scaled @ rows.T, lower=True, check_finite=False)
        self._learnt = solve_triangular(factor, scaled, lower=True, check_finite=False)
        self.mean = self.times(shift[:, None])[:, 0]
        self.variances = self._prior - np.square(self._learnt).sum(axis=0)

    def times(self, matrix: Floats) -> Floats:
        return np.asarray(self._prior[:, None] * matrix - self._learnt.T @ (self._learnt @ matrix))


class Observations:
    """Rows whose products with the coefficients were seen, each with noise of variance 1."""

    def __init__(self, rows: Floats, values: Floats) -> None:
        self.rows, self.values, self.shift = rows, values, rows.T @ values
        self.gram = rows.T @ rows if 2 * len(rows) > rows.shape[1] else None


def posterior(parts: list[Observations], precision: Floats, shift: Floats) -> Gaussian:
    """The prior has the given precisions, and means of `shift / precision`."""
    shift = shift + sum(part.shift for part in parts)
    if 2 * sum(len(part.rows) for part in parts) <= len(precision):
        return _Wide(np.vstack([part.rows for part in parts]), precision, shift)
    grams = (part.rows.T @ part.rows if part.gram is None else part.gram for part in parts)
    return _Tall(np.sum(list(grams), axis=0), precision, shift)
