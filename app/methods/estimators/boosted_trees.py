"""Gradient boosting by XGBoost. The folds grow in step, and stop together."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import expit, log_softmax, softmax

from app.methods.arrays import Floats, Progress, Singles
from app.methods.effort import OutOfTimeError, in_parallel
from app.methods.task import Task
from app.methods.validation.rows import Rows

_PATIENCE = 1.5
"""In rounds times the learning rate."""
_WORTH_WAITING = 1e-3
_NEARLY_BEST = 1e-3
_SAMPLED_ROWS = 1000
_CORNER = 0.2
"""How far the pinball loss's corner is rounded off, as a share of the usual error."""
_LEAST_CHANCE = 1e-4


@dataclass(frozen=True)
class BoostingParameters:
    learning_rate: float
    rounds: int
    depth: int
    leaves: int = 0
    """With a limit, the best leaf is split first. Otherwise a tree grows level by level."""
    rows_a_leaf: float = 10
    penalty: float = 1
    """In rows, on the leaves' values."""
    feature_share: float = 0.5
    row_share: float = 1
    bins: int = 256


@dataclass(frozen=True)
class Sample:
    """Rows, their matrix, and the outputs from which boosting starts."""

    matrix: Singles
    rows: Rows
    start: Floats


@dataclass(frozen=True)
class BoostedTrees:
    booster: Any
    task: Task
    scale: float
    """Values are fitted in units of their deviation, since the gradients are single precision."""

    def predict(self, matrix: Singles, start: Floats) -> Floats:
        sums = self.booster.inplace_predict(matrix, predict_type="margin", validate_features=False)
        margins: Floats = sums.reshape(len(matrix), -1) + _margins(start, self.task, self.scale)
        if self.task.is_regression:
            return self.scale * margins
        if self.task.classes == 2:
            return self.task.widened(expit(margins[:, 0]))
        return softmax(margins, axis=1)

    @property
    def importances(self) -> Floats:
        """The gain of each feature's splits."""
        gains = np.zeros(self.booster.num_features())
        for name, gain in self.booster.get_score(importance_type="total_gain").items():
            gains[int(name.removeprefix("f"))] = gain
        return gains


def _margins(outputs: Floats, task: Task, scale: float) -> Floats:
    if task.is_regression:
        return outputs / scale
    logs = np.log(np.maximum(outputs, _LEAST_CHANCE))
    return logs[:, 1:] - logs[:, :1] if task.classes == 2 else logs


