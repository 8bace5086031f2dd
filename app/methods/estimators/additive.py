"""An additive model: a ridge or logistic regression on piecewise linear curves of the features."""

import warnings
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from app.methods.arrays import Floats, Integers, Mask, Singles
from app.methods.validation.rows import Rows

_KNOTS = 6
_MOST_CURVES, _MOST_COLUMNS = 30, 400
_CURVE_SCALE = 0.7
_INDICATOR_DEVIATION = 0.35
_FOLLOWS_TIME = 0.9
_PENALTIES: Floats = np.logspace(-1, 4.5, 12)
_ROWS_FOR_THE_PENALTY = 5000
_SKEWED = 1


def by_strength(matrix: Singles, rows: Rows) -> Integers:
    """Order the columns by their correlation with the target, or with any of its classes."""
    ideal = rows.task.ideal(rows.targets)
    products = ((ideal - ideal.mean(axis=0)) / np.ptp(ideal)).T.astype(np.float32) @ matrix
    return np.argsort(-np.abs(products).max(axis=0) / (matrix.std(axis=0) + 1e-30), kind="stable")


def follows_time(matrix: Singles, rows: Rows) -> Mask:
    if rows.times is None or not np.ptp(rows.times):
        return np.zeros(matrix.shape[1], dtype=bool)
    times = (rows.times - rows.times.mean()) / rows.times.std()
    return np.asarray(np.abs(times @ matrix) > _FOLLOWS_TIME * len(times) * matrix.std(axis=0))


def has_two_values(matrix: Singles) -> Mask:
    return np.asarray(((matrix == matrix.min(axis=0)) | (matrix == matrix.max(axis=0))).all(axis=0))


@dataclass(frozen=True)
class _Curves:
    """Columns are held to their training range, but for those that follow time."""

    kept: Integers
    low: Singles
    high: Singles
    centre: Singles
    scale: Singles
    knots: dict[int, Singles]

    @classmethod
    def learn(cls, matrix: Singles, rows: Rows, *, curved: bool) -> Self:
        matrix = matrix[:, kept := by_strength(matrix, rows)[:_MOST_COLUMNS]]
        deviation = matrix.std(axis=0) + np.float32(1e-30)
        low, high = np.quantile(matrix, [0.002, 0.998], axis=0, method="nearest")
        is_indicator = has_two_values(matrix)
        is_free = follows_time(matrix, rows) | is_indicator
        knots = {}
        for at in np.flatnonzero(~is_free)[: _MOST_CURVES * curved].tolist():
            inner = np.quantile(
                matrix[:, at], np.linspace(0, 1, _KNOTS + 2)[1:-1], method="nearest"
            )
            knots[at] = np.unique(np.r_[low[at], inner, high[at]])
        low[is_free], high[is_free] = -np.inf, np.inf
        # A rare value has little evidence, so its indicator is not scaled up as far as the others.
        scale = np.where(is_indicator, _INDICATOR_DEVIATION * np.ptp(matrix, axis=0), deviation)
        return cls(kept, low, high, matrix.mean(axis=0), np.maximum(scale, deviation), knots)

    def expand(self, matrix: Singles) -> Singles:
        held = matrix[:, self.kept].clip(self.low, self.high)
        ramps = (
            _CURVE_SCALE * (((held[:, at, None] - knots[:-1]) / np.diff(knots)).clip(0, 1) - 0.5)
            for at, knots in self.knots.items()
        )
        return np.hstack([(held - self.centre) / self.scale, *ramps], dtype=np.float32)


@dataclass(frozen=True)
class Additive:
    curves: _Curves
    model: Any
    usual: Floats
    ceiling: float | None
    """The largest logarithm that it may predict, if it learnt the target's logarithm."""

    def predict(self, matrix: Singles) -> Floats:
        expanded = self.curves.expand(matrix)
        if len(self.usual) == 1:
            values: Floats = self.model.predict(expanded).astype(np.float64)[:, None]
            return values if self.ceiling is None else np.exp(np.minimum(values, self.ceiling))
        shares = np.tile(self.usual, (len(matrix), 1))
        seen = self.model.classes_.astype(np.intp)
        shares[:, seen] = self.model.predict_proba(expanded) * self.usual[seen].sum()
        return shares


def fit_additive(matrix: Singles, rows: Rows, *, curved: bool = True) -> Additive:
    """Leave-one-out error chooses the penalty. Effects on a skewed positive target multiply."""
    from scipy.stats import skew
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.linear_model import LogisticRegression, RidgeCV

    curves, task, targets = _Curves.learn(matrix, rows, curved=curved), rows.task, rows.targets
    expanded, usual = curves.expand(matrix), task.baseline(targets)
    ridge = RidgeCV(_PENALTIES)
    if task.is_regression:
        if not (targets.min() > 0 and skew(targets / targets.max()) > _SKEWED):
            return Additive(curves, ridge.fit(expanded.astype(np.float64), targets), usual, None)
        ridge.fit(expanded.astype(np.float64), logarithms := np.log(targets))
        return Additive(curves, ridge, usual, logarithms.max() + 0.5)
    # A label's variance turns the ridge's penalty into that of a logistic fit.
    variance = float(usual @ (1 - usual)) / task.classes
    some = slice(None, None, len(targets) // _ROWS_FOR_THE_PENALTY + 1)
    ridge.fit(expanded[some].astype(np.float64), task.ideal(targets[some]))
    penalty = ridge.alpha_ * variance / 2
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        model = LogisticRegression(alpha=penalty, max_iter=100, tol=3e-4).fit(expanded, targets)
    return Additive(curves, model, usual, None)
