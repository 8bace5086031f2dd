"""A table as numbers and category codes. No target is involved, so all folds share it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from app.methods.arrays import Floats, Integers, Mask, Singles
from app.methods.features.categories import Counts, Levels
from app.methods.features.derived import Derived
from app.methods.features.encoding import (
    LARGEST,
    Encoder,
    Encoders,
    Lengths,
    as_floats,
    family_totals,
)
from app.methods.features.survey import Survey, words_of
from app.methods.outliers import Fences

_FAMILY_VALUES = 8
_MOSTLY_EMPTY = 0.75
_MANY_VALUES, _MOST_DISTINCT, _BEYOND_CHANCE = 250, 2 / 3, 3
_SAMPLED_ROWS = 10_000


@dataclass(frozen=True)
class Encoded:
    numbers: Singles
    """Rows by columns, with NaN for a gap."""
    codes: list[Integers]
    """For each category, as `Levels.codes` gives them."""

    def __len__(self) -> int:
        return len(self.numbers)

    def take(self, rows: Integers) -> Encoded:
        return Encoded(self.numbers[rows], [each[:, rows] for each in self.codes])


@dataclass(frozen=True)
class _Centred:
    """Numbers and dates near zero and of about unit size, which single precision keeps apart."""

    names: list[str]
    centre: Floats
    spread: Floats

    @classmethod
    def learn(cls, features: pl.DataFrame, names: list[str]) -> Self:
        centre, spread = np.zeros((2, len(names)))
        for at, name in enumerate(names):
            known = features.get_column(name).drop_nulls()
            values = np.unique(known.gather_every(len(known) // _SAMPLED_ROWS + 1).cast(pl.Float64))
            low, centre[at], high = values[np.arange(1, 4) * len(values) // 4]
            spread[at] = high - low or 1
        return cls(names, centre, spread)

    def encode(self, features: pl.DataFrame) -> Singles:
        values = (as_floats(features, self.names) - self.centre) / self.spread
        return values.clip(-LARGEST, LARGEST).astype(np.float32)


@dataclass(frozen=True)
class TableEncoder:
    derived: Derived
    numbers: Encoders
    categories: list[Levels]
    found: Survey
    fences: Singles
    """Each number's lowest and highest value that is not far out."""

    @classmethod
    def learn(
        cls, features: pl.DataFrame, survey: Callable[[pl.DataFrame], Survey], whole: list[str]
    ) -> tuple[Self, Encoded]:
        """Learn from the training rows, and encode them. The `whole` columns are not split."""
        derived = Derived.learn(features, whole)
        own, added = features.columns, list(derived.columns)
        features = derived.added_to(features)
        found = survey(features.select(added + own))
        found.dropped = {name: why for name, why in found.dropped.items() if name not in added}
        found.categories += (
            name
            for name in found.numbers
            if name not in found.categories and _may_name_entities(features[name])
        )
        pooled = _only_pooled(features, found)
        # The table's own columns go first, since a column that repeats an earlier one is dropped.
        numbers = [name for name in found.numbers + found.dates if name not in pooled]
        numbers.sort(key=set(added).__contains__)
        singles = [
            Levels.learn(features, name, [name], fewest=1)
            for name in found.categories
            if name not in pooled
        ]
        families = [
            Levels.learn(features, name, members, fewest=1)
            for name, members in found.category_families.items()
        ]
        parts: list[Encoder] = [
            _Centred.learn(features, numbers),
            Lengths(found.prose),
            *family_totals(found),
            *(Counts(each.head(_FAMILY_VALUES)) for each in families),
        ]
        encoders, matrix = Encoders.learn(parts, features)
        categories = [each for each in singles + families if len(each) and each.counts[0] > 1]
        encoded = Encoded(
            np.ascontiguousarray(matrix), [each.codes(features) for each in categories]
        )
        sample = matrix[:: len(matrix) // _SAMPLED_ROWS + 1].T.astype(np.float64)
        fences = np.array([(each.low, each.high) for each in map(Fences.learn, sample)], np.float32)
        return cls(derived, encoders, categories, found, fences.reshape(-1, 2).T), encoded

    @property
    def is_cyclic(self) -> Mask:
        """Which of the numbers are parts of dates."""
        return np.isin(self.numbers.names, self.derived.cyclic)

    def encode(self, features: pl.DataFrame) -> Encoded:
        features = self.derived.added_to(features)
        return Encoded(
            np.ascontiguousarray(self.numbers.encode(features)),
            [each.codes(features) for each in self.categories],
        )


def _only_pooled(features: pl.DataFrame, found: Survey) -> set[str]:
    """Find the later members of families that few rows reach, such as a tenth applicant's age."""
    return {
        name
        for first, *others in found.families.values()
        for name in others
        if features[name].null_count()
        > _MOSTLY_EMPTY * features.height
        > features[first].null_count()
    }


def _may_name_entities(column: pl.Series) -> bool:
    """Whole numbers that repeat, are too many for a tree's bins, and look like ids."""
    values, counts = np.unique(column.drop_nulls().to_numpy(), return_counts=True)
    if (values % 1).any() or not _MANY_VALUES < len(values) < _MOST_DISTINCT * counts.sum():
        return False
    # By chance, a measure takes the next value about as often as it takes the same one again.
    steps = np.diff(values)
    is_beyond_chance = (counts > 1).sum() > _BEYOND_CHANCE * (steps == steps.min()).sum()
    return "id" in words_of(column.name) or bool(is_beyond_chance)
