"""A random forest of scikit-learn's trees.

Growing them here spares its checks on every tree, and draws an oversampled class by weight, with
no rows copied. For two classes the trees are regression trees: they split as Gini does, faster.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from app.methods.arrays import Floats, Progress, Singles
from app.methods.effort import in_parallel, unreported
from app.methods.task import Task

_MOST_DRAWS = 40_000
_LEAF_CELLS = 10_000
_TREES_PER_TASK = 10


@dataclass(frozen=True)
class ForestParameters:
    trees: int
    features_per_split: int
    oversampling: int = 0
    """How many more copies of each row of the rarest class the bootstrap draws from."""


@dataclass(frozen=True)
class Forest:
    trees: list[Any]
    task: Task
    baseline: Floats
    seeds: list[int]
    chances: Floats
    draws: int

    @property
    def importances(self) -> Floats:
        """Each feature's share of the impurity that the splits removed."""
        shares: Floats = np.mean(
            [tree.tree_.compute_feature_importances() for tree in self.trees], 0
        )
        return shares

    def predict(self, matrix: Singles) -> Floats:
        return self._mean(matrix, out_of_bag=False)

    def out_of_bag(self, matrix: Singles) -> Floats:
        """Predict each training row from the trees that did not draw it."""
        return self._mean(matrix, out_of_bag=True)

    def _mean(self, matrix: Singles, *, out_of_bag: bool) -> Floats:
        matrix, task = np.ascontiguousarray(matrix), self.task

        def some_trees(start: int) -> Floats:
            sums = np.zeros((len(matrix), _outputs(task) + 1))
            for at in range(start, min(start + _TREES_PER_TASK, len(self.trees))):
                tree = self.trees[at]
                votes = _drawn(self.seeds[at], self.draws, self.chances) == 0 if out_of_bag else 1
                leaves = tree.tree_.predict(matrix).reshape(len(matrix), -1)
                columns = tree.classes_.astype(np.intp) if task.classes > 2 else [0]
                sums[:, columns] += (leaves.T * votes).T
                sums[:, -1] += votes
            return sums

        totals = np.sum(in_parallel(some_trees, range(0, len(self.trees), _TREES_PER_TASK)), axis=0)
        # The baseline gets a vote too, so that no class is ever ruled out.
        mean: Floats = (totals[:, :-1] + self.baseline[-_outputs(task) :]) / (totals[:, -1:] + 1)
        return mean if task.classes > 2 else task.widened(mean[:, 0])


def _outputs(task: Task) -> int:
    return task.classes if task.classes > 2 else 1


def _drawn(seed: int, draws: int, chances: Floats) -> Floats:
    return np.random.default_rng(seed).multinomial(draws, chances).astype(np.float64)


def usual_trees(rows: int) -> int:
    """Trees of many rows take longer, and agree more."""
    return int(np.clip(4_000_000 / rows, 100, 500))


def grow_forest(
    matrix: Singles,
    targets: Floats,
    task: Task,
    parameters: ForestParameters,
    seed: int,
    progress: Progress = unreported,
    row_weights: Floats | None = None,
) -> Forest:
    from sklearn import config_context
    from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

    weights = np.ones(len(targets))
    if parameters.oversampling:
        classes, counts = np.unique(targets, return_counts=True)
        weights[targets == classes[counts.argmin()]] += parameters.oversampling
    if row_weights is not None and row_weights.any():
        weights *= row_weights
    draws, chances = min(len(targets), _MOST_DRAWS), weights / weights.sum()
    # Larger leaves keep a tree's size in bounds, and noisy values need them anyway.
    leaf = max(draws * _outputs(task) // _LEAF_CELLS, 1 + 2 * task.is_regression)
    kind = DecisionTreeClassifier if task.classes > 2 else DecisionTreeRegressor
    matrix = np.asfortranarray(matrix)
    seeds = np.random.default_rng(seed).integers(2**32, size=parameters.trees).tolist()

    def grow(tree_seed: int) -> Any:
        tree = kind(
            max_features=min(parameters.features_per_split, matrix.shape[1]),
            min_samples_leaf=min(leaf, 20),
            random_state=tree_seed,
        )
        with config_context(skip_parameter_validation=True):
            return tree.fit(matrix, targets, _drawn(tree_seed, draws, chances), check_input=False)

    trees = in_parallel(grow, seeds, progress)
    return Forest(trees, task, task.baseline(targets), seeds, chances, draws)
