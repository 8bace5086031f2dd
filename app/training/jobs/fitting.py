"""From a model's record to its fitted pipelines, one for each target, and to their predictions."""

import gzip
import pickle
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import polars as pl

from app.competitions.rows import checked_folds, labelled_rows
from app.jobs.handler import Work
from app.methods.arrays import Floats, Progress, named
from app.methods.effort import steps
from app.methods.probing.class_shares import adjust
from app.methods.recipes.pipeline import Pipeline, ValidatedPipeline, validate_pipeline
from app.methods.recipes.recipe import Recipe
from app.methods.validation.cross import Adjusted, Fit
from app.methods.validation.deciding import fit_rule
from app.methods.validation.rows import Rows
from app.storage import StagedFile, stage
from app.tables.predictions import Predictions
from app.tables.stored import StoredTable
from app.training.jobs.event_features import FeatureTable, feature_table

# Roughly what the event features and the targets take of a job's time, and then what the folds and
# the last fit take of a target's.
_JOB_COSTS, _TARGET_COSTS = (1, 9), (7, 2)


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

    @classmethod
    def of(cls, work: Work[Recipe, Any], progress: Progress) -> Self:
        (loading, training), log = steps(progress, _JOB_COSTS), work.options.event_log
        return cls(work, feature_table(work, log, loading) if log else None, training)

    def features(self, table: StoredTable) -> tuple[pl.DataFrame, int]:
        """Read a table's features, and count the rows that have no events, where those are used."""
        columns = self.work.inputs.columns
        frame = columns.frame(table)
        return (
            (frame, 0)
            if self.events is None
            else self.events.beside(frame, columns.entities(table))
        )

    def train(self) -> list[TrainedTarget]:
        catalog, recipe = self.work.catalog, self.work.options
        features, eventless = self.features(catalog.table("train"))
        if self.events:
            self.events.require_some(features.height - eventless)
        targets, trained = labelled_rows(catalog, recipe, features), []
        folds = checked_folds(catalog, targets, recipe, recipe.repeats or 1)
        for rows, task_type, step in zip(
            targets, catalog.task_types, steps(self.progress, [1] * len(targets)), strict=True
        ):
            validating, fitting = steps(step, _TARGET_COSTS)
            validated = validate_pipeline(recipe, rows, folds, validating)
            pipeline = validated.finish(fitting)
            if task_type.classes:
                pipeline = self._with_shares(pipeline, validated.outputs, rows, task_type.classes)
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
        path, lean = (
            self.work.scratch_file(),
            [Pipeline(Fit(each.fit.predictor), each.rule) for each in pipelines],
        )
        with path.open("wb") as raw, gzip.GzipFile("", "wb", 1, raw, mtime=0) as file:
            pickle.dump(lean, file, pickle.HIGHEST_PROTOCOL)
        return stage(path)

    def load(self, digest: str | None) -> list[Pipeline] | None:
        if digest:
            with (
                suppress(FileNotFoundError),
                gzip.open(self.work.catalog.folder.fetch(digest)) as file,
            ):
                pipelines: list[Pipeline] = pickle.load(file)  # Only `save` writes these.
                return pipelines
        return None
