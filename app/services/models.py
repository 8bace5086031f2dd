"""Asking for models and their predictions, and reading their reports."""

import io
from dataclasses import dataclass

import polars as pl
from pydantic import TypeAdapter

from app.db.models import Model
from app.errors import InvalidInputError, NotFoundError
from app.methods.recipes.options import Validation
from app.methods.recipes.recipe import Recipe
from app.methods.validation.folds import NEVER_HELD_OUT
from app.queue import Lane
from app.schemas.common import Page
from app.schemas.jobs import JobRead
from app.schemas.models import ModelRead, ModelReport, ModelRequest, ModelSummary
from app.services import class_shares, event_logs, jobs
from app.services.backend import Access, Scope
from app.services.cache_keys import code_key
from app.services.catalog import FEATURE_TABLES, Catalog, load_catalog
from app.services.evidence import require_metric
from app.services.paging import Order, Paging, page
from app.services.training_columns import (
    ModelColumns,
    checked_folds,
    labelled_rows,
    settle_columns,
    settle_validation,
)
from app.services.uploads import Upload
from app.storage import StagedFile
from app.tables.data_tables import parse_new_rows
from app.tables.source import table_limits
from app.tables.stored import TableInfo

RECIPE = TypeAdapter(ModelRequest)

_SMALL_TABLE_ROWS = 3000
_SMALL_TABLE_REPEATS = 3


@dataclass(frozen=True)
class Plan:
    catalog: Catalog
    recipe: Recipe
    """With every default that depends on the tables settled."""
    columns: ModelColumns


def plan(access: Access, recipe: Recipe) -> Plan:
    """All that can be refused, found out before the write lock is taken."""
    with access.read() as scope:
        catalog = jobs.catalog_for_job(scope)
    train = catalog.table("train")
    recipe, columns = settle_columns(catalog, settle_validation(catalog, recipe))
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

    if recipe.class_shares is not None:
        require_metric(catalog, "`class_shares`", ["log_loss", "accuracy"], binary=False)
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
    outline = recipe.outline(columns.frame(train, head=0).schema, rows.goal, len(rows), folds)
    if objection := recipe.objection(outline):
        raise InvalidInputError(f"`{recipe.recipe}` cannot do this: {objection}")
    return Plan(catalog, recipe.model_copy(update={"repeats": repeats}), columns)


def enqueue(scope: Scope, planned: Plan) -> JobRead:
    catalog, recipe = planned.catalog, planned.recipe
    inputs = {
        "columns": planned.columns.model_dump(),
        "event_features": event_logs.cached_digest(scope, catalog, recipe.event_log),
    }
    return jobs.enqueue(scope, catalog, kind="model", lane=Lane.LONG, options=recipe, inputs=inputs)


def folds_file(access: Access, options: Validation) -> bytes:
    with access.read() as scope:
        catalog = load_catalog(scope)
    options = settle_validation(catalog, options)
    folds = checked_folds(catalog, labelled_rows(catalog, options, pl.DataFrame()), options, 1)
    fold = pl.Series("fold", folds.of_rows[0]).replace(NEVER_HELD_OUT, None)
    file = io.BytesIO()
    pl.DataFrame([catalog.table("train").ids().alias(catalog.task.id_column), fold]).write_csv(file)
    return file.getvalue()


def find(scope: Scope, model_id: int, *, own: bool = False) -> Model:
    model = scope.session.scalar(scope.visible(Model).where(Model.id == model_id))
    if model is None or (own and model.team_id != scope.team.id):
        raise NotFoundError(f"Your team has no model {model_id} in this competition.")
    return model


def list_page(scope: Scope, paging: Paging, *, newest_first: bool = False) -> Page[ModelSummary]:
    query = scope.visible(Model)
    return page(
        scope.session, query, paging, ModelSummary.model_validate, Order(descending=newest_first)
    )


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
    info = parse_new_rows(source, catalog.task, columns.needed, others, out)
    return NewRows(catalog.folder.stage(out), info)


def enqueue_predictions(scope: Scope, model_id: int, rows: NewRows) -> JobRead:
    model = find(scope, model_id, own=True)
    catalog, recipe = load_catalog(scope, model.tables), RECIPE.validate_python(model.options)
    scope.folder.keep(rows.file)
    inputs = {
        "model": model.id,
        "columns": model.columns,
        "cache": {model.cache_key: model.cache_digest},
        "event_features": event_logs.cached_digest(scope, catalog, recipe.event_log),
        "rows": {"digest": rows.file.digest, "info": rows.info.model_dump()},
    }
    lane = Lane.QUICK if model.cache_key == code_key() else Lane.LONG
    return jobs.enqueue(
        scope, catalog, kind="predictions", lane=lane, options=recipe, inputs=inputs
    )
