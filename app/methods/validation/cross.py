"""Cross-validation. A learner sees only the training part of a fold, so nothing can leak."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np
import polars as pl

from app.methods.arrays import Floats, Mask, Progress
from app.methods.effort import in_parallel, steps, unreported
from app.methods.probing.class_shares import adjust
from app.methods.transforms import TargetTransform
from app.methods.validation.folds import Folds
from app.methods.validation.rows import Rows

_ROWS_AT_ONCE = 50_000
_SHOWN_IMPORTANCES = 1000


class Predictor(Protocol):
    def predict(self, features: pl.DataFrame) -> Floats:
        """Give each row's outputs, from that row alone. It must survive being pickled."""


@dataclass(frozen=True)
class Fit:
    predictor: Predictor
    importances: dict[str, float] = field(default_factory=dict)
    details: dict[str, object] = field(default_factory=dict)
    """What the model's report shows."""
    class_shares: Floats | None = None
    """Those that its probabilities are calibrated for, if not the training rows'."""

    def predict(self, features: pl.DataFrame) -> Floats:
        return np.vstack(list(map(self.predictor.predict, features.iter_slices(_ROWS_AT_ONCE))))


@dataclass(frozen=True)
class Adjusted:
    """A predictor moved from the class shares that it learnt to others."""

    predictor: Predictor
    source: Floats
    shares: Floats

    def predict(self, features: pl.DataFrame) -> Floats:
        return adjust(self.predictor.predict(features), self.shares, self.source)


@dataclass(frozen=True)
class Inverted:
    """A predictor that learnt a transformed target, and gives outputs on the target's own scale."""

    predictor: Predictor
    transform: TargetTransform

    @classmethod
    def of(cls, fit: Fit, transform: TargetTransform) -> Fit:
        earlier = fit.details.get("target_transform")
        name = f"{transform.name}, then {earlier}" if earlier else transform.name
        details = fit.details | {"target_transform": name}
        return Fit(cls(fit.predictor, transform), fit.importances, details)

    def predict(self, features: pl.DataFrame) -> Floats:
        return self.transform.invert(self.predictor.predict(features))


Learn = Callable[[Rows, Progress], Fit]


@dataclass(frozen=True)
class Validated:
    held_out: Floats
    """Repeats by rows by classes. A row that no fold held out has NaN."""
    finish: Callable[[Progress], Fit]
    """Makes the model that predicts the test rows."""
    for_the_rule: Floats | None = None
    """Out-of-fold outputs that are more like the final model's than the `held_out` ones are."""

    @property
    def out_of_fold(self) -> Floats:
        mean: Floats = self.held_out.mean(axis=0)
        return mean


def is_predicted(predictions: Floats) -> Mask:
    return ~np.isnan(predictions[:, 0])


def cross_validate(
    learn: Learn, rows: Rows, folds: Folds, progress: Progress, *, side_by_side: bool
) -> tuple[Floats, list[dict[str, float]]]:
    """The held-out predictions, and each fold's importances."""
    held_out = np.full((folds.repeats, len(rows), rows.task.width), np.nan)
    splits = [(repeat, split) for repeat in range(folds.repeats) for split in folds.splits(repeat)]

    def one(at: int, step: Progress = unreported) -> dict[str, float]:
        repeat, split = splits[at]
        fit = learn(rows.take(split.train), step)
        held_out[repeat, split.held_out] = fit.predict(rows.features[split.held_out])
        step(1)
        return fit.importances

    if side_by_side:
        return held_out, in_parallel(one, range(len(splits)), progress)
    return held_out, [one(*each) for each in enumerate(steps(progress, [1] * len(splits)))]


def mean_importances(
    several: Sequence[Mapping[str, float]], weights: Sequence[float] | None = None
) -> dict[str, float]:
    """Average importances as shares of the whole, the largest first."""
    totals: dict[str, float] = {}
    for importances, weight in zip(several, weights or [1] * len(several), strict=True):
        whole = sum(importances.values()) or 1
        for name, importance in importances.items():
            totals[name] = totals.get(name, 0) + weight * importance / whole
    whole, ranked = sum(totals.values()) or 1, sorted(totals, key=lambda name: -totals[name])
    return {name: totals[name] / whole for name in ranked[:_SHOWN_IMPORTANCES]}
