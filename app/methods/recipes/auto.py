"""Trying the recipes that suit the data, and blending those that help."""

from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np
import polars as pl
from pydantic import Field

from app.methods.arrays import Floats, Integers, Progress
from app.methods.effort import steps
from app.methods.ensembling.combiner import cross_combine
from app.methods.ensembling.greedy import WeightedMean, fit_greedy
from app.methods.ensembling.tether import Tether
from app.methods.recipes.options import TakesEvents
from app.methods.recipes.pipeline import Pipeline, validate_pipeline
from app.methods.recipes.recipe import DataSummary, Recipe, mean_importances
from app.methods.recipes.singles import SINGLE_RECIPES
from app.methods.task import Task
from app.methods.validation.cross import Fit, Validated, is_predicted
from app.methods.validation.deciding import score_decisions
from app.methods.validation.folds import Folds, Split
from app.methods.validation.rows import Rows

_CLEAR_LOSS = 0.02


@dataclass(frozen=True)
class WeightedPipelines:
    members: list[Pipeline]
    task: Task
    weights: Floats
    tether: Tether | None

    def predict(self, features: pl.DataFrame) -> Floats:
        outputs = np.array([each.fit.predict(features) for each in self.members])
        if self.task.is_regression:
            decided = zip(self.members, outputs, strict=True)
            outputs = np.array([each.rule.decide(own)[:, None] for each, own in decided])
        return np.tensordot(self.weights, self.tether.hold(outputs) if self.tether else outputs, 1)


def _tether(members: Floats, recipes: list[Recipe], rows: Rows) -> Tether | None:
    """Tie the linear members to the best of the others, unless validation shows that it hurts."""
    tied = np.array([recipe.extrapolates for recipe in recipes])
    if not rows.task.is_regression or tied.all() or not tied.any():
        return None
    known = np.flatnonzero(is_predicted(members.sum(axis=0)))
    members, rows = members[:, known], rows.take(known)

    def merits(values: Floats) -> Floats:
        return np.array([rows.task.merit(rows.targets, each, rows.weights) for each in values])

    free, surrogate = merits(members), rows.task.metric.surrogate(rows.targets, 0)
    anchor = int(np.where(tied, -np.inf, free).argmax())
    tether = Tether.learn(members, anchor, tied, surrogate.transform if surrogate else None)
    loss = free[tied].max() - merits(tether.hold(members))[tied].max()
    return tether if loss <= _CLEAR_LOSS * abs(free[tied].max()) else None


def _blend(members: Floats, rows: Rows, folds: Folds, some: Integers) -> WeightedMean:
    """Folds in time order differ in ways that no weight can mend, so each has its own say."""
    parts = [some]
    if folds.in_time_order:
        fold_of = folds.of_rows[0, some]
        parts = [some[fold_of == fold] for fold in np.unique(fold_of)]
    weights = [
        fit_greedy(members[:, part], rows.targets[part], rows.task, rows.weights_of(part)).weights
        for part in parts
    ]
    return WeightedMean(np.average(weights, axis=0, weights=list(map(len, parts))))


class Auto(Recipe, TakesEvents):
    """Validates the recipes that suit the data, and blends them by greedy selection."""

    is_made_of_pipelines = fits_weights = True

    recipe: Literal["auto"]
    budget: int | None = Field(
        default=None,
        ge=1,
        le=10_000,
        description="In fits. A recipe takes one for each fold and one for all the rows."
        " By default, enough for four recipes.",
    )

    def objection(self, summary: DataSummary) -> str | None:
        if self.budget and self.budget <= summary.splits:
            return f"one recipe takes {summary.splits + 1} fits here. Raise the `budget`."
        return None if self._suited(summary) else "no recipe can use these columns."

    def _suited(self, summary: DataSummary) -> list[Recipe]:
        recipes = (recipe.like(self) for recipe in SINGLE_RECIPES)
        return [recipe for recipe in recipes if recipe.suits(summary)]

    def validate_on(self, rows: Rows, folds: Folds, progress: Progress) -> Validated:
        summary = self.summary(rows.features.schema, rows, folds)
        suited, cost = self._suited(summary), summary.splits + 1
        tried = suited[: self.budget // cost if self.budget else 4]
        results = [
            validate_pipeline(recipe, rows, folds, step)
            for recipe, step in zip(tried, steps(progress, [1] * len(tried)), strict=True)
        ]
        # Values are blended once each member's rule has moved them. Classes are decided last.
        members = np.array(
            [
                each.decisions[:, None] if rows.task.is_regression else each.outputs
                for each in results
            ]
        )
        if tether := _tether(members, tried, rows):
            members = tether.hold(members)
        blend = partial(_blend, members, rows, folds)
        # The earliest fold has no earlier out-of-fold rows, so each takes all the other folds'.
        others = [
            Split(np.setdiff1d(np.arange(len(rows)), split.held_out), split.held_out)
            for split in folds.splits()
        ]
        blended = cross_combine(blend, members, others)
        known = is_predicted(blended)
        weights = blend(np.flatnonzero(known)).weights
        scores = [score_decisions(each.decisions, rows, np.flatnonzero(known)) for each in results]

        def finish(progress: Progress) -> Fit:
            kept, held_by = np.flatnonzero(weights).tolist(), None
            if tether and any(tried[at].extrapolates for at in kept):
                kept = sorted({*kept, tether.anchor})
                held_by = tether.among(kept)
            pipelines = {
                at: results[at].finish(step)
                for at, step in zip(kept, steps(progress, [1] * len(kept)), strict=True)
            }
            fits = {at: each.fit for at, each in pipelines.items()}
            shown = [
                {"name": recipe.recipe, "cv_score": scores[at], "weight": weights[at]}
                | {"chosen": fits[at].details.get("chosen", {}) if at in fits else {}}
                for at, recipe in enumerate(tried)
            ]
            chosen = {
                "recipes": [tried[at].recipe for at in kept if weights[at]],
                "fits": len(tried) * (cost - 1) + len(kept),
                "beyond_budget": [recipe.recipe for recipe in suited[len(tried) :]],
            }
            usual = rows.task.baseline(rows.targets)
            return Fit(
                WeightedPipelines(list(pipelines.values()), rows.task, weights[kept], held_by),
                mean_importances(
                    [fit.importances for fit in fits.values()], weights[kept].tolist()
                ),
                {"chosen": chosen, "members": shown},
                weights[kept]
                @ [
                    usual if fit.class_shares is None else fit.class_shares for fit in fits.values()
                ],
            )

        return Validated(blended[None], finish)
