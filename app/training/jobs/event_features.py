"""The job that turns the event log into a feature table, and models' use of that table."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from app.core.backend import Scope
from app.db.models import Job
from app.errors import InvalidInputError, quote
from app.jobs.handler import Handler, Work
from app.methods.arrays import Progress
from app.methods.features.events import event_features
from app.methods.features.events.columns import Events
from app.storage import StagedFile, stage
from app.tables.ids import UNKNOWN, IdIndex
from app.training import event_logs, outputs
from app.training.schemas.events import EVENT_FEATURES, EventFeaturesResult, EventInputs


@dataclass(frozen=True)
class FeatureTable:
    """A Parquet file whose first column names the entities."""

    path: Path
    cache_key: str
    staged: StagedFile | None
    """None if it came from the cache."""

    def read(self) -> pl.DataFrame:
        return pl.read_parquet(self.path, glob=False)

    def beside(self, frame: pl.DataFrame, entities: pl.Series) -> tuple[pl.DataFrame, int]:
        """The frame with its rows' features added, and the number of rows that have none."""
        table = self.read()
        positions = pl.Series(IdIndex(table.to_series()).locate(entities.fill_null("")))
        positions = positions.replace(UNKNOWN, None)
        features = [column.gather(positions).cast(pl.Float64) for column in table.get_columns()[1:]]
        own = [
            each.alias(f"{each.name} (table)") if each.name in table.columns[1:] else each
            for each in frame
        ]
        return pl.DataFrame(own + features), positions.null_count()

    def require_some(self, rows_with_events: int) -> None:
        if not rows_with_events:
            entities = self.read().to_series()
            raise InvalidInputError(
                f"No training row has an event: the log's entities, such as {quote(entities[0])},"
                f" are not the table's ids. Is {quote(entities.name)} the right `entity`?"
            )


def feature_table(work: Work[Any, Any], events: Events, progress: Progress) -> FeatureTable:
    catalog = work.catalog
    key = event_logs.cache_key(catalog, events)
    if digest := work.inputs.event_features:
        return FeatureTable(catalog.folder.fetch(digest), key, None)
    table = catalog.table("events")

    def column(name: str) -> pl.LazyFrame:
        # Entities are ids, which stay as they are written.
        return table.scan(name, "text" if name == events.entity else table.info.types[name])

    event_features(column, events, progress).write_parquet(path := work.scratch_file())
    return FeatureTable(path, key, stage(path))


def keep_features(scope: Scope, table: FeatureTable) -> str:
    """Returns the path to download it from."""
    output = outputs.cached(scope, table.cache_key)
    if output is None:
        staged = table.staged or StagedFile(table.path, table.path.name)
        output = outputs.add(scope, "event_features", staged, table.cache_key)
    return outputs.path_of(scope, output)


def compute(
    work: Work[Events, EventInputs], progress: Progress
) -> tuple[FeatureTable, EventFeaturesResult]:
    table = feature_table(work, work.options, progress)
    entities, columns = table.read().shape
    return table, EventFeaturesResult(
        file="",
        entities=entities,
        features=columns - 1,
        cached=table.staged is None,
        warnings=event_logs.time_warnings(work.catalog, work.options),
    )


def publish(
    scope: Scope, _job: Job, outcome: tuple[FeatureTable, EventFeaturesResult]
) -> EventFeaturesResult:
    return outcome[1].model_copy(update={"file": keep_features(scope, outcome[0])})


HANDLER = Handler(EVENT_FEATURES, compute, publish)
