"""The jobs that train a model, and that predict new rows with it."""

import gzip
import pickle
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from app.db.base import Json
from app.db.models import Job, Model
from app.methods.arrays import Progress, named
from app.methods.effort import steps
from app.methods.recipes.recipe import Recipe
from app.methods.validation.cross import Adjusted, Fit, Validated, cross_score, is_predicted
from app.methods.validation.folds import Folds
from app.methods.validation.rows import Rows
from app.schemas.models import ModelReport
from app.services import outputs
from app.services.backend import Scope
from app.services.cache_keys import code_key
from app.services.catalog import Catalog
from app.services.coding import Coding
from app.services.models import RECIPE
from app.services.training_columns import ModelColumns, checked_folds, labelled_rows
from app.storage import StagedFile, stage
from app.tables.predictions import Template
from app.tables.stored import StoredTable, TableInfo
from app.worker.handlers.event_features import FeatureTable, feature_table, keep_features
from app.worker.handlers.handler import Handler, NewFile, Work, keep_files

# Roughly what the event features, the folds and the last fit take of a job's time.
_COSTS = (1, 7, 2)


@dataclass(frozen=True)
class Setting:
    """A model's recipe, and its way from a table to features."""

    work: Work
    recipe: Recipe
    columns: ModelColumns
    events: FeatureTable | None

    @classmethod
    def of(cls, work: Work, progress: Progress) -> "Setting":
        recipe = RECIPE.validate_python(work.options)
        events = feature_table(work, recipe.event_log, progress) if recipe.event_log else None
        return cls(work, recipe, ModelColumns.model_validate(work.inputs["columns"]), events)

    def features(self, table: StoredTable) -> tuple[pl.DataFrame, int]:
        """With the number of rows that have no events, where events are used."""
        frame = self.columns.frame(table)
        if self.events is None:
            return frame, 0
        return self.events.beside(frame, self.columns.entities(table))

    def validate(self, progress: Progress) -> tuple[Rows, Folds, Validated]:
        catalog, recipe = self.work.catalog, self.recipe
        features, eventless = self.features(catalog.table("train"))
        if self.events:
            self.events.require_some(features.height - eventless)
        rows = labelled_rows(catalog, recipe, features)
        folds = checked_folds(catalog, rows, recipe, recipe.repeats or 1)
        return rows, folds, recipe.validate_on(rows, folds, progress)

    def finish(self, rows: Rows, validated: Validated, progress: Progress) -> Fit:
        fit, wanted = validated.finish(progress), self.recipe.class_shares
        if rows.goal.is_regression:
            return fit
        shares = rows.goal.baseline(rows.targets) if fit.class_shares is None else fit.class_shares
        classes = Coding.of(self.work.catalog).classes
        if isinstance(wanted, dict):
            source, shares = shares, np.array([wanted[name] for name in classes])
            fit = replace(fit, predictor=Adjusted(fit.predictor, source, shares))
        return replace(fit, details=fit.details | {"class_shares": named(classes, shares)})

    def save(self, fit: Fit) -> StagedFile:
        path = self.work.scratch_file()
        with path.open("wb") as raw, gzip.GzipFile("", "wb", 1, raw, mtime=0) as file:
            pickle.dump(Fit(fit.predictor), file, pickle.HIGHEST_PROTOCOL)
        return stage(path)


@dataclass(frozen=True)
class Cache:
    file: StagedFile
    key: str

    def keep(self, scope: Scope) -> Json:
        scope.folder.keep(self.file)
        return {"cache_digest": self.file.digest, "cache_key": self.key}


@dataclass(frozen=True)
class Trained:
    file: NewFile
    cv_deviation: float | None
    report: Json
    columns: Json
    cache: Cache
    events: FeatureTable | None


def _eventless_warning(count: int, rows: str) -> list[str]:
    return [f"{count:,} {rows} rows have no events in the log."] if count else []


