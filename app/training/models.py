"""Asking for models and their predictions, and reading their reports."""

import io
from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from app.competitions import extra_rows
from app.competitions.catalog import FEATURE_TABLES, Catalog, load_catalog
from app.competitions.rows import (
    checked_folds,
    labelled_rows,
    settle_validation,
)
from app.competitions.suitability import MODELS, MOVED_SHARES, require
from app.core.backend import Access, Scope
from app.core.paging import Paging, page
from app.core.queue import Lane
from app.core.schemas import Page
from app.core.uploads import Upload
from app.db.base import Json
from app.db.models import Model
from app.errors import InvalidInputError, NotFoundError, quote
from app.jobs import service as jobs
from app.jobs.schemas import JobRead
from app.methods.recipes.options import FoldOptions
from app.methods.recipes.recipe import Recipe
from app.methods.recipes.searching import Searching
from app.methods.validation.folds import NEVER_HELD_OUT
from app.probing import class_shares
from app.storage import StagedFile
from app.tables.new_rows import parse_new_rows
from app.tables.source import table_limits
from app.tables.stored import TableInfo
from app.training import event_logs
from app.training.cache_keys import model_key
from app.training.columns import ModelColumns, settle_columns
from app.training.schemas.models import (
    PREDICTIONS,
    TRAINING,
    ModelInputs,
    ModelRead,
    ModelReport,
    ModelSummary,
    PinnedRows,
    PredictionInputs,
)

_SMALL_TABLE_ROWS = 3000
_SMALL_TABLE_REPEATS = 3


@dataclass(frozen=True)
class TrainingPlan:
    catalog: Catalog
    recipe: Recipe
    """With every default that depends on the tables settled."""
    columns: ModelColumns


def plan(access: Access, recipe: Recipe) -> TrainingPlan:
    """All that can be refused, found out before the write lock is taken."""
    with access.read() as scope:
        catalog = jobs.catalog_for_job(scope)
    require(catalog, MODELS)
    train = catalog.table("train")
    asked = recipe
    recipe, columns = settle_columns(catalog, settle_validation(catalog, recipe))
    if not asked.time_column and columns.types.get(recipe.time_column or "") == "number":
        columns.warnings.append(
            f"The test rows come later in {quote(recipe.time_column)}, so the folds go by it. Give"
            " `time_column: null` for random folds."
        )
    if recipe.event_log:
        recipe = recipe.model_copy(update={"events": event_logs.settle(catalog, recipe.event_log)})
        columns = event_logs.with_entity(catalog, recipe, columns)
    elif not columns.types:
        raise InvalidInputError(
            "`train` and `test` have no feature in common. To learn from the `events` table,"
            " name its columns in `events`."
        )
    elif "events" in catalog.tables:
        columns.warnings.append("The `events` table was not used. Name its columns in `events`.")

    if recipe.extra_rows and extra_rows.EXTRA in catalog.tables:
        extra_rows.require_like_train(catalog)
        columns.warnings.extend(extra_rows.missing_warning(catalog, columns.needed))

    if recipe.class_shares is not None:
        require(catalog, MOVED_SHARES)
        with access.read() as scope:
            shares, _ = class_shares.settle(
                scope, catalog, recipe.class_shares, recipe.time_column, "class_shares"
            )
        recipe = recipe.model_copy(update={"class_shares": shares})
    if recipe.time_column and (recipe.repeats or 1) > 1:
        raise InvalidInputError("Folds in time order are the same each time. Leave `repeats` out.")
    quick = recipe.repeats_on_small_tables and train.info.rows <= _SMALL_TABLE_ROWS
    repeats = recipe.repeats or (_SMALL_TABLE_REPEATS if quick and not recipe.time_column else 1)
    rows = labelled_rows(catalog, recipe, pl.DataFrame())
    folds = checked_folds(catalog, rows, recipe, repeats)
    schema = columns.frame(train, head=0).schema
    for own in rows:
        if objection := recipe.objection(recipe.summary(schema, own, folds)):
            raise InvalidInputError(f"`{recipe.recipe}` cannot do this: {objection}")
    if train.info.weight_column and not recipe.fits_weights:
        columns.warnings.append(
            f"`{recipe.recipe}` learns from all rows alike. Its validation and decision"
            " rule are weighted."
        )
    if recipe.time_limit and not isinstance(recipe, Searching):
        columns.warnings.append(
            f"`{recipe.recipe}` has a fixed amount of work, so it has no time limit."
        )
    if (recipe.time_limit or 0) >= (most := access.backend.settings.job_time_limit_seconds):
        raise InvalidInputError(
            f"This service ends a job after {most:g} seconds. Ask for a shorter `time_limit`, or"
            " raise LEADLINE_JOB_TIME_LIMIT_SECONDS."
        )
    return TrainingPlan(catalog, recipe.model_copy(update={"repeats": repeats}), columns)


