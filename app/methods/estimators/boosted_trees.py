"""Gradient boosting by scikit-learn's histogram method."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from app.methods.arrays import Floats, Singles
from app.methods.task import Task
from app.methods.validation.rows import Rows

_PATIENCE = 40
_NEARLY_BEST = 0.02


@dataclass(frozen=True)
class BoostingParameters:
    learning_rate: float
    leaves: int
    rounds: int
    feature_share: float


@dataclass(frozen=True)
class BoostedTrees:
    model: Any
    task: Task
    baseline: Floats
    scale: float
    """Values are fitted in units of their deviation, since the gradients are single precision."""

    def predict(self, matrix: Singles) -> Floats:
        if self.task.is_regression:
            values: Floats = self.baseline + self.scale * self.model.predict(matrix)[:, None]
            return values
        shares = np.zeros((len(matrix), self.task.classes))
        shares[:, self.model.classes_.astype(np.intp)] = self.model.predict_proba(matrix)
        unseen = ~np.isin(np.arange(self.task.classes), self.model.classes_) * self.baseline
        mixed: Floats = shares * (1 - unseen.sum()) + unseen
        return mixed

    @property
    def best_rounds(self) -> int:
        """The last that is about as good as the best. Too few rounds cost more than too many."""
        losses = -self.model.validation_score_
        margin = _NEARLY_BEST * (losses[0] - losses.min())
        return max(int(np.flatnonzero(losses <= losses.min() + margin)[-1]), 1)

    @property
    def best_loss(self) -> float:
        return -float(np.max(self.model.validation_score_))

    @property
    def importances(self) -> Floats:
        """The gain of each feature's splits. scikit-learn has no public way to them."""
        nodes = np.concatenate([tree.nodes for trees in self.model._predictors for tree in trees])
        splits = nodes[nodes["is_leaf"] == 0]
        gains = np.bincount(splits["feature_idx"], splits["gain"], self.model.n_features_in_)
        return gains.astype(np.float64)


def boost_trees(
    matrix: Singles,
    rows: Rows,
    boost: BoostingParameters,
    seed: int,
    validation_set: tuple[Singles, Rows] | None = None,
) -> BoostedTrees:
    """Fit the trees. With a validation set, stop early once its loss no longer falls."""
    from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

    targets, task = rows.targets, rows.task
    settings = {
        "learning_rate": boost.learning_rate,
        "max_iter": boost.rounds,
        "max_leaf_nodes": boost.leaves,
        "max_features": boost.feature_share,
        "min_samples_leaf": int(np.clip(len(targets) // 50, 2, 20)),
        "l2_regularization": 1.0,
        "early_stopping": validation_set is not None,
        "n_iter_no_change": _PATIENCE,
        "random_state": seed % 2**32,
    }
    baseline, centre, scale = task.baseline(targets), 0.0, 1.0
    if task.is_regression:
        quantile = task.metric.quantile
        loss = {None: "squared_error", 0.5: "absolute_error"}.get(quantile, "quantile")
        model = HistGradientBoostingRegressor(loss=loss, quantile=quantile, **settings)
        centre, scale = baseline[0], float(targets.std()) or 1.0
    else:
        model = HistGradientBoostingClassifier(**settings)
    stopping = {}
    if validation_set:
        held_out_matrix, held_out = validation_set
        seen = np.flatnonzero(np.isin(held_out.targets, targets) | task.is_regression)
        stopping = {
            "X_val": held_out_matrix[seen],
            "y_val": (held_out.targets[seen] - centre) / scale,
            "sample_weight_val": _relative(held_out.weights_of(seen)),
        }
    model.fit(matrix, (targets - centre) / scale, _relative(rows.weights), **stopping)
    return BoostedTrees(model, task, baseline, scale)


def _relative(weights: Floats | None) -> Floats | None:
    """Weights with a mean of 1, so that their unit does not change the regularisation."""
    return weights / weights.mean() if weights is not None and weights.any() else None
