"""From a model's record to its fitted pipelines, one for each target, and to their predictions."""

import math
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import polars as pl

from app.competitions.extra_rows import EXTRA, MARK, ExtraRows
from app.competitions.rows import checked_folds, labelled_rows
from app.jobs.handler import Work
from app.methods.arrays import Floats, Progress, named
from app.methods.effort import steps, unreported
from app.methods.probing.class_shares import adjust
from app.methods.recipes.pipeline import Pipeline, ValidatedPipeline, validate_pipeline
from app.methods.recipes.recipe import Recipe
from app.methods.recipes.searching import Circumstances
from app.methods.validation.cross import Adjusted
from app.methods.validation.deciding import fit_rule
from app.methods.validation.rows import Rows
from app.storage import StagedFile, stage
from app.tables.predictions import Predictions
from app.tables.stored import StoredTable
from app.training.cache_keys import code_key
from app.training.jobs import model_cache
from app.training.jobs.event_features import FeatureTable, feature_table
from app.training.schemas.models import PredictionInputs

# Roughly what the event features and the targets take of a job's time, and then what the folds and
# the last fit take of a target's.
_JOB_COSTS, _TARGET_COSTS = (1, 9), (7, 2)
_WITNESS_ROWS = 50
_SEARCH_SHARE = 0.92
"""Of a time limit. The rest is for the last trials to end, and for storing the model."""


@dataclass(frozen=True)
class TrainedTarget:
    validated: ValidatedPipeline
    pipeline: Pipeline


@dataclass(frozen=True)
class Trainer:
    """A model's recipe, and its way from a table to features."""

    work: Work[Recipe, Any]
    events: FeatureTable | None
    progress: Progress
    extra: ExtraRows | None

    @classmethod
    def of(cls, work: Work[Recipe, Any], progress: Progress) -> Self:
        (loading, training), log = steps(progress, _JOB_COSTS), work.options.event_log
        has_extra = work.options.extra_rows and EXTRA in work.catalog.tables
        extra = ExtraRows(work.catalog, work.options) if has_extra else None
        return cls(work, feature_table(work, log, loading) if log else None, training, extra)

    def features(self, table: StoredTable, head: int | None = None) -> tuple[pl.DataFrame, int]:
        """Read a table's features, and count the rows that have no events, where those are used."""
        columns = self.work.inputs.columns
        frame = columns.frame(table, head)
        if self.extra is not None:
            mark = pl.repeat(
                float(table is self.extra.table),
                min(head or table.info.rows, table.info.rows),
                eager=True,
            )
            frame = pl.DataFrame([mark.alias(MARK), *frame])
        return (
            (frame, 0)
            if self.events is None
            else self.events.beside(frame, columns.entities(table)[:head])
        )

    def _validated(self, progress: list[Progress]) -> Iterator[tuple[Rows, ValidatedPipeline]]:
        """Validate one target after another. Each gets an even share of the time that is left."""
        catalog, recipe, inputs = self.work.catalog, self.work.options, self.work.inputs
        features, eventless = self.features(catalog.table("train"))
        if self.events:
            self.events.require_some(features.height - eventless)
        targets = labelled_rows(catalog, recipe, features)
        folds = checked_folds(catalog, targets, recipe, recipe.repeats or 1)
        if self.extra is not None:
            added, _ = self.features(self.extra.table)
            targets = [self.extra.below(rows, at, added) for at, rows in enumerate(targets)]
            folds = targets[0].extended(folds)
        chosen = inputs.chosen if isinstance(inputs, PredictionInputs) else []
        limit = math.inf if chosen else recipe.time_limit or math.inf
        end = (
            time.monotonic()
            + _SEARCH_SHARE * limit
            - (time.time() - self.work.started_at.timestamp())
        )
        for at, rows in enumerate(targets):
            circumstances = Circumstances(
                self.work.results,
                prefix=f"{code_key()} {at}",
                deadline=(now := time.monotonic()) + (end - now) / (len(targets) - at),
                test_rows=catalog.table("test").info.rows,
                chosen=chosen[at] if chosen else (),
            )
            yield rows, validate_pipeline(recipe, rows, folds, progress[at], circumstances)

    def search(self) -> None:
        for _ in self._validated([unreported] * len(self.work.catalog.task_types)):
            pass

    def train(self) -> list[TrainedTarget]:
        task_types, trained = self.work.catalog.task_types, []
        parts = steps(self.progress, _TARGET_COSTS * len(task_types))
        for (rows, validated), task_type, fitting in zip(
            self._validated(parts[::2]), task_types, parts[1::2], strict=True
        ):
            pipeline = validated.finish(fitting)
            if classes := task_type.classes:
                pipeline = self._with_shares(pipeline, validated.for_the_rule, rows, classes)
            trained.append(TrainedTarget(validated, pipeline))
        return trained

    def _with_shares(
        self, pipeline: Pipeline, out_of_fold: Floats, rows: Rows, classes: list[str]
    ) -> Pipeline:
        """Move a model to the class shares that were asked for, and report its shares."""
        fit, rule, seen = pipeline.fit, pipeline.rule, rows.task.baseline(rows.targets)
        shares = seen if fit.class_shares is None else fit.class_shares
        if isinstance(wanted := self.work.options.class_shares, dict):
            source, shares = shares, np.array([wanted[name] for name in classes])
            fit = replace(fit, predictor=Adjusted(fit.predictor, source, shares))
            # The rule must suit the moved probabilities, among rows that have the new shares.
            weights = (shares / seen)[rows.targets.astype(np.intp)]
            weights *= 1 if rows.weights is None else rows.weights
            rule = fit_rule(adjust(out_of_fold, shares, source), replace(rows, weights=weights))
        details = {"class_shares": named(classes, shares), "decision_rule": rule.report()}
        return Pipeline(replace(fit, details=fit.details | details), rule)

    def predict(self, pipelines: list[Pipeline], table: StoredTable) -> tuple[Predictions, int]:
        """Predict a table's rows, and count those that have no events."""
        (features, eventless), targets = self.features(table), []
        for pipeline, task_type in zip(pipelines, self.work.catalog.task_types, strict=True):
            outputs = pipeline.fit.predict(features)
            targets.append(task_type.predictions(outputs, pipeline.rule.decide(outputs)))
        return Predictions.join(targets), eventless

    def save(self, pipelines: list[Pipeline]) -> StagedFile:
        features, _ = self.features(self.work.catalog.table("test"), _WITNESS_ROWS)
        model_cache.save(path := self.work.scratch_file(), pipelines, features)
        return stage(path)

    def load(self, digest: str | None) -> list[Pipeline] | None:
        return model_cache.load(self.work.catalog.folder.fetch(digest)) if digest else None
