"""Gábor Melis's winning ensemble in Kaggle's Stack Overflow competition, with further members."""

from dataclasses import dataclass, replace
from typing import Annotated, Literal

import numpy as np
import polars as pl
from pydantic import Field, model_validator

from app.methods.arrays import Floats, Integers, Progress
from app.methods.effort import steps
from app.methods.ensembling.combiner import cross_combine
from app.methods.ensembling.stack import fit_stack
from app.methods.ensembling.stacking import (
    Stacked,
    Stacker,
    Stacking,
    contributions,
    losses,
)
from app.methods.features.text.documents import Blocks, Reader, likelihood_ratios, presence
from app.methods.recipes.recipe import DataSummary, NothingToLearnError, Recipe
from app.methods.recipes.text_members import (
    MEMBERS,
    WRITE_UP_MEMBERS,
    Fitted,
    Member,
    MemberName,
    Selected,
    usual_members,
)
from app.methods.recipes.text_run import Run
from app.methods.task import Task
from app.methods.validation.cross import Fit, Validated, is_predicted, mean_importances
from app.methods.validation.folds import Folds, Split
from app.methods.validation.rows import Rows

_WRITE_UP = {
    "members": WRITE_UP_MEMBERS,
    "stacker": "network",
    "hidden_units": 800,
    "stochastic_units": True,
    "prune": False,
    "held_out_share": 0.2,
}
_ENOUGH_HELD_OUT = 20_000
_SHOWN_WORDS = 200


@dataclass(frozen=True)
class TextPredictor:
    reader: Reader
    members: list[Fitted]
    stacked: Stacked

    def predict(self, features: pl.DataFrame) -> Floats:
        blocks = self.reader.read(features)
        return self.stacked.combiner.combine(
            np.array([each.predict(blocks) for each in self.members])
        )


