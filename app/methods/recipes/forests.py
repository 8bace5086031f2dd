"""What the forest recipes share: trials on held-out rows, and the predictor."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from app.methods.arrays import Floats, Integers, Singles
from app.methods.ensembling.stack import LinearStack, fit_stack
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
class ForestTrial:
    score: float | None
    importances: Floats
    """Parts by columns."""
    predictions: Floats


class ForestTuner:
    """Tries small forests within a fold's training rows, none twice, and keeps a table of them.

    Each part is a split and its two matrices.
    """

    def __init__(
        self,
        rows: Rows,
        parts: list[tuple[Split, Singles, Singles]],
        seed: int,
        *,
        calibrated: bool,
    ) -> None:
        self.rows, self._parts, self._seed, self._calibrated = rows, parts, seed, calibrated
        self.targets = np.concatenate([rows.targets[split.held_out] for split, _, _ in parts])
        self.table: list[dict[str, object]] = []
        self._trials: dict[tuple[bytes, ForestParameters], ForestTrial] = {}

    def trial(
        self,
        columns: Integers,
        parameters: ForestParameters,
        *,
        of_each_part: list[Integers] | None = None,
        **labels: object,
    ) -> ForestTrial:
        """Try forests on some columns, or on each part's own in their place."""
        if (key := (columns.tobytes(), parameters)) not in self._trials:
            self._trials[key] = self._run(of_each_part or [columns] * len(self._parts), parameters)
            score = self._trials[key].score
            self.table.append(labels | forest_settings(columns, parameters) | {"score": score})
        return self._trials[key]

    def _run(self, columns: list[Integers], parameters: ForestParameters) -> ForestTrial:
        task, predictions, importances = self.rows.task, [], []
        for (split, train, held_out), used in zip(self._parts, columns, strict=True):
            targets = self.rows.targets[split.train]
            forest = grow_forest(train.T[used].T, targets, task, parameters, self._seed)
            predictions.append(forest.predict(held_out[:, used]))
            importances.append(forest.importances)
        together = np.vstack(predictions)
        score = task.score(self.targets, together) if task.can_score(self.targets) else None
        return ForestTrial(score, np.array(importances), together)

    def error(self, trial: ForestTrial) -> float:
        """The squared one. AUC and log loss would mostly punish a small forest's coarseness."""
        task, outputs = self.rows.task, trial.predictions
        if self._calibrated:  # Oversampling must not be blamed for a bias that goes later.
            outputs = fit_stack(outputs[None], self.targets, task).combine(outputs[None])
        return task.squared_error(self.targets, outputs)

    def best(
        self,
        columns: Integers,
        candidates: list[ForestParameters],
        margin: float = 0,
        **labels: object,
    ) -> int:
        """Give the place of the first candidate whose error is within a margin of the least."""
        if len(candidates) == 1:
            return 0
        trials = (self.trial(columns, each, of_each_part=None, **labels) for each in candidates)
        return first_near_best(np.array(list(map(self.error, trials))), margin)


def first_near_best(errors: Floats, margin: float) -> int:
    return int(np.argmax(errors <= errors.min() * (1 + margin)))


def forest_settings(columns: Integers, parameters: ForestParameters) -> dict[str, object]:
    return {
        "features": len(columns),
        "features_per_split": min(parameters.features_per_split, len(columns)),
        "oversampling": parameters.oversampling,
    }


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
