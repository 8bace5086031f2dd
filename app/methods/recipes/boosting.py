"""Gradient-boosted trees for any target."""

from collections.abc import Iterator
from typing import Literal

from pydantic import Field

from app.methods.recipes.searching import Search, Searching, Trying
from app.methods.search import candidates
from app.methods.search.blending import Blender

_MOST_ROUNDS = 2000


class Boosting(Searching):
    """Gradient boosting by XGBoost. Validation chooses the trees' size and their number."""

    recipe: Literal["boosting"]
    learning_rate: float | None = Field(
        default=None, ge=1e-3, le=1, description="By default 0.08, and more for large tables."
    )
    leaves: int | None = Field(default=None, ge=2, le=1024, description="By default it is tuned.")
    rounds: int | None = Field(default=None, ge=1, le=20_000, description="By default it is tuned.")

    def plan(self, search: Search) -> Iterator[Trying]:
        if not search.has_columns:
            return
        if self.leaves:
            yield self._as_asked([search.portfolio.boosting(6)])
        else:
            yield from map(self._as_asked, search.first_rounds())
            if search.results.trials:
                yield self._as_asked(search.portfolio.second(search.results))
        if self.time_limit:
            yield from map(self._as_asked, search.variations())

    def _as_asked(self, trying: Trying) -> Trying:
        return [self._adapted(each) for each in trying if isinstance(each, candidates.Boosting)]

    def _adapted(self, candidate: candidates.Boosting) -> candidates.Boosting:
        if self.leaves:
            candidate = candidate.with_trees(leaves=self.leaves, depth=0)
        if self.learning_rate:
            candidate = candidate.with_trees(learning_rate=self.learning_rate, rounds=_MOST_ROUNDS)
        if self.rounds:
            candidate = candidate.with_trees(rounds=self.rounds)
        return candidate.model_copy(update={"stop_early": not self.rounds})

    def report(self, search: Search, kept: Blender) -> dict[str, object]:
        """The settings of the member with the most weight."""
        leader = kept.trials[int(kept.blend.shares.argmax())].settings
        assert isinstance(leader, candidates.Boosting)
        return vars(leader.trees) | {"leaves": leader.trees.leaves or 2**leader.trees.depth}
