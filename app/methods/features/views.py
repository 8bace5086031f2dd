"""The ways in which the write-ups' recipes see a table."""

import numpy as np
import polars as pl

from app.methods.features.categories import Counts, Levels, value_groups
from app.methods.features.encoding import (
    Calendar,
    Encoder,
    Inliers,
    Lengths,
    Numbers,
    family_totals,
)
from app.methods.features.survey import Survey
from app.methods.validation.rows import Rows

_INDICATOR_CELLS = 40_000_000
_MOST_INDICATORS = 2000
_FEWEST_INDICATORS = 50
_MOST_GROUPS = 20


def linear_view(rows: Rows, found: Survey) -> list[Encoder]:
    """Numbers and one-hot categories. A linear model has no use for many more columns than rows."""
    levels = [Levels.learn(rows.features, name, [name]) for name in found.categories]
    return [Inliers.learn(rows, found.numbers), *_indicators(levels, len(rows), 300)]


def indicator_view(features: pl.DataFrame, found: Survey) -> list[Encoder]:
    """Make every value a yes or a no, as the grants write-up's first view does."""
    levels = _all_levels(features, found)
    return [*_plain(features, found), *_indicators(levels, features.height, _MOST_INDICATORS)]


def category_view(rows: Rows, found: Survey) -> list[Encoder]:
    """Keep categories whole or in groups, as the grants write-up's second view does."""
    groups = (
        value_groups(rows, Levels.learn(rows.features, name, [name]), _MOST_GROUPS)
        for name in found.categories
    )
    return [*_plain(rows.features, found), *groups]


def _all_levels(features: pl.DataFrame, found: Survey) -> list[Levels]:
    """Learn the levels of each category, and of each family of categories."""
    columns = {name: [name] for name in found.categories} | found.category_families
    return [Levels.learn(features, name, members) for name, members in columns.items()]


def _plain(features: pl.DataFrame, found: Survey) -> list[Encoder]:
    return [
        Numbers.learn(features, found.numbers + found.dates),
        *map(Calendar, found.dates),
        Lengths(found.prose),
        *family_totals(found),
    ]


def _indicators(levels: list[Levels], rows: int, most: int) -> list[Counts]:
    """The commonest values of all the categories, as many as a matrix has room for."""
    room = max(min(_INDICATOR_CELLS // rows, most), _FEWEST_INDICATORS)
    counts = np.sort(np.concatenate([[0], *(each.counts for each in levels)]))
    too_few = counts[max(len(counts) - 1 - room, 0)]
    return [Counts(each.head(int((each.counts > too_few).sum()))) for each in levels]
