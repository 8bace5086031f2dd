"""One-against-all linear models of a sparse matrix."""

import warnings
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from scipy.sparse import csr_array
from scipy.special import log_expit, softmax

from app.methods.arrays import Floats, Mask, Singles
from app.methods.effort import in_parallel
from app.methods.task import Task

Loss = Literal["logistic", "hinge"]

_NEVER = -12.0
_MANY_ROWS, _MOST_STEPS = 15_000, 30
_LOGISTIC_TOLERANCE = 5e-5
_MARGIN_ODDS = 3.0
"""Log odds to a unit of margin. It is a first guess, which the stacker corrects."""


@dataclass(frozen=True)
class SparseLinear:
    task: Task
    loss: Loss
    weights: Singles
    """Features by classes."""
    bias: Floats

    def predict(self, matrix: csr_array) -> Floats:
        signal: Floats = matrix @ self.weights + self.bias
        if self.task.is_regression:
            return signal
        return softmax(
            log_expit(signal) if self.loss == "logistic" else _MARGIN_ODDS * signal, axis=1
        )


def fit_sparse_linear(
    matrix: csr_array,
    targets: Floats,
    task: Task,
    loss: Loss,
    cost: float,
    *,
    by_odds: bool = False,
) -> SparseLinear:
    """Fit by the primal solvers. The dual ones share one random generator among all threads.

    `by_odds` scales each feature by its naive Bayes log odds (Wang and Manning, 2012).
    """
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.linear_model import LogisticRegression
    from sklearn.svm import LinearSVC, LinearSVR

    warnings.filterwarnings("ignore", category=ConvergenceWarning)
    is_logistic = loss == "logistic" and not task.is_regression
    matrix = matrix.astype(np.float32 if is_logistic else np.float64)
    is_large = len(targets) >= _MANY_ROWS
    # Many rows leave the margins nearly settled after a few steps, and the last digits cost most.
    settings = {"C": cost, "tol": 5e-2 if is_large else 1e-2, "dual": False}
    solver = {"solver": "lbfgs", "max_iter": _MOST_STEPS} if is_large else {"solver": "newton-cg"}

    def one(wanted: Floats) -> Floats:
        model: Any
        if task.is_regression:
            centre, scale = wanted.mean(), wanted.std() or 1
            model = LinearSVR(loss="squared_epsilon_insensitive", **settings)
            model.fit(matrix, (wanted - centre) / scale)
            return np.append(scale * model.coef_, centre + scale * model.intercept_)
        if not np.ptp(wanted):
            certainty = _NEVER / (_MARGIN_ODDS if loss == "hinge" else 1)
            return np.append(np.zeros(matrix.shape[1]), -certainty if wanted[0] else certainty)
        model = (
            LinearSVC(**settings)
            if loss == "hinge"
            else LogisticRegression(alpha=1 / cost, tol=_LOGISTIC_TOLERANCE, **solver)
        )
        if not by_odds:
            model.fit(matrix, wanted)
            return np.append(model.coef_, model.intercept_)
        odds = _log_odds(matrix, wanted == 1)
        model.fit(
            csr_array(
                (
                    matrix.data * odds.astype(matrix.dtype)[matrix.indices],
                    matrix.indices,
                    matrix.indptr,
                ),
                matrix.shape,
            ),
            wanted,
        )
        return np.append(model.coef_ * odds, model.intercept_)

    ideal = task.ideal(targets).T
    if task.classes == 2:
        found = np.outer(one(ideal[1]), [-1, 1])
    else:
        found = np.column_stack(in_parallel(one, list(ideal)))
    return SparseLinear(task, loss, found[:-1].astype(np.float32), found[-1])


def _log_odds(matrix: csr_array, positive: Mask) -> Floats:
    columns, in_positive = matrix.shape[1], np.repeat(positive, np.diff(matrix.indptr))
    every, ours = (
        np.bincount(each, minlength=columns)
        for each in (matrix.indices, matrix.indices[in_positive])
    )
    ours, theirs = ours + 1, every - ours + 1
    odds: Floats = np.log(ours / ours.sum()) - np.log(theirs / theirs.sum())
    return odds
