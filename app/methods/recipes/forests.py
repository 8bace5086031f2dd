"""What the forest recipes share: trials on held-out rows, and the predictor."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from app.methods.arrays import Floats, Integers, Singles
from app.methods.ensembling.stack import LinearStack
from app.methods.ensembling.voting import smoothed_vote
from app.methods.estimators.forest import Forest, ForestParameters, grow_forest
from app.methods.features.bins import Bins
from app.methods.features.encoding import Encoder, Encoders
from app.methods.recipes.recipe import require_signal
from app.methods.validation.folds import Split
from app.methods.validation.rows import Rows


@dataclass(frozen=True)
class Binned:
    encoders: Encoders
    bins: Bins

    @classmethod
    def learn(cls, parts: Sequence[Encoder], rows: Rows) -> tuple[Self, Singles]:
        encoders, matrix = Encoders.learn(parts, rows.features)
        require_signal(rows, matrix.shape[1])
        bins = Bins.learn(matrix)
        return cls(encoders, bins), bins.apply(matrix)

    def encode(self, features: pl.DataFrame) -> Singles:
        return self.bins.apply(self.encoders.encode(features))


@dataclass(frozen=True)
class Trial:
    merit: float
    """By squared error. AUC and log loss would mostly punish a small forest for its coarseness."""
    score: float | None
    importances: Floats
    """Parts by columns."""
    predictions: Floats


@dataclass(frozen=True)
class Bench:
    """Tries forests within the training rows. Each part is a split and its two matrices."""

    rows: Rows
    parts: list[tuple[Split, Singles, Singles]]
    seed: int

    @property
    def targets(self) -> Floats:
        return np.concatenate([self.rows.targets[split.held_out] for split, _, _ in self.parts])

    def trial(self, columns: Integers | list[Integers], parameters: ForestParameters) -> Trial:
        """Try forests on some columns, or on each part's own."""
        task, predictions, importances = self.rows.task, [], []
        of_parts = columns if isinstance(columns, list) else [columns] * len(self.parts)
        for (split, train, held_out), used in zip(self.parts, of_parts, strict=True):
            targets = self.rows.targets[split.train]
            forest = grow_forest(train.T[used].T, targets, task, parameters, self.seed)
            predictions.append(forest.predict(held_out[:, used]))
            importances.append(forest.importances)
        together, targets = np.vstack(predictions), self.targets
        return Trial(
            -task.squared_error(targets, together),
            task.score(targets, together) if task.can_score(targets) else None,
            np.array(importances),
            together,
        )


def most_important(columns: Integers, importances: Floats, count: int) -> Integers:
    return np.sort(columns[np.argsort(-importances, kind="stable")[:count]])


@dataclass(frozen=True)
class ForestVote:
    binned: Binned
    columns: Integers
    forests: list[Forest]
    calibration: LinearStack | None
    hard: bool = False

    def predict(self, features: pl.DataFrame) -> Floats:
        matrix = self.binned.encode(features)[:, self.columns]
        votes = np.array([forest.predict(matrix) for forest in self.forests])
        if self.hard:
            return smoothed_vote(votes, np.full(len(votes), 1 / len(votes)))
        mean: Floats = votes.mean(axis=0)
        return self.calibration.combine(mean[None]) if self.calibration else mean
