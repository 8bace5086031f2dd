"""Vowpal Wabbit's one-against-all with logistic loss."""

from typing import Any

import numpy as np
import polars as pl
from scipy.sparse import csr_array, hstack

from app.methods.arrays import Floats
from app.methods.estimators.sparse_linear import SparseLinear
from app.methods.task import Task

_PASSES = 3
_ROWS_AT_ONCE = 5000


def wabbit_lines(present: csr_array, labels: Floats) -> list[str]:
    """Features go by number, so no user's text reaches its parser. Classes count from 1."""
    rows = np.repeat(np.arange(len(labels)), np.diff(present.indptr))
    cells = pl.DataFrame({"row": rows, "feature": present.indices})
    joined = cells.group_by("row").agg(pl.col("feature").cast(pl.String).str.join(" "))
    features = dict(joined.iter_rows())
    return [f"{label:.0f} | {features.get(row, '')}" for row, label in enumerate(labels + 1)]


def train_wabbit(present: csr_array, targets: Floats, classes: int, seed: int) -> Any:
    from vowpalwabbit import Workspace

    # Room for every feature of every class, so that none collide.
    bits = (present.shape[1] + 1).bit_length() + (classes - 1).bit_length()
    wabbit = Workspace(
        oaa=classes, loss_function="logistic", b=bits, noconstant=True, scores=True, quiet=True
    )
    random = np.random.default_rng(seed)
    for _ in range(_PASSES):
        order = random.permutation(len(targets))
        for rows in np.array_split(order, -(-len(order) // _ROWS_AT_ONCE)):
            for line in wabbit_lines(csr_array(present[rows]), targets[rows]):
                wabbit.learn(line)
    return wabbit


def fit_wabbit(present: csr_array, targets: Floats, task: Task, seed: int) -> SparseLinear:
    """Its weights are read out, so that predicting needs no Vowpal Wabbit."""
    features, classes = present.shape[1], task.classes
    wabbit = train_wabbit(with_constant(present), targets, classes, seed)
    width = 1 << (classes - 1).bit_length()
    found = np.array(
        [
            [wabbit.get_weight(at * width + each) for each in range(classes)]
            for at in range(features + 1)
        ]
    )
    wabbit.finish()
    return SparseLinear(task, "logistic", found[:-1].astype(np.float32), found[-1])


def with_constant(present: csr_array) -> csr_array:
    return csr_array(
        hstack([present, csr_array(np.ones((present.shape[0], 1), np.float32))], format="csr")
    )