class TextEnsemble(Recipe):
    """Linear models and belief networks of the text, stacked on recent held-out rows."""

    recipe: Literal["text_ensemble"]
    preset: Literal["write_up"] | None = Field(
        default=None, description="The author's five members and his stacker, as defaults."
    )
    members: list[MemberName] | None = Field(
        default=None, min_length=1, max_length=20, description="By default, all but the presets."
    )
    top_features: dict[MemberName, Annotated[int, Field(ge=1, le=1_000_000)]] = Field(
        default={}, description="For members on yes-or-no features: how many each keeps."
    )
    stacker: Literal["auto", Stacker] = Field(default="auto", description="`both` is their mean.")
    hidden_units: int = Field(default=24, ge=1, le=4000, description="Of the network stacker.")
    stochastic_units: bool = False
    prune: bool = Field(default=True, description="Keep only the members that lower the loss.")
    held_out_share: float | None = Field(
        default=None,
        gt=0,
        le=1,
        description="Only the last folds are run, until they hold this share of the rows."
        " By default, until they hold 20,000 rows.",
    )

    @model_validator(mode="before")
    @classmethod
    def _from_preset(cls, given: object) -> object:
        is_preset = isinstance(given, dict) and given.get("preset") == "write_up"
        return _WRITE_UP | given if isinstance(given, dict) and is_preset else given

    def objection(self, summary: DataSummary) -> str | None:
        task = summary.task
        if not summary.texts:
            return "no column reads like prose. Name the `text_columns`."
        if (self.repeats or 1) > 1:
            return "its folds are not repeated. Leave `repeats` out."
        if any(not isinstance(MEMBERS[name], Selected) for name in self.top_features):
            return "`top_features` is for `logistic`, `wabbit` and the `dbn` members."
        if task.is_regression and (
            self.stacker in ("network", "both")
            or set(self.members or []) - set(usual_members(task))
        ):
            return f"a number needs the linear stacker and members among {usual_members(task)}."
        return None

    def _members(self, task: Task) -> dict[str, Member]:
        names = self.members or usual_members(task)
        members = {name: member for name, member in MEMBERS.items() if name in names}
        for name, member in members.items():
            if isinstance(member, Selected):
                members[name] = replace(
                    member, features=self.top_features.get(name, member.features)
                )
        return members

    def _last_splits(self, rows: Rows, folds: Folds) -> list[Split]:
        wanted = self.held_out_share * len(rows) if self.held_out_share else _ENOUGH_HELD_OUT
        splits = folds.splits()
        held = np.cumsum([len(split.held_out) for split in reversed(splits)])
        return splits[-1 - min(int(np.searchsorted(held, 0.95 * wanted)), len(splits) - 1) :]

    def validate_on(self, rows: Rows, folds: Folds, progress: Progress) -> Validated:
        found, members, task = self.survey(rows), self._members(rows.task), rows.task
        if not found.prose:
            raise NothingToLearnError
        kinds = {kind for member in members.values() for kind in member.kinds}
        reader, blocks = Reader.learn(rows.features, found, kinds | {"words"})
        splits = self._last_splits(rows, folds)
        # Earliest first, or else shuffled.
        order = np.random.default_rng(self.seed).permutation(len(rows))
        if rows.times is not None:
            order = order[np.argsort(rows.times[order], kind="stable")]
        run = Run(rows, blocks, members, splits, order, self.seed)
        fitting, _ = steps(progress, [4, 1])
        held_out, last_fits = run.hold_out(fitting)

        stacking = Stacking(
            self.stacker,
            self.hidden_units,
            self.stochastic_units,
            self.prune,
            folds.in_time_order,
            self.seed,
        )

        def stack(some: Integers) -> Stacked:
            return stacking.fit(held_out[:, some], rows.targets[some], task)

        out_of_fold = cross_combine(stack, held_out, run.stacker_splits())

        def finish(progress: Progress) -> Fit:
            known = order[is_predicted(out_of_fold)[order]]
            stacked = stack(known)
            fits = run.refit(stacked.kept, held_out, last_fits, progress)
            kept = [list(members.values())[at] for at in stacked.kept]
            lean = replace(reader, kinds={kind for member in kept for kind in member.kinds})
            details: dict[str, object] = {
                "members": _member_table(
                    list(members), held_out[:, known], rows.targets[known], task, stacked, fits
                ),
                "chosen": {
                    "stacker": stacked.stacker,
                    "window_rows": round(stacked.window * len(known)),
                },
                "tuning": stacked.tuning,
                "skipped": found.dropped,
                "families": found.category_families,
            }
            predictor = TextPredictor(lean, [fit for fit, _ in fits], stacked)
            return Fit(predictor, _telling_words(reader, blocks, rows), details, stacked.shares)

        return Validated(out_of_fold[None], finish)


def _member_table(
    names: list[str],
    held_out: Floats,
    targets: Floats,
    task: Task,
    stacked: Stacked,
    fits: list[tuple[Fitted, bool]],
) -> list[dict[str, object]]:
    kept, table = stacked.kept, list[dict[str, object]]()
    weights = dict(zip(kept, fit_stack(held_out[kept], targets, task).weights, strict=True))
    gains = dict(zip(kept, contributions(held_out[kept], targets, task), strict=True))
    refitted = {at: was_refitted for at, (_, was_refitted) in zip(kept, fits, strict=True)}
    for at, name in enumerate(names):
        table.append(
            {
                "name": name,
                "cv_score": task.score(targets, held_out[at]) if task.can_score(targets) else None,
                "loss": losses(targets, held_out[at], task).mean(),
                "weight": weights.get(at, 0),
                "contribution": gains.get(at, 0),
                "chosen": {"kept": at in kept, "refitted": refitted.get(at, False)},
            }
        )
    return table


def _telling_words(reader: Reader, blocks: Blocks, rows: Rows) -> dict[str, float]:
    """Rank words by log-likelihood ratio. A value is split at its median."""
    task, found = rows.task, dict[str, float]()
    targets = (
        (rows.targets > np.median(rows.targets)).astype(np.float64)
        if task.is_regression
        else rows.targets
    )
    for key in (key for key in blocks if key[0] in ("words", "indicators")):
        ratios = likelihood_ratios(presence(blocks, [key]), targets, task.classes or 2)
        best = np.argsort(-ratios, kind="stable")[:_SHOWN_WORDS].tolist()
        found |= {reader.name_of(key, at): float(ratios[at]) for at in best if ratios[at] > 1e-6}
    return mean_importances([found])
