"""What a candidate leaves behind: a model of the encoded table."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from app.methods.arrays import Floats, Singles
from app.methods.estimators.boosted_trees import BoostedTrees
from app.methods.features.table import Encoded, TableEncoder
from app.methods.search.views import View
from app.methods.transforms import Logarithm


class Model(Protocol):
    def predict(self, encoded: Encoded) -> Floats: ...

    def importances(self, encoder: TableEncoder) -> dict[str, float]: ...


class Estimator(Protocol):
    def predict(self, matrix: Singles, /) -> Floats: ...

    @property
    def importances(self) -> Floats: ...


@dataclass(frozen=True)
class Constant:
    outputs: Floats

    def predict(self, encoded: Encoded) -> Floats:
        return np.tile(self.outputs, (len(encoded), 1))

    def importances(self, encoder: TableEncoder) -> dict[str, float]:
        return {}


@dataclass(frozen=True)
class Viewed:
    view: View
    estimator: Estimator

    def predict(self, encoded: Encoded) -> Floats:
        return self.estimator.predict(self.view.matrix(encoded))

    def importances(self, encoder: TableEncoder) -> dict[str, float]:
        return self.view.by_name(self.estimator.importances, encoder)


@dataclass(frozen=True)
class Boosted:
    view: View
    start: Model
    trees: BoostedTrees

    def predict(self, encoded: Encoded) -> Floats:
        return self.trees.predict(self.view.matrix(encoded), self.start.predict(encoded))

    def importances(self, encoder: TableEncoder) -> dict[str, float]:
        return self.start.importances(encoder) or self.view.by_name(self.trees.importances, encoder)


@dataclass(frozen=True)
class OfLogarithms:
    model: Model
    transform: Logarithm
    ceiling: float
    """A straight line in the logarithm would otherwise grow without bound."""

    def predict(self, encoded: Encoded) -> Floats:
        return self.transform.invert(np.minimum(self.model.predict(encoded), self.ceiling))

    def importances(self, encoder: TableEncoder) -> dict[str, float]:
        return self.model.importances(encoder)
