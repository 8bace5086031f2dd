"""Boards to play without a service, and a competition that is nonlinear and drifts."""

import numpy as np
import polars as pl
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.model_selection import KFold, cross_val_predict

from app.methods.probing.drift_simulation import simulate_drift
from app.methods.probing.rehearsal import BoardRules
from app.methods.scoring.registry import METRICS
from app.methods.task import Task

TRAIN_ROWS, TEST_ROWS = 800, 2000


def board_rules(metric, rounding="round", classes=2, targets=1, decimals=4):
    scoring = METRICS[metric]()
    task = Task(scoring, 0 if scoring.task_type == "regression" else classes)
    return BoardRules([task] * targets, decimals, rounding)


def drifting(seed=0, *, drift=1.0, shuffled=False):
    """Features and rents, with the training rows first."""
    world = simulate_drift(seed, TRAIN_ROWS, TEST_ROWS, drift=drift)
    table = pl.concat([world.train, world.test])
    rents = np.r_[world.train_prices, world.test_prices]
    if shuffled:
        order = np.random.default_rng(seed).permutation(len(rents))
        table, rents = table[order].drop("date"), rents[order]
    return table, rents


def classes_of(rents, count):
    noisy = np.log(rents) + np.random.default_rng(0).normal(0, 0.15, len(rents))
    return np.digitize(noisy, np.quantile(noisy, np.linspace(0, 1, count + 1)[1:-1])) * 1.0


def boosted(table, targets, classes=0):
    """A team's model: its outputs for the test rows, and out of fold."""
    features = table.with_columns(pl.col("region").rank("dense")).cast(pl.Float64).to_numpy()
    model = (HistGradientBoostingClassifier if classes else HistGradientBoostingRegressor)(
        max_iter=50, max_leaf_nodes=8
    )
    known, method = (
        (features[:TRAIN_ROWS], targets[:TRAIN_ROWS]),
        "predict_proba" if classes else "predict",
    )
    held_out = cross_val_predict(
        model, *known, cv=KFold(3, shuffle=True, random_state=0), method=method
    )
    test = getattr(model.fit(*known), method)(features[TRAIN_ROWS:])
    return test.reshape(len(test), -1), held_out.reshape(TRAIN_ROWS, -1)
