"""Decision rules: from a model's outputs to what a metric takes.

Outputs are a matrix with a row for each row: a probability for each class, or a single value. Of
two classes, the positive one comes last.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from itertools import product
from typing import Any, Protocol

import numpy as np

from app.methods.arrays import Floats

_THRESHOLDS = 101
_SMOOTHING_THRESHOLDS = 4
_POWERS = np.linspace(0, 1.5, 16)
_STRETCHES = np.linspace(0.8, 1.3, 11)
_SHIFTS = np.linspace(-0.25, 0.25, 11)
_CLEAR_GAIN = 0.002


class DecisionRule(Protocol):
    def decide(self, outputs: Floats) -> Floats:
        """Turn outputs into predictions. Each row's depends on that row alone."""

    def report(self) -> dict[str, object]:
        """What was fitted, for a model's report."""


Merit = Callable[[DecisionRule], float]
"""How well a rule does on the rows that it is fitted to. More is better."""


@dataclass(frozen=True)
class Probabilities:
    def decide(self, outputs: Floats) -> Floats:
        return outputs

    def report(self) -> dict[str, object]:
        return {}


@dataclass(frozen=True)
class Values:
    """The value, or the positive class's score, along a straight line and above a floor."""

    floor: float = -math.inf
    slope: float = 1.0
    intercept: float = 0.0

    def decide(self, outputs: Floats) -> Floats:
        values: Floats = np.maximum(self.intercept + self.slope * outputs[:, -1], self.floor)
        return values

    def report(self) -> dict[str, object]:
        is_fitted = (self.slope, self.intercept) != (1, 0)
        return {"slope": self.slope, "intercept": self.intercept} if is_fitted else {}


@dataclass(frozen=True)
class MostLikely:
    """The class with the highest probability, once each is multiplied by its factor."""

    factors: Floats | None = None

    def decide(self, outputs: Floats) -> Floats:
        weighted = outputs if self.factors is None else outputs * self.factors
        return np.asarray(weighted.argmax(axis=1), dtype=np.float64)

    def report(self) -> dict[str, object]:
        return {} if self.factors is None else {"class_factors": self.factors.tolist()}


@dataclass(frozen=True)
class Threshold:
    threshold: float

    def decide(self, outputs: Floats) -> Floats:
        return (outputs[:, -1] > self.threshold).astype(np.float64)

    def report(self) -> dict[str, object]:
        return {"threshold": self.threshold}


@dataclass(frozen=True)
class CutPoints:
    """Ordered classes, by where the expected class falls among the cut-points."""

    points: Floats

    def decide(self, outputs: Floats) -> Floats:
        return np.searchsorted(self.points, expected_class(outputs)).astype(np.float64)

    def report(self) -> dict[str, object]:
        return {"cut_points": self.points.tolist()}


@dataclass(frozen=True)
class TopClasses:
    """The likeliest classes, the best first."""

    count: int

    def decide(self, outputs: Floats) -> Floats:
        return np.argsort(-outputs, axis=1, kind="stable")[:, : self.count].astype(np.float64)

    def report(self) -> dict[str, object]:
        return {}


def expected_class(probabilities: Floats) -> Floats:
    expected: Floats = probabilities @ np.arange(probabilities.shape[1])
    return expected


def fit_class_rule(outputs: Floats, merit: Merit) -> DecisionRule:
    """Fit a threshold for two classes. For more, favour the rare ones by one fitted power."""
    from scipy.ndimage import gaussian_filter1d

    if outputs.shape[1] > 2:
        shares = np.maximum(outputs.mean(axis=0), 1 / len(outputs))
        return max((MostLikely((shares.max() / shares) ** power) for power in _POWERS), key=merit)
    # The candidates crowd where the rows do, and also reach a rare class's few high scores.
    steps, scores = np.linspace(0, 1, _THRESHOLDS), outputs[:, -1]
    candidates = np.sort(np.r_[np.quantile(scores, steps), scores.min() + np.ptp(scores) * steps])
    candidates = np.unique(np.r_[candidates, 0.5])
    merits = np.array([merit(Threshold(each)) for each in candidates])
    # The best single candidate is mostly luck, so its neighbours have a say. That is of no use
    # where there is a real step, as between two classes that do not overlap.
    smooth = _middle_best(gaussian_filter1d(merits, _SMOOTHING_THRESHOLDS, mode="nearest"))
    noise = 1 / np.sqrt(len(outputs))
    chosen = smooth if merits[smooth] >= merits.max() - noise / 2 else _middle_best(merits)
    return Threshold(float(candidates[chosen]))


def _middle_best(merits: Floats) -> int:
    """Of thresholds that do equally well, the middle one leaves new rows the widest margin."""
    best = np.flatnonzero(merits >= merits.max() - 1e-12)
    return int(best[len(best) // 2])


def fit_cut_points(outputs: Floats, targets: Floats, merit: Merit) -> DecisionRule:
    """Fit evenly spaced cut-points. Moving each by itself would mostly fit noise.

    Quadratic kappa is highest when the predictions spread about as widely as the targets do, so
    the search is around that spacing.
    """
    expected = expected_class(outputs)
    if not (np.ptp(expected) and np.ptp(targets)):
        return MostLikely()
    borders = np.arange(outputs.shape[1] - 1) + 0.5 - targets.mean()
    unit = expected.std() / targets.std()
    rules = (
        CutPoints(expected.mean() + (borders - shift) * unit / stretch)
        for stretch, shift in product(_STRETCHES, _SHIFTS)
    )
    return max(rules, key=merit)


def fit_line(outputs: Floats, targets: Floats, merit: Merit, usual: Values) -> DecisionRule:
    """Move values along a line, such as from means to medians, if that clearly helps."""
    from scipy.optimize import minimize

    values = outputs[:, -1]
    centre = float(np.median(values))
    unit = float(np.median(np.abs(targets - values))) or float(targets.std()) or 1.0

    def rule(parameters: Floats) -> Values:
        shift, slope = map(float, parameters)
        return Values(usual.floor, slope, centre * (1 - slope) + unit * shift)

    before = merit(usual)

    def loss(parameters: Floats) -> float:
        return -merit(rule(parameters)) / (abs(before) or 1)

    simplex = np.array([[0, 1], [1, 1], [0, 0.5]])
    options: Any = {"initial_simplex": simplex, "xatol": 1e-3, "fatol": 1e-5}
    found = minimize(
        loss,
        [0.0, 1.0],
        method="Nelder-Mead",
        options=options,
    )
    fitted = rule(found.x)
    return fitted if merit(fitted) > before + _CLEAR_GAIN * abs(before) else usual
