"""An encoded table as the matrix that one kind of learner reads, learnt within a fold."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import combinations
from typing import Literal, Self

import numpy as np

from app.methods.arrays import Floats, Integers, Mask, Singles
from app.methods.features.categories import Levels
from app.methods.features.table import Encoded, TableEncoder
from app.methods.features.target_means import Outcomes, TargetMeans
from app.methods.search.table import EncodedRows
from app.methods.validation.rows import Rows

Categories = Literal["native", "means", "indicators"]

_FEW_VALUES = 8
_MOST_NATIVE_VALUES = 100
_MOST_INDICATORS = 300
_FEWEST_ROWS_A_VALUE = 5
_FOLLOWS_TIME = 0.9


@dataclass(frozen=True)
class _Filling:
    """For a learner that takes no gaps. A far-out value, such as -9999, counts as one."""

    fences: Singles
    means: Singles
    with_gaps: Integers
    """The columns that get an indicator of their gaps."""

    @classmethod
    def learn(cls, numbers: Singles, fences: Singles) -> Self:
        known = (numbers >= fences[0]) & (numbers <= fences[1])
        sums = np.where(known, numbers, 0).sum(axis=0, dtype=np.float64)
        means = (sums / np.maximum(known.sum(axis=0), 1)).astype(np.float32)
        return cls(fences, means, np.flatnonzero(~known.all(axis=0)))

    def apply(self, numbers: Singles) -> Singles:
        known = (numbers >= self.fences[0]) & (numbers <= self.fences[1])
        return np.hstack([np.where(known, numbers, self.means), ~known[:, self.with_gaps]])


@dataclass(frozen=True)
class View:
    """Its columns are the numbers, their gaps, the codes, the indicators and the target means."""

    numbers: Integers
    filling: _Filling | None
    codes: dict[int, int]
    """By category: the number of its commonest values that are told apart."""
    indicators: dict[int, int]
    """By category: the number of its commonest values that get a column each."""
    means: dict[tuple[int, ...], TargetMeans]
    """By category, or by pair."""
    in_time: Integers
    """The places of the columns that rise or fall with time."""

    @classmethod
    def learn(
        cls,
        table: EncodedRows,
        seed: int,
        categories: Categories,
        *,
        columns: Collection[str],
        paired: tuple[str, ...],
        timeless: bool,
        filled: bool,
    ) -> tuple[Self, Singles]:
        """Also give the training rows' matrix. With no `columns`, it uses all."""
        encoder, encoded, levels = table.encoder, table.encoded, table.encoder.categories
        follows_time = _follows_time(encoded.numbers, table.rows)
        is_wanted = np.isin(encoder.numbers.names, list(columns)) | (not columns)
        # A part of a date that has not come round yet would start again among later rows.
        numbers = np.flatnonzero(is_wanted & ~(follows_time & (timeless | encoder.is_cyclic)))
        filling = None
        if filled:
            fences = np.where(follows_time, np.float32([[-np.inf], [np.inf]]), encoder.fences)
            filling = _Filling.learn(encoded.numbers[:, numbers], fences[:, numbers])

        used = {at: each for at, each in enumerate(levels) if each.name in columns or not columns}
        single = {at: each for at, each in used.items() if len(each.columns) == 1}
        few = 2 if categories == "means" else _FEW_VALUES
        keys = [(at,) for at, each in used.items() if len(each) > few or at not in single]
        pairs = combinations((at for at in single if levels[at].name in paired), 2)
        outcomes, means, blocks = Outcomes.of(table.rows, seed), {}, []
        for key in (*keys, *pairs):
            gap = None if key[0] in single else len(levels[key[0]]) + 1
            means[key], block = TargetMeans.learn(
                _keys(encoded, key), outcomes, gap, counted=len(key) == 1
            )
            blocks.append(block)

        codes, indicators = _told_apart(single, categories)
        in_time = np.flatnonzero(follows_time[numbers])
        view = cls(numbers, filling, codes, indicators, means, in_time)
        return view, view._beside(encoded, blocks)

    def matrix(self, encoded: Encoded) -> Singles:
        means = [each.encode(_keys(encoded, key)) for key, each in self.means.items()]
        return self._beside(encoded, means)

    def _beside(self, encoded: Encoded, means: list[Singles]) -> Singles:
        numbers, codes = encoded.numbers.take(self.numbers, axis=1), encoded.codes
        if self.filling:
            numbers = self.filling.apply(numbers)
        blocks = [
            np.zeros((0, len(encoded))),
            *(np.minimum(codes[at], count) for at, count in self.codes.items()),
            *(codes[at] == np.arange(count)[:, None] for at, count in self.indicators.items()),
            *means,
        ]
        return np.hstack([numbers, np.vstack(blocks, dtype=np.float32).T])

    @property
    def code_columns(self) -> range:
        start = len(self.numbers) + (len(self.filling.with_gaps) if self.filling else 0)
        return range(start, start + len(self.codes))

    def by_name(self, importances: Floats, encoder: TableEncoder) -> dict[str, float]:
        """Add up the importances of the columns that share a name."""
        totals = defaultdict[str, float](float)
        for name, importance in zip(self._names(encoder), importances.tolist(), strict=True):
            totals[name] += importance
        return totals

    def _names(self, encoder: TableEncoder) -> Iterator[str]:
        names, levels = encoder.numbers.names, encoder.categories
        yield from (names[at] for at in self.numbers)
        if self.filling:
            yield from (f"{names[at]} is missing" for at in self.numbers[self.filling.with_gaps])
        yield from (levels[at].name for at in self.codes)
        for at, count in self.indicators.items():
            yield from levels[at].head(count).labels[:count]
        for key, means in self.means.items():
            of, counted = " and ".join(levels[at].name for at in key), len(key) == 1
            _, of_mean, of_count = names_for(of)
            yield from [of_mean] * (len(means.table) - counted) + [of_count] * counted


def names_for(category: str) -> tuple[str, str, str]:
    """Name a category's code, its mean target and its count, as importances do."""
    return category, f"mean target by {category}", f"count of {category}"


def _told_apart(
    single: dict[int, Levels], categories: Categories
) -> tuple[dict[int, int], dict[int, int]]:
    """Choose each category's number of codes, and of indicators."""
    if categories == "means":
        return {at: len(each) for at, each in single.items() if len(each) <= 2}, {}
    fewest = _FEWEST_ROWS_A_VALUE
    if categories == "indicators":
        counts = np.sort(np.concatenate([[0], *(each.counts for each in single.values())]))
        fewest = max(counts[-1 - _MOST_INDICATORS :][0] + 1, fewest)
    frequent = {at: int((each.counts >= fewest).sum()) for at, each in single.items()}
    if categories == "indicators":
        return {}, frequent
    return {at: count for at, count in frequent.items() if count <= _MOST_NATIVE_VALUES}, {}


def _keys(encoded: Encoded, categories: tuple[int, ...]) -> Integers:
    first, *others = (encoded.codes[at] for at in categories)
    return (first << 32) + others[0] if others else first


def _follows_time(numbers: Singles, rows: Rows) -> Mask:
    if rows.times is None or not np.ptp(rows.times):
        return np.zeros(numbers.shape[1], dtype=bool)
    times = (rows.times - rows.times.mean()) / rows.times.std()
    return np.asarray(np.abs(times @ numbers) > _FOLLOWS_TIME * len(times) * numbers.std(axis=0))
