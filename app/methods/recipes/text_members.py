"""The text ensemble's members: those of the Stack Overflow write-up, and TF-IDF ones."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, Protocol

import numpy as np
from scipy.sparse import csr_array

from app.methods.arrays import Floats
from app.methods.effort import unreported
from app.methods.estimators.belief_network import Shape, fit_belief_network
from app.methods.estimators.sparse_linear import Loss, fit_sparse_linear
from app.methods.estimators.wabbit import fit_wabbit
from app.methods.features.text.documents import Binary, Blocks, Kind, TfIdf
from app.methods.task import Task

_MOST_NETWORK_ROWS = 30_000
_YES_OR_NO: tuple[Kind, ...] = ("words", "indicators")


class SparseModel(Protocol):
    def predict(self, matrix: csr_array, /) -> Floats: ...


@dataclass(frozen=True)
class Fitted:
    view: Binary | TfIdf
    model: SparseModel

    def predict(self, blocks: Blocks) -> Floats:
        return self.model.predict(self.view.matrix(blocks))


@dataclass(frozen=True)
class Weighted:
    kinds: tuple[Kind, ...]
    loss: Loss
    cost: float
    by_odds: bool = False

    def fit(self, blocks: Blocks, targets: Floats, task: Task, _seed: int) -> Fitted:
        view = TfIdf.learn(blocks)
        cost = self.cost if self.loss == "hinge" or not task.is_regression else 1
        matrix = view.matrix(blocks)
        return Fitted(
            view, fit_sparse_linear(matrix, targets, task, self.loss, cost, by_odds=self.by_odds)
        )


@dataclass(frozen=True)
class Selected:
    """On the `features` with the highest log-likelihood ratios."""

    features: int
    estimator: Literal["logistic", "wabbit", "dbn"] | Shape
    kinds: tuple[Kind, ...] = _YES_OR_NO

    def fit(self, blocks: Blocks, targets: Floats, task: Task, seed: int) -> Fitted:
        view = Binary.learn(blocks, targets, task.classes, self.features)
        matrix = view.matrix(blocks)
        if self.estimator == "logistic":
            return Fitted(view, fit_sparse_linear(matrix, targets, task, "logistic", cost=256))
        if self.estimator == "wabbit":
            return Fitted(view, fit_wabbit(matrix, targets, task, seed))
        if self.estimator == "dbn" and len(targets) > _MOST_NETWORK_ROWS:
            some = np.random.default_rng(seed).permutation(len(targets))[:_MOST_NETWORK_ROWS]
            matrix, targets = csr_array(matrix[some]), targets[some]
        shape = _fitting_shape(len(targets)) if self.estimator == "dbn" else self.estimator
        return Fitted(
            view, fit_belief_network(matrix, targets, task.classes, shape, seed, unreported)
        )


def _fitting_shape(rows: int) -> Shape:
    units = int(np.clip(1.5 * np.sqrt(rows), 16, 200))
    return Shape((units, units), int(np.clip(60_000 / rows, 2, 30)), stop_early=True)


Member = Weighted | Selected

# The slowest first, so that the threads end together.
MEMBERS: dict[str, Member] = {
    "dbn_bigger": Selected(10_000, Shape((2000, 2000), 10, fine_tune=False)),
    "dbn_big": Selected(10_000, Shape((800, 800), 10)),
    "dbn_small": Selected(2000, Shape((400, 800), 10)),
    "dbn": Selected(2000, "dbn"),
    "logistic": Selected(250_000, "logistic"),
    "wabbit": Selected(250_000, "wabbit"),
    "tfidf_odds": Weighted(("text", "pairs"), "logistic", 10, by_odds=True),
    "tfidf_pairs": Weighted(("text", "pairs"), "hinge", 1),
    "tfidf_stems": Weighted(("stems",), "hinge", 1),
    "tfidf_columns": Weighted(("words", "indicators"), "hinge", 0.05),
    "tfidf_letters": Weighted(("letters",), "hinge", 1),
    "tfidf_lead": Weighted(("lead",), "hinge", 1),
}
WRITE_UP_MEMBERS = ["dbn_bigger", "dbn_big", "dbn_small", "logistic", "wabbit"]

if TYPE_CHECKING:
    MemberName = str
else:
    MemberName = Literal[tuple(MEMBERS)]


def usual_members(task: Task) -> list[str]:
    if task.is_regression:
        return [
            name
            for name, each in MEMBERS.items()
            if isinstance(each, Weighted) and not each.by_odds
        ]
    return [name for name in MEMBERS if not name.startswith("dbn_")]
