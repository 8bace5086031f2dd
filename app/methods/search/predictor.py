"""The model that a search ends with."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from app.methods.arrays import Floats
from app.methods.effort import in_parallel
from app.methods.features.table import TableEncoder
from app.methods.search.blending import Blend
from app.methods.search.models import Model
from app.methods.validation.cross import Fit


@dataclass(frozen=True)
class BlendedPredictor:
    encoder: TableEncoder
    members: list[list[Model] | Fit]
    blend: Blend

    def predict(self, features: pl.DataFrame) -> Floats:
        encoded = self.encoder.encode(features)

        def outputs(member: list[Model] | Fit) -> Floats:
            if isinstance(member, Fit):
                return member.predict(features)
            return np.asarray(np.mean(in_parallel(lambda each: each.predict(encoded), member), 0))

        return self.blend.combine(np.array(list(map(outputs, self.members))))
