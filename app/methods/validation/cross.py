"""Cross-validation. A learner sees only the training part of a fold, so nothing can leak."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np
import polars as pl

from app.methods.arrays import Floats, Mask, Progress
from app.methods.effort import in_parallel, steps, unreported
from app.methods.probing.class_shares import adjust
from app.methods.validation.folds import Folds
from app.methods.validation.rows import Rows

_ROWS_AT_ONCE = 50_000


class Predictor(Protocol):
    def predict(self, features: pl.DataFrame) -> Floats: ...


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


Learner = Callable[[Rows, Progress], Fit]


@dataclass(frozen=True)
class Validated:
    held_out: Floats
    """Repeats by rows by classes. A row that no fold held out has NaN."""
    finish: Callable[[Progress], Fit]
    """Makes the model that predicts the test rows."""

    @property
    def out_of_fold(self) -> Floats:
        mean: Floats = self.held_out.mean(axis=0)
        return mean


@dataclass(frozen=True)
class CrossScore:
    score: float
    """Of the out-of-fold predictions, which are the mean of the repeats'."""
    fold_scores: list[float]

    @property
    def deviation(self) -> float | None:
        return float(np.std(self.fold_scores, ddof=1)) if len(self.fold_scores) > 1 else None


def is_predicted(predictions: Floats) -> Mask:
    return ~np.isnan(predictions[:, 0])


def cross_validate(
    learn: Learner, rows: Rows, folds: Folds, progress: Progress, *, side_by_side: bool
) -> tuple[Floats, list[dict[str, float]]]:
    """The held-out predictions, and each fold's importances."""
    held_out = np.full((folds.repeats, len(rows), rows.goal.width), np.nan)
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


def cross_score(held_out: Floats, rows: Rows, folds: Folds) -> CrossScore:
    goal, targets, fold_scores = rows.goal, rows.targets, []
    for repeat, predictions in enumerate(held_out):
        known = is_predicted(predictions)
        for split in folds.splits(repeat):
            if known[at := split.held_out].all() and goal.can_score(targets[at]):
                fold_scores.append(goal.score(targets[at], predictions[at]))
    known = is_predicted(out_of_fold := held_out.mean(axis=0))
    return CrossScore(goal.score(targets[known], out_of_fold[known]), fold_scores)
