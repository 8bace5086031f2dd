"""A search over every kind of learner, with the write-ups' recipes where they earn their time."""

import math
from collections.abc import Iterator, Mapping
from itertools import chain
from typing import Any, Literal

from pydantic import Field

from app.methods.recipes.bayes_linear import BayesLinear
from app.methods.recipes.event_forest import EventForest
from app.methods.recipes.recipe import DataSummary, Recipe
from app.methods.recipes.rfe_elastic_net import RfeElasticNet
from app.methods.recipes.searching import MOST_TRIALS, Search, Searching, Trying
from app.methods.recipes.tabular_forest import TabularForest
from app.methods.recipes.text_ensemble import TextEnsemble
from app.methods.search.blending import Blender
from app.methods.search.candidates import Candidate
from app.methods.validation.folds import Folds

WRITE_UPS: dict[str, type[Recipe]] = {
    "text_ensemble": TextEnsemble,
    "event_forest": EventForest,
    "bayes_linear": BayesLinear,
    "tabular_forest": TabularForest,
    "rfe_elastic_net": RfeElasticNet,
}
_FOREST_SHARE, _FOREST_SECONDS = 0.1, 120
"""The write-up's forest is slow, so it needs time and a sign that forests suit the table."""


class Auto(Searching):
    """Searches boosting, additive models, extra trees and more, and blends those that help."""

    recipe: Literal["auto"]
    budget: int | None = Field(
        default=None,
        ge=1,
        le=10_000,
        description="In fits. A trial takes one for each fold and one for all the rows."
        " By default, two rounds of trials.",
    )

    def objection(self, summary: DataSummary) -> str | None:
        if self.budget and self.budget <= summary.splits:
            return f"one trial takes {summary.splits + 1} fits here. Raise the `budget`."
        return None

    def most_trials(self, folds: Folds) -> int:
        return min(self.budget // (folds.count + 1), MOST_TRIALS) if self.budget else MOST_TRIALS

    def member(self, settings: Mapping[str, Any]) -> Candidate | Recipe:
        name = settings.get("recipe")
        return WRITE_UPS[name].like(self) if name else super().member(settings)

    def plan(self, search: Search) -> Iterator[Trying]:
        summary = self.summary(search.rows.features.schema, search.rows, search.folds)

        def suited(*names: str) -> list[Recipe]:
            recipes = (WRITE_UPS[name].like(self) for name in names)
            return [each for each in recipes if each.suits(summary)]

        special = [suited("text_ensemble", "event_forest")]
        first = search.first_rounds(beside=suited("bayes_linear"))
        # A limit could cut the slow ones off, so the quick ones then go first if they are of use.
        can_wait = self.time_limit and not summary.is_mostly_text
        yield from chain(first, special) if can_wait else chain(special, first)
        if search.has_columns and (results := search.results).trials:
            more = suited("rfe_elastic_net") if results.share_of("bayes_linear") > 0.5 else []
            yield [*more, *search.portfolio.second(results)]
        if self.time_limit or self.budget:
            if (
                search.results.share_of("extra_trees") > _FOREST_SHARE
                and (self.time_limit or math.inf) >= _FOREST_SECONDS
            ):
                yield suited("tabular_forest")
            yield from search.variations()

    def report(self, search: Search, kept: Blender) -> dict[str, object]:
        return {
            "recipes": list(dict.fromkeys(each.name for each in kept.trials)),
            "fits": search.trials * search.folds.count + len(kept.trials),
        }
