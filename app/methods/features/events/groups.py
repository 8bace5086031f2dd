"""How each entity acts within groups. Events of one moment share that moment's credit equally."""

import polars as pl

from app.methods.arrays import Progress
from app.methods.effort import in_parallel
from app.methods.features.events.clock import SECOND
from app.methods.features.events.log import ENTITY, GROUP, PERIOD, TIME, Log


def group_features(log: Log, progress: Progress) -> pl.DataFrame:
    parts = in_parallel(_sums, log.pieces(GROUP, ENTITY, TIME, PERIOD), progress)
    answers, last, groups = pl.col("answers"), pl.col("last").sum(), pl.col("groups").sum()
    return (
        pl.concat(parts)
        .lazy()
        .group_by(ENTITY, PERIOD)
        .sum()
        .with_columns(pl.when(answers > 0).then(pl.col("wait", "log_wait") / answers))
        .group_by(ENTITY)
        .agg(
            pl.col("wait").mean().alias("mean response time"),
            pl.col("log_wait").mean().alias("mean log response time"),
            last.alias("count of last places"),
            (last / groups).alias("rate of last places"),
            (pl.col("duration").sum() / groups).alias("mean group duration"),
        )
        .collect()
    )


def _sums(piece: pl.DataFrame) -> pl.DataFrame:
    """Sum by entity and period. Times are in seconds."""
    time, group, period, tied = pl.col(TIME), pl.col(GROUP), pl.col(PERIOD), pl.col("tied")
    opens, closes = group.ne_missing(group.shift()), group.ne_missing(group.shift(-1))
    is_new = opens | (time != time.shift())
    row = pl.int_range(pl.len())

    def from_first(starts: pl.Expr, value: pl.Expr) -> pl.Expr:
        return pl.when(starts).then(value).forward_fill()

    def from_last(ends: pl.Expr, value: pl.Expr) -> pl.Expr:
        return pl.when(ends).then(value).backward_fill()

    # The first moment of a group in a period answers nothing, which -1 marks.
    gap = pl.when(opens | (period != period.shift())).then(-1).otherwise(time.diff())
    wait = pl.when(pl.col("gap") >= 0).then(pl.col("gap") / SECOND / tied)
    return (
        piece.lazy()
        .with_columns(group.rank("dense"))
        .sort(GROUP, TIME)
        .with_columns(
            gap=from_first(is_new, gap),
            tied=from_last(is_new.shift(-1, fill_value=True), row) - from_first(is_new, row) + 1,
            start=from_first(opens, time),
            end=from_last(closes, time),
            joins=(group.cast(pl.UInt64) * 2**32 + pl.col(ENTITY)).is_first_distinct(),
        )
        .select(
            ENTITY,
            PERIOD,
            answers=wait.is_not_null(),
            wait=wait,
            log_wait=wait.log1p(),
            last=(time == pl.col("end")) / tied,
            groups="joins",
            duration=pl.col("joins") * (pl.col("end") - pl.col("start")) / SECOND,
        )
        .group_by(ENTITY, PERIOD)
        .sum()
        .collect()
    )
