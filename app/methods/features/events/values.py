"""What each entity's values of one attribute are like: how many, how popular, in what shares."""

import numpy as np
import polars as pl
from scipy.linalg import eigh
from scipy.sparse import csr_array

from app.methods.arrays import Floats
from app.methods.features.events.log import ENTITY, GROUP, Dimension, Log, hashed

_FREQUENT_ONE_IN = 7600
"""The "Human or Robot?" write-up kept the values that had 1,000 of its 7.6 million events."""
_MOST_FREQUENT = 600
_MOST_SHARES = 50
_COMPONENTS = 20


def entropy(counts: pl.Expr) -> pl.Expr:
    """Measure the entropy in nats."""
    total = counts.sum()
    return (
        pl.when(pl.len() > 1).then(total.log() - (counts * counts.log()).sum() / total).otherwise(0)
    )


def value_features(pieces: list[pl.DataFrame], log: Log, dimension: Dimension) -> pl.DataFrame:
    name, value = dimension.name, pl.col(dimension.key).alias("value")
    counted = (piece.lazy().group_by(ENTITY, value).len("events") for piece in pieces)
    cells = pl.concat(pl.collect_all(counted))
    events, known = pl.col("events").cast(pl.Int64), pl.col("value").is_not_null()
    popularity = (
        cells.lazy()
        .group_by("value")
        .agg(entities=pl.len().cast(pl.Int64), total=events.sum())
        .collect()
    )
    summary = (
        cells.lazy()
        .filter(known)
        .join(popularity.lazy(), on="value")
        .group_by(ENTITY)
        .agg(
            pl.len().alias(f"distinct {name}"),
            entropy(events).alias(f"entropy of {name}"),
            (pl.col("entities").sum() / pl.len()).alias(f"popularity of {name} by entities"),
            (pl.col("total").sum() / pl.len()).alias(f"popularity of {name} by events"),
        )
    )
    totals = cells.lazy().group_by(ENTITY).agg(events.sum()).sort(ENTITY).collect()
    features = (
        totals.lazy()
        .select(ENTITY)
        .join(summary, on=ENTITY, how="left", maintain_order="left")
        .with_columns(pl.nth(1).fill_null(0))
        .collect()
    )
    if dimension.key == GROUP:
        return features
    frequent = _frequent(popularity, log, dimension)
    used = cells.join(frequent, on="value", nulls_equal=True).sort(ENTITY, "place")
    rows, places = used[ENTITY].to_numpy(), used["place"].to_numpy()
    shares = csr_array(
        (used["events"].to_numpy() / totals["events"].to_numpy()[rows], (rows, places)),
        shape=(totals.height, frequent.height),
    )
    labels = (_label(name, each) for each in frequent["label"].head(_MOST_SHARES))
    columns = dict(
        zip(
            labels,
            (shares @ np.eye(frequent.height, min(frequent.height, _MOST_SHARES))).T,
            strict=True,
        )
    )
    if frequent.height > _MOST_SHARES:
        components = principal_components(shares, _COMPONENTS).T
        columns |= {f"component {at + 1} of {name}": each for at, each in enumerate(components)}
    return features.hstack([pl.Series(label, each) for label, each in columns.items()])


def _label(name: str, value: object) -> str:
    if value is None:
        return f"share of missing {name}"
    return (
        f"share of {name}={repr(value).removesuffix('.0') if isinstance(value, float) else value}"
    )


def _frequent(popularity: pl.DataFrame, log: Log, dimension: Dimension) -> pl.DataFrame:
    """The commonest first. A value that only one entity uses tells no two others apart."""
    frequent = popularity.filter(
        pl.col("total") * _FREQUENT_ONE_IN >= log.events, pl.col("entities") > 1
    )
    wanted = frequent["value"].drop_nulls()
    # Frequent values nearly always turn up early, which spares reading the column again.
    for values in (dimension.values.head(40 * _FREQUENT_ONE_IN), dimension.values):
        labels = (
            values.select(label=pl.first(), value=hashed(pl.first()))
            .filter(pl.col("value").is_in(wanted.implode()))
            .unique("value")
            .collect(engine="streaming")
        )
        if labels.height == len(wanted):
            break
    return (
        frequent.join(labels, on="value", how="left")
        .sort("total", "label", descending=[True, False], nulls_last=True)
        .head(_MOST_FREQUENT)
        .with_row_index("place")
    )


def principal_components(shares: csr_array, count: int) -> Floats:
    """The rows' scores on the first components of the standardised columns."""
    rows, columns = shares.shape
    mean = shares.sum(axis=0) / rows
    covariance = ((shares.T @ shares).toarray() - rows * np.outer(mean, mean)) / rows
    deviation = np.sqrt(np.maximum(covariance.diagonal(), 1e-24))
    count = min(count, rows - 1)
    _, axes = eigh(
        covariance / np.outer(deviation, deviation), subset_by_index=[columns - count, columns - 1]
    )
    axes = axes[:, ::-1]
    # An axis has no sign of its own.
    axes = axes * np.sign(axes[np.abs(axes).argmax(axis=0), np.arange(count)]) / deviation[:, None]
    scores: Floats = shares @ axes - mean @ axes
    return scores