def enqueue(scope: Scope, planned: TrainingPlan) -> JobRead:
    catalog, recipe = planned.catalog, planned.recipe
    features = event_logs.cached_digest(scope, catalog, recipe.event_log)
    inputs = ModelInputs(columns=planned.columns, event_features=features)
    return jobs.enqueue(scope, catalog, TRAINING, recipe, inputs)


def folds_file(access: Access, options: FoldOptions) -> bytes:
    with access.read() as scope:
        catalog = load_catalog(scope)
    options = settle_validation(catalog, options)
    folds = checked_folds(catalog, labelled_rows(catalog, options, pl.DataFrame()), options, 1)
    fold = pl.Series("fold", folds.of_rows[0]).replace(NEVER_HELD_OUT, None)
    file = io.BytesIO()
    pl.DataFrame([*catalog.table("train").written_ids(catalog.roles.id_columns), fold]).write_csv(
        file
    )
    return file.getvalue()


def find(scope: Scope, model_id: int, *, own: bool = False) -> Model:
    model = scope.session.scalar(scope.visible(Model).where(Model.id == model_id))
    if model is None or (own and model.team_id != scope.team.id):
        raise NotFoundError(f"Your team has no model {model_id} in this competition.")
    return model


def list_page(scope: Scope, paging: Paging) -> Page[ModelSummary]:
    return page(scope.session, scope.visible(Model), paging, ModelSummary.model_validate)


def of_submissions(scope: Scope, ids: Sequence[int]) -> dict[int, ModelSummary]:
    rows = scope.session.scalars(scope.visible(Model).where(Model.submission_id.in_(ids)))
    return {each.submission_id: ModelSummary.model_validate(each) for each in rows}


def read(scope: Scope, model_id: int) -> ModelRead:
    model = find(scope, model_id)
    return ModelRead(
        **dict(ModelSummary.model_validate(model)), **dict(ModelReport.model_validate(model.report))
    )


@dataclass(frozen=True)
class NewRows:
    file: StagedFile
    info: TableInfo


def admit_rows(access: Access, model_id: int) -> tuple[Catalog, ModelColumns]:
    with access.read() as scope:
        jobs.catalog_for_job(scope)
        model = find(scope, model_id, own=True)
        return load_catalog(scope, model.tables), ModelColumns.model_validate(model.columns)


def read_rows(access: Access, catalog: Catalog, columns: ModelColumns, upload: Upload) -> NewRows:
    source = upload.source(table_limits(access.backend.settings))
    out, others = source.scratch_file(), catalog.infos(FEATURE_TABLES)
    info = parse_new_rows(source, catalog.roles, columns.needed, others, out)
    return NewRows(catalog.folder.stage(out), info)


def _chosen_members(report: ModelReport, targets: Sequence[str]) -> list[list[Json]]:
    parts = [report.targets[name] for name in targets] if report.targets else [report]
    return [each.chosen["members"] for each in parts if "members" in each.chosen]


def enqueue_predictions(scope: Scope, model_id: int, rows: NewRows) -> JobRead:
    model = find(scope, model_id, own=True)
    catalog, recipe = load_catalog(scope, model.tables), TRAINING.read_options(model.options)
    scope.folder.keep(rows.file)
    inputs = PredictionInputs(
        model=model.id,
        columns=ModelColumns.model_validate(model.columns),
        cache={model.cache_key: model.cache_digest},
        event_features=event_logs.cached_digest(scope, catalog, recipe.event_log),
        chosen=_chosen_members(ModelReport.model_validate(model.report), catalog.roles.targets),
        rows=PinnedRows(digest=rows.file.digest, info=rows.info),
    )
    lane = Lane.QUICK if model.cache_key == model_key() else None
    return jobs.enqueue(scope, catalog, PREDICTIONS, recipe, inputs, lane)
