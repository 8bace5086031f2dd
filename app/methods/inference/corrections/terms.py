"""The corrections that the board can make, as functions of one column each."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
from numpy.typing import NDArray

from app.methods.arrays import Floats, Integers, Singles
from app.methods.effort import in_parallel
from app.methods.inference.board import Pool
from app.methods.inference.dataset import Dataset
from app.methods.inference.feature_table import rows_of

_SAMPLED_ROWS = 6000
_BINS, _TIME_BINS = 32, 96
_WAVES, _TIME_WAVES = 6, 16
_DECAY, _TIME_DECAY = 1.5, 2
_LEAST_SUSPICION = 0.05
_LEVELS = 60
_MOST_IN_FULL, _MOST_COLUMNS = 40, 300
_CELLS_PER_READ = 8_000_000
_FEWEST_ROWS, _SMOOTHING_ROWS = 5, 10


@dataclass(frozen=True)
class Term:
    column: str
    group: str
    codes: NDArray[np.int16]
    """Each test row's bin or level."""
    table: Singles
    """Codes by waves or indicators. Each has a mean of 0 and a mean square of 1 among the rows."""
    shares: Floats
    """Their parts of the group's prior variance, in proportion."""
    levels: Sequence[str] | None = None
    """For a category, the codes' names."""


@dataclass(frozen=True)
class _Coded:
    """A column as bins or levels."""

    name: str
    codes: NDArray[np.int16]
    train_codes: NDArray[np.int16]
    """Of a sample of the training rows."""
    sample: Integers
    levels: list[str] | None

    @cached_property
    def shares(self) -> tuple[Floats, Floats]:
        """Each code's share of the test rows, and of the training rows."""
        size = max(self.codes.max(), self.train_codes.max()) + 1
        test, train = (
            np.bincount(each, minlength=size)
            for each in (self.codes[self.sample], self.train_codes)
        )
        return test / test.sum(), (train + 0.5) / (train.sum() + size / 2)

    def suspicion(self, signal: Floats) -> float:
        """A model is most likely wrong in what it leans on, and in values that it seldom saw."""
        codes, (test, train) = self.codes[self.sample], self.shares
        counts = np.bincount(codes)
        sums = np.array([np.bincount(codes, each) for each in signal])
        explained = (sums**2 / np.maximum(counts, 1)).sum() / max(np.square(signal).sum(), 1e-30)
        explained = max(explained - np.count_nonzero(counts) / len(codes), 0)
        unseen = np.maximum(test - 2 * train, 0).sum()
        return float(np.sqrt(explained) + unseen + _LEAST_SUSPICION)


def terms_of(dataset: Dataset, signal: Floats, public: Pool) -> list[Term]:
    """The most suspect columns get the most terms, and more of the prior.

    Terms are laid out on the rows that may be public, and stay level beyond those rows' range.
    """
    sample = np.random.default_rng(0).permutation(np.arange(dataset.test_rows)[public.rows])
    sample = np.sort(sample[:_SAMPLED_ROWS])
    centred = signal[:, sample] - signal[:, sample].mean(axis=1, keepdims=True)
    time, ranked = dataset.timeline and dataset.timeline.column, list[tuple[bool, float, _Coded]]()

    def judged(pair: tuple[pl.Series, pl.Series]) -> tuple[bool, float, _Coded]:
        is_time = pair[0].name == time
        if pair[0].dtype == pl.String:
            coded = _levels(*pair, sample)
        else:
            coded = _bins(*pair, sample, _TIME_BINS if is_time else _BINS)
        return is_time, coded.suspicion(centred), coded

    for batch in _batches(dataset):
        ranked += (each for each in in_parallel(judged, batch) if np.ptp(each[2].codes[sample]))
        ranked = sorted(ranked, key=lambda each: each[:2], reverse=True)[:_MOST_COLUMNS]
    terms = []
    for place, (is_time, suspicion, coded) in enumerate(ranked):
        test, train = coded.shares
        if coded.levels:
            table, shares = _indicators(test, train, _LEVELS if place < _MOST_IN_FULL else 2)
        else:
            waves = _TIME_WAVES if is_time else _WAVES if place < _MOST_IN_FULL else 1
            table, shares = _waves(test, waves, _TIME_DECAY if is_time else _DECAY)
        if len(shares) > 2 and not is_time and len(signal) == 1:
            # The column's whole effect may have grown or shrunk, in whatever shape it has.
            codes = coded.codes[sample]
            effect = np.bincount(codes, centred[0], len(test)) / (
                np.bincount(codes, minlength=len(test)) + _SMOOTHING_ROWS
            )
            table, shares = np.column_stack([table, effect]), np.r_[shares, shares.sum()]
        if shares.any():
            table -= test @ table
            table /= np.sqrt(test @ table**2) + 1e-30
            group = "time" if is_time else "categories" if coded.levels else "numbers"
            shares *= suspicion / shares.sum()
            terms.append(
                Term(coded.name, group, coded.codes, table.astype(np.float32), shares, coded.levels)
            )
    return terms


