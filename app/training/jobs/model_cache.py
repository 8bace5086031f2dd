"""A fitted model as a file.

It holds some test rows too, and the model's outputs for them. If today's code still gets those, no
change since then has touched the model, and it need not be fitted again.
"""

import logging
import pickle
from compression import zstd
from pathlib import Path

import numpy as np
import polars as pl

from app.methods.arrays import Floats
from app.methods.recipes.pipeline import Pipeline
from app.methods.validation.cross import Fit

logger = logging.getLogger(__name__)


def _witness(pipelines: list[Pipeline], features: pl.DataFrame) -> Floats:
    outputs = [each.fit.predict(features) for each in pipelines]
    decisions = [each.rule.decide(own) for each, own in zip(pipelines, outputs, strict=True)]
    return np.column_stack([*outputs, *decisions])


def save(path: Path, pipelines: list[Pipeline], features: pl.DataFrame) -> None:
    lean = [Pipeline(Fit(each.fit.predictor), each.rule) for each in pipelines]
    with zstd.open(path, "wb", level=1) as file:
        pickle.dump((lean, features, _witness(lean, features)), file, pickle.HIGHEST_PROTOCOL)


def load(path: Path) -> list[Pipeline] | None:
    try:
        with zstd.open(path) as file:
            pipelines, features, witness = pickle.load(file)  # Only `save` writes these.
        np.testing.assert_allclose(_witness(pipelines, features), witness, rtol=1e-6)
    except Exception as error:  # Objects from other code can fail in any way.
        logger.info("A model must be fitted again: %s", type(error).__name__)
        return None
    return list(pipelines)
