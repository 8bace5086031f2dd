"""Gradient-boosted trees for any target."""

from dataclasses import dataclass, replace
from typing import Literal

import polars as pl
from pydantic import Field

from app.methods.arrays import Floats, Progress, named
from app.methods.effort import steps
from app.methods.estimators.boosted_trees import BoostedTrees, BoostingParameters, boost_trees
from app.methods.features.encoding import Encoders
from app.methods.features.survey import Survey
from app.methods.features.views import boosting_view
from app.methods.recipes.options import TakesEvents
from app.methods.recipes.recipe import DataSummary, Learner, NothingToLearnError, require_signal
from app.methods.validation.cross import Fit
from app.methods.validation.rows import Rows

_MOST_ROUNDS = 2000
_ROUNDS_UNTUNED = 50
_FEW_FEATURES = 12
_SMALL_TABLE_ROWS = 2000
_LARGE_TABLE_ROWS = 30_000


@dataclass(frozen=True)
class BoostedPredictor:
    encoders: Encoders
    trees: BoostedTrees

    def predict(self, features: pl.DataFrame) -> Floats:
        return self.trees.predict(self.encoders.encode(features))


def _leaves_to_try(rows: int) -> list[int]:
    return [4, 16] if rows < _SMALL_TABLE_ROWS else [12, 36]


class Boosting(Learner, TakesEvents):
    """Histogram gradient boosting. A hold-out chooses the trees' size and their number."""

    fits_weights = fits_quantiles = True

    recipe: Literal["boosting"]
    learning_rate: float | None = Field(
        default=None, ge=1e-3, le=1, description="By default 0.05, and 0.1 for large tables."
    )
    leaves: int | None = Field(default=None, ge=2, le=1024, description="By default it is tuned.")
    rounds: int | None = Field(default=None, ge=1, le=20_000, description="By default it is tuned.")

    def suits(self, summary: DataSummary) -> bool:
        return bool(summary.numbers or summary.categories or summary.dates or summary.has_events)

    def folds_side_by_side(self, rows: Rows) -> bool:
        return len(rows) <= _LARGE_TABLE_ROWS

    def learn(self, rows: Rows, progress: Progress) -> Fit:
        found = self.survey(rows)
        large = len(rows) > _LARGE_TABLE_ROWS
        sizes = [self.leaves] if self.leaves else [63] if large else _leaves_to_try(len(rows))
        rate = self.learning_rate or (0.1 if large else 0.05)
        # A split among few features needs most of them to choose from.
        share = 0.6 if rows.features.width <= _FEW_FEATURES else 0.3
        candidates = [
            BoostingParameters(rate, size, self.rounds or _MOST_ROUNDS, share) for size in sizes
        ]
        boost, tuning = candidates[0], list[dict[str, object]]()
        if not (self.rounds and len(sizes) == 1):
            boost = self._tuned(rows, found, candidates, tuning, steps(progress, [2, 1])[0])

        encoders, matrix = boosting_view(rows, found, self.seed)
        require_signal(rows, matrix.shape[1])
        trees = boost_trees(matrix, rows, boost, self.seed)
        return Fit(
            BoostedPredictor(encoders, trees),
            named(encoders.names, trees.importances),
            {"chosen": vars(boost), "tuning": tuning} | found.report(),
        )

    def _tuned(
        self,
        rows: Rows,
        found: Survey,
        candidates: list[BoostingParameters],
        tuning: list[dict[str, object]],
        progress: Progress,
    ) -> BoostingParameters:
        split = rows.hold_out(self.seed)
        inner, held_out = rows.take(split.train), rows.take(split.held_out)
        encoders, matrix = boosting_view(inner, found, self.seed)
        try:
            require_signal(inner, matrix.shape[1])
        except NothingToLearnError:
            return replace(candidates[0], rounds=self.rounds or _ROUNDS_UNTUNED)
        validation_set, losses = (encoders.encode(held_out.features), held_out), {}
        for done, boost in enumerate(candidates, 1):
            trees = boost_trees(matrix, inner, boost, self.seed, validation_set)
            rounds = self.rounds or trees.best_rounds
            losses[replace(boost, rounds=rounds)] = trees.best_loss
            tuning.append({"leaves": boost.leaves, "rounds": rounds, "loss": trees.best_loss})
            progress(done / len(candidates))
        return min(losses, key=losses.__getitem__)
