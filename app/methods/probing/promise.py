"""Which features to probe first."""

import numpy as np

from app.methods.arrays import Floats, Integers
from app.methods.probing.features import Features
from app.methods.scoring.auc import column_aucs
from app.methods.scoring.metric import Metric


def by_promise(features: Features, targets: Floats, metric: Metric) -> Integers:
    """Rank features by train AUC's distance from one half, or for a value by correlation."""
    if metric.task_type == "regression":
        train = features.train_inliers()
        strength = np.abs((targets - targets.mean()) @ train) / (train.std(axis=0) + 1e-300)
        strength[np.ptp(train, axis=0) == 0] = 0
    else:
        strength = np.abs(column_aucs(targets, features.train) - 0.5)
    return np.argsort(-strength, kind="stable")
