"""When each entity acts: by hour of the day, in each period, and from one event to the next."""

import numpy as np
import polars as pl

from app.methods.features.events.clock import DAY, HOUR, MINUTE, SECOND
from app.methods.features.events.columns import EVENT_COUNT
from app.methods.features.events.log import ENTITY, PERIOD, TIME, Log
from app.methods.features.events.values import entropy

_QUANTILES = (0, 10, 25, 50, 75, 90)
_HOURS = range(24)


def timing_features(piece: pl.DataFrame, log: Log) -> pl.DataFrame:
    rows = piece.select(ENTITY, PERIOD, TIME).sort(ENTITY, TIME).lazy()
    queries = [_activity(rows), _gaps(rows), _bursts(rows), _hours(rows, log.days)]
    *tables, hours = pl.collect_all(queries, engine="in-memory")
    return pl.concat([*tables, _by_hour(hours)], how="align_left")


def _activity(rows: pl.LazyFrame) -> pl.LazyFrame:
    """Within each period, so that the breaks between them do not count as time."""
    time, events, active = pl.col(TIME), pl.col("events"), pl.col("active")
    return (
        rows.group_by(ENTITY, PERIOD)
        .agg(events=pl.len(), active=(time.max() - time.min()) / SECOND)
        .group_by(ENTITY)
        .agg(
            events.sum().alias(EVENT_COUNT),
            pl.len().alias("count of periods"),
            active.sum().alias("time active"),
            (events / active).filter(active > 0).mean().alias("events per second"),
        )
    )


def _gaps(rows: pl.LazyFrame) -> pl.LazyFrame:
    continues = (pl.col(ENTITY).diff() == 0) & (pl.col(PERIOD) == pl.col(PERIOD).shift())
    gap = pl.col("gap")
    return (
        rows.select(ENTITY, gap=pl.when(continues).then(pl.col(TIME).diff() / SECOND))
        .drop_nulls()
        .group_by(ENTITY)
        .agg(
            *(
                gap.quantile(at / 100, "linear").alias(f"own gap, percentile {at}")
                for at in _QUANTILES
            ),
            (gap <= 1).mean().alias("share of own gaps within a second"),
            # Goh and Barabasi's: -1 for clockwork, 0 for random times, near 1 for bursts.
            ((gap.std() - gap.mean()) / (gap.std() + gap.mean())).alias("burstiness"),
        )
    )


def _bursts(rows: pl.LazyFrame) -> pl.LazyFrame:
    by_minute = rows.group_by(ENTITY, pl.col(TIME) // MINUTE).len()
    return by_minute.group_by(ENTITY).agg(pl.col("len").max().alias("most events in a minute"))


def _hours(rows: pl.LazyFrame, days: int) -> pl.LazyFrame:
    """A day on which the entity did nothing counts as a share of zero in every hour."""
    events, hour, daily = pl.col("events"), pl.col("hour"), pl.col("daily")
    mean = daily.sum() / days
    squares = (
        pl.len() * daily.var(ddof=0)
        + pl.len() * (daily.mean() - mean) ** 2
        + (days - pl.len()) * mean**2
    )
    return (
        rows.group_by(ENTITY, hour=pl.col(TIME) // HOUR)
        .len("events")
        .with_columns(daily=events / events.sum().over(ENTITY, hour // (DAY // HOUR)))
        .group_by(ENTITY, hour % len(_HOURS))
        .agg(events.sum(), variance=squares / max(days - 1, 1))
        .with_columns(
            share=events / events.sum().over(ENTITY), entropy=entropy(events).over(ENTITY)
        )
    )


def _by_hour(hours: pl.DataFrame) -> pl.DataFrame:
    """Turn a row for each entity and hour into a column for each hour."""
    entities, first, rows = np.unique(hours[ENTITY], return_index=True, return_inverse=True)
    shares, variances = np.zeros((2, len(_HOURS), len(entities)))
    shares[hours["hour"], rows], variances[hours["hour"], rows] = hours["share"], hours["variance"]
    return pl.DataFrame(
        {ENTITY: entities, "entropy of hours": hours["entropy"].gather(first)}
        | {f"share of hour {hour}": shares[hour] for hour in _HOURS}
        | {f"variance of hour {hour}": variances[hour] for hour in _HOURS}
        | {"sum of hour variances": variances.sum(axis=0)}
    )
