"""What each column of a table is good for, judged without the targets' help."""

import re
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from app.methods.arrays import Floats, Integers

RARE = 10
"""A value with fewer rows than this gets no feature of its own."""

_CODE_WORDS = {"id", "code", "zip", "zipcode", "postcode", "type", "category", "class", "cat"}
_WORDS = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_NUMBERED = re.compile(r"(.*\D)\d+")
_SMALLEST_FAMILY = 3
_PROSE_WORDS = 4
_MANY_VALUES = 200


@dataclass
class Survey:
    numbers: list[str] = field(default_factory=list)
    dates: list[str] = field(default_factory=list)
    categories: list[str] = field(default_factory=list)
    """Text columns, and the numbers that are codes."""
    prose: list[str] = field(default_factory=list)
    dropped: dict[str, str] = field(default_factory=dict)
    families: dict[str, list[str]] = field(default_factory=dict)
    """Numbered columns of one type, under a name such as `Role.*`."""

    @property
    def category_families(self) -> dict[str, list[str]]:
        categories = set(self.categories)
        return {
            name: members
            for name, members in self.families.items()
            if next(each for each in members if each not in self.dropped) in categories
        }

    def report(self) -> dict[str, object]:
        codes = sorted(set(self.numbers) & set(self.categories))
        return {"skipped": self.dropped, "codes": codes, "families": self.families}


def survey(
    features: pl.DataFrame,
    categorical: Collection[str],
    prose: Collection[str],
    plain: Collection[str] = (),
) -> Survey:
    found, families = Survey(), defaultdict(list)
    # A column must set this many rows apart. The cap spares the few rows of a rare class.
    telling = min(RARE, max(features.height // 100, 1))
    for column in features:
        values, counts = _value_counts(column)
        name, gaps = column.name, column.null_count()
        numbered = None if name in plain else _NUMBERED.fullmatch(name)
        if numbered and not column.dtype.is_temporal():
            families[f"{numbered[1]}*", column.dtype].append(name)
        if len(column) - gaps < telling:
            found.dropped[name] = "nearly empty"
        elif len(column) - max(gaps, int(counts.max())) < telling:
            found.dropped[name] = "nearly constant"
        elif column.dtype.is_temporal():
            found.dates.append(name)
        elif name in categorical:
            found.categories.append(name)
        elif column.dtype == pl.String:
            (found.prose if name in prose else found.categories).append(name)
        else:
            found.numbers.append(name)
            if name not in plain and _is_code(name, values, counts):
                found.categories.append(name)
    for (name, _), members in families.items():
        if len(members) >= _SMALLEST_FAMILY and not found.dropped.keys() >= set(members):
            found.families.setdefault(name, members)
    return found


def _value_counts(column: pl.Series) -> tuple[Floats, Integers]:
    known = column.drop_nulls()
    return np.unique(
        known.hash() if known.dtype == pl.String else known.to_physical(), return_counts=True
    )


def is_prose(column: pl.Series) -> bool:
    """Several words to a cell, and few cells alike. Chinese, Japanese and Thai have no spaces."""
    cells = column.drop_nulls()
    cells = cells.gather_every(max(len(cells) // 1000, 1))
    unspaced = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]"
    words = cells.str.count_matches(f"{unspaced}{{1,3}}|\\S+").sum() / max(len(cells), 1)
    distinct = cells.n_unique()
    is_varied = distinct > min(len(cells) / 4, _MANY_VALUES)
    return (words >= _PROSE_WORDS and is_varied) or (
        words >= 2 and distinct > max(len(cells) / 2, RARE)
    )


def words_of(name: str) -> list[str]:
    return [word.lower() for word in _WORDS.findall(name)]


def _is_code(name: str, values: Floats, counts: Integers) -> bool:
    """Whole numbers that repeat, and that are named like codes or scattered like them."""
    if len(values) < 3 or (values % 1).any() or counts[counts >= RARE].sum() < counts.sum() / 10:
        return False
    words = words_of(name)
    if _CODE_WORDS & set(words) or words[-1:] in (["no"], ["number"]):
        return True
    used = values[values != 0]
    return bool(used.min() >= 100 and used.max() - used.min() > 5 * len(used) and (used % 5).any())
