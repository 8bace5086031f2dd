"""Checking which columns of the event log are what, and finding its cached features."""

import polars as pl

from app.competitions.catalog import Catalog
from app.competitions.rows import find_column
from app.core.backend import Access, Scope
from app.core.queue import Lane
from app.errors import InvalidInputError, quote
from app.jobs import service as jobs
from app.jobs.schemas import JobRead
from app.methods.features.events.clock import DAY, unix_unit
from app.methods.features.events.columns import Events
from app.methods.recipes.recipe import Recipe
from app.tables.names import Names
from app.tables.stored import StoredTable
from app.training import outputs
from app.training.cache_keys import input_key
from app.training.columns import ModelColumns
from app.training.schemas.events import EVENT_FEATURES, EventInputs

_LARGEST_TIME = 1e21
# 1980 and 2100
_EARLIEST_DAY, _LAST_DAY = 3652, 47_482


def settle(catalog: Catalog, events: Events) -> Events:
    """Name the columns as the table names them."""
    table = catalog.table("events")

    def find(name: str, option: str) -> str:
        return find_column(table.info.types, name, f"events.{option}", "events")

    entity, time = find(events.entity, "entity"), find(events.time, "time")
    group = events.group and find(events.group, "group")
    attributes = list(dict.fromkeys(find(name, "attributes") for name in events.attributes))
    attributes = [name for name in attributes if name != group]
    if len({entity, time, group, *attributes}) < 3 + len(attributes):
        raise InvalidInputError("In `events`, the entity and the time need columns of their own.")

    _check_cells(table, entity, time, events.span_days)
    settled = {"entity": entity, "time": time, "group": group, "attributes": attributes}
    return events.model_copy(update=settled)


def _check_cells(table: StoredTable, entity: str, time: str, span_days: float | None) -> None:
    kind = table.info.types[time]
    if kind not in ("date", "number"):
        example = table.frame({time: "text"}, head=1000).to_series().drop_nulls().first()
        raise InvalidInputError(
            f"The times in {quote(time)}, such as {quote(example or '')}, cannot be read."
            " Write them as numbers, or as in 2024-12-31 23:59:59."
        )
    if kind == "date" and span_days:
        raise InvalidInputError("`span_days` is for times in unknown units, and these are dates.")
    for role, name, count in (
        ("entity", entity, table.gaps(entity, "text")),
        ("time", time, table.gaps(time, kind)),
    ):
        if count:
            raise InvalidInputError(
                f"{count:,} events have no readable {role} in {quote(name)}. Fix or remove them."
            )
    if kind == "number" and _latest(table, time) > _LARGEST_TIME:
        raise InvalidInputError(f"{quote(time)} has times beyond {_LARGEST_TIME:g}. Rescale them.")


def _latest(table: StoredTable, time: str) -> float:
    return float(table.scan(time, "number").select(pl.first().abs().max()).collect().item())


def time_warnings(catalog: Catalog, events: Events) -> list[str]:
    table = catalog.table("events")
    if events.span_days or table.info.types[events.time] == "date":
        return []
    latest = _latest(table, events.time)
    if _EARLIEST_DAY < latest * unix_unit(latest) / DAY < _LAST_DAY:
        return []
    return [
        f"The numbers in {quote(events.time)} do not look like Unix time, so hours of the day are"
        " unknown. Give `events.span_days`, the days from the first event to the last."
    ]


def with_entity(catalog: Catalog, recipe: Recipe, columns: ModelColumns) -> ModelColumns:
    """The column that names a row's entity: one called like the log's, or else the id."""
    assert recipe.event_log is not None
    train = catalog.table("train").info
    shared = [name for name in train.other_columns if Names(catalog.types("test")).find(name)]
    entity = Names(shared).find(recipe.event_log.entity) or train.id_column
    if entity is None:
        raise InvalidInputError(
            "The training table has no id column, nor one named"
            f" {quote(recipe.event_log.entity)}, by"
            " which its rows would find their events."
        )
    types = {name: kind for name, kind in columns.types.items() if name != entity}
    warnings = columns.warnings + time_warnings(catalog, recipe.event_log)
    return columns.model_copy(update={"entity": entity, "types": types, "warnings": warnings})


def cache_key(catalog: Catalog, events: Events) -> str:
    return input_key(catalog.table("events").digest, events.model_dump())


def cached_digest(scope: Scope, catalog: Catalog, events: Events | None) -> str | None:
    output = outputs.cached(scope, cache_key(catalog, events)) if events else None
    return output.digest if output else None


def plan(access: Access, events: Events) -> tuple[Catalog, Events]:
    with access.read() as scope:
        catalog = jobs.catalog_for_job(scope)
    return catalog, settle(catalog, events)


def enqueue(scope: Scope, catalog: Catalog, events: Events) -> JobRead:
    digest = cached_digest(scope, catalog, events)
    inputs, lane = EventInputs(event_features=digest), Lane.QUICK if digest else None
    return jobs.enqueue(scope, catalog, EVENT_FEATURES, events, inputs, lane)