def train(work: Work, progress: Progress) -> Trained:
    catalog, coding, (loading, validating, fitting) = (
        work.catalog,
        Coding.of(work.catalog),
        steps(progress, _COSTS),
    )
    setting = Setting.of(work, loading)
    rows, folds, validated = setting.validate(validating)
    score, fit = (
        cross_score(validated.held_out, rows, folds),
        setting.finish(rows, validated, fitting),
    )
    test, eventless = setting.features(catalog.table("test"))
    file = work.new_file(coding.predictions(fit.predict(test)), "model", setting.recipe.recipe)
    file = work.with_out_of_fold(file, coding, validated.out_of_fold)

    kind = "stratified" if rows.groups is None else "grouped"
    report: Json = fit.details | {
        "validation": "time_ordered" if folds.in_time_order else kind,
        "fold_scores": score.fold_scores,
        "validated_rows": int(is_predicted(validated.out_of_fold).sum()),
        "importances": fit.importances,
        "warnings": setting.columns.warnings + _eventless_warning(eventless, "test"),
    }
    report["skipped"] = report.get("skipped", {}) | setting.columns.skipped
    return Trained(
        file,
        score.deviation,
        ModelReport.model_validate(report).model_dump(mode="json"),
        work.inputs["columns"],
        Cache(setting.save(fit), code_key()),
        setting.events,
    )


def publish_model(scope: Scope, job: Job, trained: Trained) -> Json:
    (submission,) = keep_files(scope, job, [trained.file])
    events = keep_features(scope, trained.events) if trained.events else None
    model = Model(
        competition_id=scope.competition.id,
        team_id=scope.team.id,
        submission_id=submission.id,
        recipe=job.options["recipe"],
        options=job.options,
        tables=job.tables,
        columns=trained.columns,
        cv_score=submission.cv_score,
        cv_deviation=trained.cv_deviation,
        report=trained.report | {"event_features": events},
        **trained.cache.keep(scope),
    )
    scope.session.add(model)
    scope.session.flush()
    return {
        "model": model.id,
        "submission": submission.id,
        "cv_score": model.cv_score,
        "warnings": trained.report["warnings"],
    }


@dataclass(frozen=True)
class Predicted:
    model: int
    file: StagedFile
    result: Json
    refitted: Cache | None
    events: FeatureTable | None


def _cached_fit(catalog: Catalog, digest: str | None) -> Fit | None:
    if digest:
        with suppress(FileNotFoundError), gzip.open(catalog.folder.fetch(digest)) as file:
            fit: Fit = pickle.load(file)  # Only `save` writes these.
            return fit
    return None


def predict(work: Work, progress: Progress) -> Predicted:
    catalog, inputs, (loading, validating, fitting) = (
        work.catalog,
        work.inputs,
        steps(progress, _COSTS),
    )
    setting, refitted = Setting.of(work, loading), None
    if (fit := _cached_fit(catalog, inputs["cache"].get(code_key()))) is None:
        training, _, validated = setting.validate(validating)
        fit = setting.finish(training, validated, fitting)
        refitted = Cache(setting.save(fit), code_key())

    rows = inputs["rows"]
    table = StoredTable(catalog.folder.file(rows["digest"]), TableInfo.model_validate(rows["info"]))
    features, eventless = setting.features(table)
    predictions = Coding.of(catalog).predictions(fit.predict(features))
    (path := work.scratch_file()).write_bytes(
        Template(catalog.form(), table.ids()).render(predictions)
    )
    result = {
        "rows": table.info.rows,
        "refitted": refitted is not None,
        "warnings": _eventless_warning(eventless, "new"),
    }
    return Predicted(inputs["model"], stage(path), result, refitted, setting.events)


def publish_predictions(scope: Scope, _job: Job, predicted: Predicted) -> Json:
    if predicted.refitted:
        model = scope.session.get_one(Model, predicted.model)
        for name, value in predicted.refitted.keep(scope).items():
            setattr(model, name, value)
    if predicted.events:
        keep_features(scope, predicted.events)
    output = outputs.add(scope, "predictions", predicted.file)
    return {"file": outputs.path_of(scope, output)} | predicted.result


TRAINING = Handler(train, publish_model)
PREDICTIONS = Handler(predict, publish_predictions)
