"""The jobs that train a model, and that predict new rows with it."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from app.core.backend import Scope
from app.db.base import Json
from app.db.models import Job, Model
from app.jobs.handler import Handler, Work
from app.ledger.new_files import NewFile, keep_files
from app.methods.arrays import Progress
from app.methods.recipes.recipe import Recipe
from app.methods.recipes.searching import Searching
from app.methods.validation.cross import mean_importances
from app.storage import StagedFile, stage
from app.tables.predictions import Predictions
from app.tables.stored import StoredTable
from app.training import outputs
from app.training.cache_keys import library_key, model_key
from app.training.jobs.event_features import FeatureTable, keep_features
from app.training.jobs.fitting import TrainedTarget, Trainer
from app.training.schemas.models import (
    PREDICTIONS,
    TRAINING,
    ModelInputs,
    ModelReport,
    ModelResult,
    PredictionInputs,
    PredictionsResult,
)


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
    report: ModelReport
    columns: Json
    cache: Cache
    events: FeatureTable | None


def _eventless_warning(count: int, rows: str) -> list[str]:
    return [f"{count:,} {rows} rows have no events in the log."] if count else []


def train(work: Work[Recipe, ModelInputs], progress: Progress) -> Trained:
    catalog, recipe, columns = work.catalog, work.options, work.inputs.columns
    trainer = Trainer.of(work, progress)
    targets = trainer.train()
    pipelines = [each.pipeline for each in targets]
    test, eventless = trainer.predict(pipelines, catalog.table("test"))
    own = slice(catalog.table("train").info.rows)  # Any extra rows come after these.
    out_of_fold = [
        task_type.predictions(each.validated.outputs[own], each.validated.decisions[own])
        for task_type, each in zip(catalog.task_types, targets, strict=True)
    ]
    file = NewFile.made_by(work, test, "model", recipe.recipe).with_out_of_fold(
        work, Predictions.join(out_of_fold)
    )
    report = _details(targets, catalog.roles.targets)
    folds = np.array([each.validated.fold_scores for each in targets], dtype=np.float64).mean(
        axis=0
    )
    report |= {
        "validation": "time_ordered"
        if recipe.time_column
        else "grouped"
        if recipe.group_column or recipe.day_column
        else "stratified",
        "fold_scores": folds[~np.isnan(folds)].tolist(),
        "validated_rows": file.draft.cv_rows,
        "extra_rows": len(trainer.extra or ()),
        "skipped": report.get("skipped", {}) | columns.skipped,
        "warnings": columns.warnings
        + _eventless_warning(eventless, "test")
        + _lost_trials(targets),
    }
    cache = Cache(trainer.save(pipelines), model_key())
    return Trained(
        file, ModelReport.model_validate(report), columns.model_dump(), cache, trainer.events
    )


def _lost_trials(targets: list[TrainedTarget]) -> list[str]:
    tables: list[Any] = [each.pipeline.fit.details.get("tuning", []) for each in targets]
    errors = (trial["error"] for table in tables for trial in table if "error" in trial)
    return [f"A trial was left out. {error}" for error in dict.fromkeys(errors)]


def help_to_train(work: Work[Recipe, ModelInputs], progress: Progress) -> None:
    Trainer.of(work, progress).search()


def _details(targets: list[TrainedTarget], names: tuple[str, ...]) -> Json:
    """What the fit says of itself. With several targets, each has a part of its own."""
    own = [
        each.pipeline.fit.details | {"importances": each.pipeline.fit.importances}
        for each in targets
    ]
    if len(targets) == 1:
        return own[0]
    return {
        "importances": mean_importances([each.pipeline.fit.importances for each in targets]),
        "targets": {
            name: details | {"cv_score": each.validated.score}
            for name, details, each in zip(names, own, targets, strict=True)
        },
    }


def publish_model(scope: Scope, job: Job, trained: Trained) -> ModelResult:
    (submission,) = keep_files(scope, job, [trained.file])
    events = keep_features(scope, trained.events) if trained.events else None
    fold_scores = trained.report.fold_scores
    model = Model(
        competition_id=scope.competition.id,
        team_id=scope.team.id,
        submission_id=submission.id,
        recipe=job.options["recipe"],
        options=job.options,
        tables=job.tables,
        columns=trained.columns,
        cv_score=submission.cv_score,
        cv_deviation=float(np.std(fold_scores, ddof=1)) if len(fold_scores) > 1 else None,
        report=trained.report.model_dump(mode="json") | {"event_features": events},
        **trained.cache.keep(scope),
    )
    scope.session.add(model)
    scope.session.flush()
    return ModelResult(
        model=model.id,
        submission=submission.id,
        cv_score=model.cv_score,
        warnings=trained.report.warnings,
    )


@dataclass(frozen=True)
class Predicted:
    model: int
    file: StagedFile
    rows: int
    warnings: list[str]
    refitted: Cache | None
    events: FeatureTable | None


def predict(work: Work[Recipe, PredictionInputs], progress: Progress) -> Predicted:
    catalog, inputs, trainer, refitted = work.catalog, work.inputs, Trainer.of(work, progress), None
    usable = (digest for key, digest in inputs.cache.items() if key.startswith(library_key()))
    if (pipelines := trainer.load(next(usable, None))) is None:
        pipelines = [each.pipeline for each in trainer.train()]
        refitted = Cache(trainer.save(pipelines), model_key())
    table = StoredTable(catalog.folder.file(inputs.rows.digest), inputs.rows.info)
    predictions, eventless = trainer.predict(pipelines, table)
    (path := work.scratch_file()).write_bytes(catalog.template_for(table).render(predictions))
    warnings = _eventless_warning(eventless, "new")
    if refitted and isinstance(work.options, Searching) and not inputs.chosen:
        warnings.append(
            "This model is from before its recipe was a search. It has been trained anew, so its"
            " predictions differ from its submission's."
        )
    return Predicted(inputs.model, stage(path), table.info.rows, warnings, refitted, trainer.events)


def publish_predictions(scope: Scope, _job: Job, predicted: Predicted) -> PredictionsResult:
    model = scope.session.get_one(Model, predicted.model)
    model.cache_key = model_key()  # Today's code has borne the model out, or fitted it again.
    if predicted.refitted:
        for name, value in predicted.refitted.keep(scope).items():
            setattr(model, name, value)
    if predicted.events:
        keep_features(scope, predicted.events)
    return PredictionsResult(
        file=outputs.path_of(scope, outputs.add(scope, "predictions", predicted.file)),
        rows=predicted.rows,
        refitted=predicted.refitted is not None,
        warnings=predicted.warnings,
    )


HANDLERS = (
    Handler(TRAINING, train, publish_model, help=help_to_train),
    Handler(PREDICTIONS, predict, publish_predictions),
)