class Growing:
    """One fold's trees while they grow. With a `quantile`, they aim at that and not at the mean."""

    def __init__(
        self,
        train: Sample,
        watched: Sample | None,
        code_columns: range,
        parameters: BoostingParameters,
        quantile: float | None,
        seed: int,
    ) -> None:
        import xgboost

        rows, task = train.rows, train.rows.task
        self._task, self._quantile, self._watched = task, quantile, watched
        self._scale, self._weights = 1.0, rows.relative_weights
        options: dict[str, Any] = {"nthread": 1, "enable_categorical": True}
        if code_columns:  # XGBoost reads the types again in every round, so others go without.
            columns = range(train.matrix.shape[1])
            options["feature_types"] = ["c" if at in code_columns else "q" for at in columns]
        if task.is_regression:  # The start is taken out here, while the digits are still double.
            left = rows.targets - train.start[:, 0]
            self._scale = float(left.std()) or 1.0
            self._labels = (left / self._scale).astype(np.float32)
        else:
            self._labels = rows.targets.astype(np.float32)
        cuts = _cuts(train.matrix, code_columns, parameters.bins)
        self._train = xgboost.QuantileDMatrix(
            train.matrix,
            self._labels,
            weight=self._weights,
            base_margin=None if task.is_regression else _margins(train.start, task, 1),
            ref=xgboost.QuantileDMatrix(cuts, max_bin=len(cuts), **options),
            max_bin=len(cuts),
            **options,
        )
        self._held_out = [xgboost.DMatrix(watched.matrix, **options)] if watched else []
        settings = _settings(parameters, rows) | {"seed": seed % 2**31, "max_bin": len(cuts)}
        self._booster = xgboost.Booster(settings, [self._train, *self._held_out])
        self._rounds = 0

    def grow_to(self, rounds: int) -> None:
        objective = None if self._quantile is None else self._pinball
        for at in range(self._rounds, rounds):
            self._booster.update(self._train, at, objective)
        self._rounds = rounds

    def _pinball(self, values: Singles, _matrix: object) -> tuple[Any, Any]:
        """Step as Newton's method would if the errors had a Laplace distribution."""
        assert self._quantile is not None
        errors = values - self._labels
        sizes, tilt = np.abs(errors[:: len(errors) // _SAMPLED_ROWS + 1]), 1 - 2 * self._quantile
        corner = _CORNER * (1 - tilt**2) * float(np.median(sizes)) + 1e-9
        slopes = float(np.abs(errors).mean()) * (errors / np.hypot(errors, corner) + tilt)
        weights = np.ones_like(slopes) if self._weights is None else self._weights
        return slopes * weights, weights

    def watched_loss(self) -> float:
        """The sum over the watched rows, in the target's own units."""
        assert self._watched is not None
        rows, task = self._watched.rows, self._task
        sums = self._booster.predict(self._held_out[0], output_margin=True, validate_features=False)
        margins = sums.reshape(len(rows), -1) + _margins(self._watched.start, task, self._scale)
        if task.is_regression:
            errors, quantile = rows.targets - self._scale * margins[:, 0], self._quantile
            losses = errors**2 if quantile is None else errors * (quantile - (errors < 0))
        elif task.classes == 2:
            losses = np.logaddexp(0, margins[:, 0] * (1 - 2 * rows.targets))
        else:
            losses = -log_softmax(margins, axis=1)[range(len(rows)), rows.targets.astype(np.intp)]
        return float(losses.sum() if rows.weights is None else losses @ rows.weights)

    def trees(self, rounds: int) -> BoostedTrees:
        return BoostedTrees(self._booster[:rounds], self._task, self._scale)


def _cuts(matrix: Singles, code_columns: range, bins: int) -> Singles:
    """Give each column's least value, and then where it may be split: midway between two values.

    XGBoost's own sketch takes longer, and cuts at a value itself, which suits new rows less.
    """
    codes = int(matrix[:, code_columns].max(initial=0)) + 1
    cuts = np.full((max(bins, codes), matrix.shape[1]), np.nan, np.float32)
    for at, column in enumerate(np.sort(matrix.T)):
        known = column[: np.searchsorted(column, np.nan)]
        values = np.r_[known[:1], known[1:][known[1:] > known[:-1]]]
        above = np.arange(1, len(values))
        if len(values) > bins:
            quantiles = known[np.arange(1, bins) * len(known) // bins]
            above = np.unique(np.searchsorted(values, quantiles).clip(1))
        own = np.r_[values[:1], values[above - 1] / 2 + values[above] / 2]
        own = np.arange(values[-1] + 1) if at in code_columns else own
        cuts[: len(own), at] = own
    return cuts


def boost_in_step(
    folds: Sequence[Growing],
    parameters: BoostingParameters,
    progress: Progress,
    *,
    stop_early: bool,
) -> int:
    """Grow the folds' trees, and give the number of rounds to keep.

    One number for all the folds is steadier than one for each, and flatters their score less.
    """
    stride = int(np.clip(0.5 / parameters.learning_rate, 2, 20))
    patience = max(round(_PATIENCE / (parameters.learning_rate * stride)), 2)
    stages, losses = [*range(stride, parameters.rounds, stride), parameters.rounds], list[float]()
    for rounds in stages:

        def grow(fold: Growing, rounds: int = rounds) -> float:
            fold.grow_to(rounds)
            return fold.watched_loss() if stop_early else 0

        losses.append(sum(in_parallel(grow, folds)))
        try:
            progress(rounds / parameters.rounds)
        except OutOfTimeError:  # The trees so far are a model too.
            break
        earlier = min(losses[:-patience], default=np.inf)
        if stop_early and min(losses[-patience:]) >= (1 - _WORTH_WAITING) * earlier:
            break
    # The folds' mean overfits later than each fold does, so of equals the last is taken.
    return stages[np.flatnonzero(losses <= np.multiply(1 + _NEARLY_BEST, min(losses)))[-1]]


def _settings(parameters: BoostingParameters, rows: Rows) -> dict[str, object]:
    task, curvature = rows.task, 1.0
    objective: dict[str, object] = {"objective": "reg:squarederror", "base_score": 0}
    if not task.is_regression:
        shares = task.baseline(rows.targets)
        curvature = float(shares @ (1 - shares)) / task.classes
        objective = {"objective": "binary:logistic", "base_score": 0.5}
    if task.classes > 2:
        objective = {"objective": "multi:softprob", "num_class": task.classes, "base_score": 0}
    return objective | {
        "eta": parameters.learning_rate,
        "max_depth": parameters.depth,
        "max_leaves": parameters.leaves,
        "grow_policy": "lossguide" if parameters.leaves else "depthwise",
        "min_child_weight": curvature * min(parameters.rows_a_leaf, len(rows) / 30),
        "lambda": curvature * parameters.penalty,
        "colsample_bynode": parameters.feature_share,
        "subsample": parameters.row_share,
        "max_cat_threshold": 16,
        "nthread": 1,  # Sums would otherwise depend on the number of threads.
        "seed_per_iteration": True,
        "disable_default_eval_metric": True,
    }
