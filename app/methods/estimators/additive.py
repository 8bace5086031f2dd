"""An additive model: a ridge or logistic regression on piecewise linear curves of the features.

With landmarks it also gets each row's nearness to some training rows, and so learns interactions.
"""

import warnings
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import softmax

from app.methods.arrays import Floats, Integers, Mask, Singles
from app.methods.validation.rows import Rows

_KNOTS = 6
_MOST_CURVES, _MOST_COLUMNS = 30, 400
_CURVE_SCALE = 0.7
_INDICATOR_DEVIATION = 0.35
_PENALTIES: Floats = np.logspace(-1, 4.5, 16)
_ROWS_FOR_QUANTILES = 5000
_NEARNESS_SCALE = 10
_OF_INTERACTIONS = 0.3


def _by_strength(matrix: Singles, rows: Rows) -> Integers:
    """Order the columns by their correlation with the target, or with any of its classes."""
    ideal = rows.task.ideal(rows.targets)
    products = ((ideal - ideal.mean(axis=0)) / np.ptp(ideal)).T.astype(np.float32) @ matrix
    varying = np.flatnonzero(np.ptp(matrix, axis=0))
    strengths = np.abs(products).max(axis=0) / (matrix.std(axis=0) + 1e-30)
    return np.asarray(varying[np.argsort(-strengths[varying], kind="stable")])


def _has_two_values(matrix: Singles) -> Mask:
    return np.asarray(((matrix == matrix.min(axis=0)) | (matrix == matrix.max(axis=0))).all(axis=0))