def _batches(dataset: Dataset) -> Iterator[list[tuple[pl.Series, pl.Series]]]:
    """Each column's test rows and some of its training rows. A date also gives its parts."""
    names, rows = list(dataset.kinds), len(dataset.targets)
    batch = max(_CELLS_PER_READ // max(dataset.test_rows, rows), 1)
    some = np.sort(np.random.default_rng(0).permutation(rows)[:_SAMPLED_ROWS])
    for start in range(0, len(names), batch):
        own = names[start : start + batch]
        pairs = list(
            zip(dataset.test.frame(own), rows_of(dataset.train.frame(own), some), strict=True)
        )
        for test, train in [pair for pair in pairs if pair[0].dtype.is_temporal()]:
            pairs += [
                (test.dt.strftime("%A").alias(f"weekday of {test.name}"), train.dt.strftime("%A")),
                (test.dt.hour().alias(f"hour of {test.name}"), train.dt.hour()),
            ]
        yield pairs


def _bins(test: pl.Series, train: pl.Series, sample: Integers, most: int) -> _Coded:
    """Bins of about equal numbers of test rows. Code 0 is for gaps."""
    both = [each.cast(pl.Float64).to_numpy() for each in (test, train)]
    known = np.sort(both[0][sample][~np.isnan(both[0][sample])])
    edges = np.unique(known)
    if len(edges) > most:
        edges = np.unique(known[np.arange(most) * len(known) // most])
    codes, train_codes = (
        np.where(np.isnan(each), 0, np.searchsorted(edges[1:], each, "right") + 1).astype(np.int16)
        for each in both
    )
    return _Coded(test.name, codes, train_codes, sample, None)


def _levels(test: pl.Series, train: pl.Series, sample: Integers) -> _Coded:
    """The commonest values, from the most common on. Code 0 is for all the others."""
    both = [each.fill_null("missing").alias("level") for each in (test, train)]
    counts = both[0].gather(sample).value_counts().sort("count", "level", descending=[True, False])
    levels = counts.filter(pl.col("count") >= _FEWEST_ROWS).head(_LEVELS)["level"].to_list()
    codes, train_codes = (
        (each.cast(pl.Enum(levels), strict=False).to_physical().cast(pl.Int16) + 1)
        .fill_null(0)
        .to_numpy()
        for each in both
    )
    return _Coded(test.name, codes, train_codes, sample, ["other", *levels])


def _indicators(test: Floats, train: Floats, most: int) -> tuple[Floats, Floats]:
    """A common level has more at stake, and one that training seldom saw can be further off."""
    shown = np.arange(1, min(len(test), most + 1))
    novelty = np.clip(test / train, 1, 25) ** 0.5
    return np.eye(len(test))[:, shown], (test * (1 - test) * novelty)[shown]


def _waves(test: Floats, most: int, decay: float) -> tuple[Floats, Floats]:
    """Cosines of the rank, and an indicator of gaps. A `decay` of 2 makes a random walk."""
    places = (np.cumsum(test[1:]) - test[1:] / 2) / test[1:].sum()
    orders = np.arange(1, min(most, int(np.count_nonzero(test[1:])) - 1) + 1)
    table = np.vstack([np.zeros(len(orders)), np.cos(np.pi * np.outer(places, orders))])
    shares, gaps = orders ** -float(decay), test[0]
    if not gaps:
        return table, shares
    return np.column_stack([table, np.eye(len(test))[0]]), np.r_[shares, 2 * gaps * (1 - gaps)]
