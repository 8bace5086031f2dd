"""Extremely randomised trees. For classes they are regression trees, which split as Gini does."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from app.methods.arrays import Floats, Singles
from app.methods.task import Task
from app.methods.validation.rows import Rows

_MOST_FEATURES_A_SPLIT = 30
_MOST_DRAWS = 30_000
_MOST_LEAVES = 4000
_DOUBT = 0.02
"""No class is ruled out because a few leaves lack it."""


@dataclass(frozen=True)
class ExtraTrees:
    forest: Any
    task: Task
    usual: Floats
    centre: float
    scale: float

    def predict(self, matrix: Singles) -> Floats:
        means = self.centre + self.scale * self.forest.predict(matrix)
        outputs: Floats = self.task.widened(means) if self.task.classes <= 2 else means
        if self.task.is_regression:
            return outputs
        return (1 - _DOUBT) * outputs.clip(0, 1) + _DOUBT * self.usual

    @property
    def importances(self) -> Floats:
        return np.asarray(self.forest.feature_importances_)


def fit_extra_trees(
    matrix: Singles, rows: Rows, trees: int, feature_share: float, rows_a_leaf: int, seed: int
) -> ExtraTrees:
    from sklearn.ensemble import ExtraTreesRegressor

    task, is_sampled = rows.task, len(rows) > _MOST_DRAWS
    ideal = task.ideal(rows.targets)[:, -1 if task.classes <= 2 else slice(None)]
    forest = ExtraTreesRegressor(
        trees,
        max_features=int(np.clip(feature_share * matrix.shape[1], 1, _MOST_FEATURES_A_SPLIT)),
        min_samples_leaf=max(rows_a_leaf, min(len(rows), _MOST_DRAWS) // _MOST_LEAVES),
        bootstrap=is_sampled,
        max_samples=_MOST_DRAWS if is_sampled else None,
        random_state=seed % 2**32,
    )
    centre, scale = float(ideal.mean()), float(ideal.std())
    forest.fit(matrix, (ideal - centre) / scale, rows.relative_weights)
    return ExtraTrees(forest, task, task.baseline(rows.targets), centre, scale)