@dataclass(frozen=True)
class _Curves:
    """Columns are held to their training range, but for those that follow time."""

    kept: Integers
    low: Singles
    high: Singles
    centre: Singles
    scale: Singles
    ramps: Integers
    """The place among the kept columns of each ramp, which rises from one knot to the next."""
    knots: Singles

    @classmethod
    def learn(cls, matrix: Singles, rows: Rows, in_time: Integers, *, curved: bool) -> Self:
        matrix = matrix[:, kept := _by_strength(matrix, rows)[:_MOST_COLUMNS]]
        ordered = np.sort(matrix[:: len(matrix) // _ROWS_FOR_QUANTILES + 1], axis=0)
        shares = np.linspace(0, 1, _KNOTS + 2).clip(0.002, 0.998)
        quantiles = ordered[np.round(shares * (len(ordered) - 1)).astype(np.intp)]
        is_indicator = _has_two_values(matrix)
        is_free = np.isin(kept, in_time) | is_indicator
        ramps, knots = list[int](), [np.zeros((2, 0), np.float32)]
        for at in np.flatnonzero(~is_free)[: _MOST_CURVES * curved].tolist():
            own = np.unique(quantiles[:, at])
            ramps += [at] * (len(own) - 1)
            knots.append(np.array([own[:-1], own[1:]]))
        low, high = np.where(is_free, np.float32([[-np.inf], [np.inf]]), quantiles[[0, -1]])
        low[is_indicator], high[is_indicator] = (
            each(matrix, 0)[is_indicator] for each in (np.min, np.max)
        )
        matrix = matrix.clip(low, high)
        # A rare value has little evidence, so its indicator is not scaled up as far as the others.
        least = _INDICATOR_DEVIATION * is_indicator * np.ptp(matrix, axis=0)
        scale = np.maximum(matrix.std(axis=0), least + 1e-20, dtype=np.float32)
        return cls(
            kept, low, high, matrix.mean(axis=0), scale, np.array(ramps, np.intp), np.hstack(knots)
        )

    def expand(self, matrix: Singles) -> Singles:
        held, (start, end) = matrix[:, self.kept].clip(self.low, self.high), self.knots
        ramps = ((held[:, self.ramps] - start) / (end - start)).clip(0, 1)
        return np.hstack([(held - self.centre) / self.scale, _CURVE_SCALE * (ramps - 0.5)])


@dataclass(frozen=True)
class _Nearness:
    """A Gaussian kernel by Nyström's method. A column counts as much as it mattered alone."""

    stretch: Singles
    landmarks: Singles
    root: Singles

    @classmethod
    def learn(cls, standard: Singles, importances: Floats, count: int, bandwidth: float) -> Self:
        stretch = np.sqrt(importances / (importances.sum() + 1e-300))
        stretch = (
            stretch / np.sqrt(2 * bandwidth * (stretch**2 @ standard.var(axis=0)) + 1e-30)
        ).astype(np.float32)
        landmarks = standard[np.random.default_rng(0).permutation(len(standard))[:count]]
        plain = cls(stretch, stretch * landmarks, np.eye(len(landmarks), dtype=np.float32))
        values, vectors = np.linalg.eigh(plain.of(landmarks).astype(np.float64))
        root = _NEARNESS_SCALE * vectors[:, values > 1e-3] / np.sqrt(values[values > 1e-3])
        return cls(stretch, plain.landmarks, root.astype(np.float32))

    def of(self, expanded: Singles) -> Singles:
        points, marks = self.stretch * expanded[:, : len(self.stretch)], self.landmarks
        gaps = (points**2).sum(axis=1)[:, None] - 2 * points @ marks.T + (marks**2).sum(axis=1)
        return np.asarray(np.exp(-gaps.clip(0, 50)) @ self.root)


@dataclass(frozen=True)
class Additive:
    curves: _Curves
    nearness: _Nearness | None
    slopes: Floats
    """Columns by outputs."""
    intercept: Floats
    importances: Floats

    def predict(self, matrix: Singles) -> Floats:
        design = self.curves.expand(matrix)
        design = np.hstack([design, self.nearness.of(design)]) if self.nearness else design
        signal: Floats = design @ self.slopes + self.intercept
        return signal if signal.shape[1] == 1 else softmax(signal, axis=1)


def fit_additive(
    matrix: Singles,
    rows: Rows,
    in_time: Integers,
    landmarks: int,
    bandwidth: float,
    *,
    curved: bool,
) -> Additive:
    """The columns that are `in_time` get a straight line, which goes on beyond their range."""
    curves, nearness = _Curves.learn(matrix, rows, in_time, curved=curved), None
    design, count = curves.expand(matrix), len(curves.kept)
    slopes, intercept, penalty = _ridge(design, rows)
    effects = design[:, :count, None][::8] * slopes[:count]
    np.add.at(effects, (slice(None), curves.ramps), design[::8, count:, None] * slopes[count:])
    importances = np.zeros(matrix.shape[1])
    importances[curves.kept] = np.sqrt(effects.var(axis=0).sum(axis=1))
    if landmarks:
        # A column may matter only with others. In time, no training row is near a later one.
        counted = importances[curves.kept] + _OF_INTERACTIONS * importances[curves.kept].mean()
        counted *= ~np.isin(curves.kept, in_time)
        nearness = _Nearness.learn(design[:, :count], counted, landmarks, bandwidth)
        design = np.hstack([design, nearness.of(design)])
        slopes, intercept, penalty = _ridge(design, rows)
    if not rows.task.is_regression:
        slopes, intercept = _logistic(design, rows, penalty)
    return Additive(curves, nearness, slopes, intercept, importances)


def _ridge(design: Singles, rows: Rows) -> tuple[Floats, Floats, float]:
    """Give the slopes, the intercept and the penalty that generalised cross-validation chooses."""
    ideal, weights = rows.task.ideal(rows.targets), rows.relative_weights
    centre, usual = (np.average(each, axis=0, weights=weights) for each in (design, ideal))
    roots = 1 if weights is None else np.sqrt(weights)[:, None]
    centred, wanted = (roots * (design - centre)).astype(np.float64), roots * (ideal - usual)
    values, vectors = np.linalg.eigh(centred.T @ centred)
    along, inverses = vectors.T @ (centred.T @ wanted), 1 / (values + _PENALTIES[:, None])
    explained = (inverses * (2 - values * inverses)) @ np.square(along).sum(axis=1)
    freedom = np.maximum(len(design) - 1 - 1.2 * inverses @ values, 1e-9)
    best = int(np.argmin((np.square(wanted).sum() - explained) / freedom**2))
    slopes = vectors @ (inverses[best, :, None] * along)
    return slopes, usual - centre @ slopes, float(_PENALTIES[best])


def _logistic(design: Singles, rows: Rows, ridge_penalty: float) -> tuple[Floats, Floats]:
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.linear_model import LogisticRegression

    usual = rows.task.baseline(rows.targets)
    # A label's variance turns the ridge's penalty into that of a logistic fit.
    penalty = ridge_penalty * float(usual @ (1 - usual)) / rows.task.classes / 2
    warnings.filterwarnings("ignore", category=ConvergenceWarning)
    model = LogisticRegression(alpha=penalty, max_iter=60, tol=3e-4)
    model.fit(design, rows.targets, rows.relative_weights)
    # Of two classes, the first has no coefficients. A class with no rows keeps its small share.
    slopes, intercept = np.zeros((design.shape[1], len(usual))), np.log(usual)
    seen = model.classes_.astype(np.intp)
    intercept[seen] = 0
    slopes[:, seen[-len(model.coef_) :]] = model.coef_.T
    intercept[seen[-len(model.coef_) :]] = model.intercept_
    return slopes, intercept
