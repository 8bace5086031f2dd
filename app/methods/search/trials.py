"""A trial is one candidate, run through all the folds."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from app.methods.arrays import Floats, Integers, Progress
from app.methods.effort import in_parallel
from app.methods.options import Options
from app.methods.search.candidates import Candidate
from app.methods.search.models import Model
from app.methods.search.table import EncodedRows
from app.methods.validation.cross import Fit, mean_importances
from app.methods.validation.folds import Split
from app.methods.validation.rows import Rows

_MOST_ROWS_AHEAD = 10_000


@dataclass(frozen=True)
class Trial:
    settings: Options
    """A settled candidate, or a recipe."""
    name: str
    extrapolates: bool
    out_of_fold: Floats
    importances: dict[str, float]
    fitted: list[Model] | Fit
    """The folds' models, or a recipe's final one."""
    ahead: list[Floats] = field(default_factory=list)
    """Each fold's outputs for its `rows_ahead`, if the folds are in time order."""
    seconds_a_row: float = 0
    """What a prediction takes."""
    number: int = 0
    seconds: float = 0


def rows_ahead(rows: Rows, split: Split) -> Integers:
    """Find the later rows that are no further from a fold's past than test rows are from theirs."""
    assert rows.times is not None
    end = rows.times[split.train].max()
    last = max(end + rows.horizon, rows.times[split.held_out].max())
    is_ahead = (rows.times > end) & (rows.times <= last)
    found = np.flatnonzero(is_ahead if rows.is_extra is None else is_ahead & ~rows.is_extra)
    return np.sort(np.random.default_rng(0).permutation(found)[:_MOST_ROWS_AHEAD])


def run_trial(
    candidate: Candidate,
    table: EncodedRows,
    splits: Sequence[Split],
    progress: Progress,
    *,
    looks_ahead: bool = True,
) -> Trial:
    rows, (settled, models) = table.rows, candidate.fit(table, splits, progress)

    def predict(parts: list[Integers]) -> list[tuple[Floats, float]]:
        def one(at: int) -> tuple[Floats, float]:
            start = time.thread_time()
            return models[at].predict(table.encoded.take(parts[at])), time.thread_time() - start

        return in_parallel(one, range(len(splits)))

    outputs, seconds = zip(*predict([each.held_out for each in splits]), strict=True)
    sums, counts = np.zeros((len(rows), rows.task.width)), np.zeros((len(rows), 1))
    for split, own in zip(splits, outputs, strict=True):
        if not np.isfinite(own).all():
            raise FloatingPointError("Its predictions are not finite.")
        sums[split.held_out] += own
        counts[split.held_out] += 1
    ahead = []
    if looks_ahead and rows.times is not None:
        ahead = predict([rows_ahead(rows, each) for each in splits])
    return Trial(
        settled,
        candidate.learner,
        candidate.extrapolates,
        sums / np.where(counts > 0, counts, np.nan),
        mean_importances([each.importances(table.encoder) for each in models]),
        models if rows.times is None else [],  # They lack the latest rows, so they are of no use.
        [own for own, _ in ahead],
        sum(seconds) / counts.sum() * (len(models) if rows.times is None else 1),
    )
