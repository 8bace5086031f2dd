"""Which columns a model reads."""

import re
from typing import Any

import polars as pl
from pydantic import BaseModel

from app.competitions.catalog import Catalog
from app.competitions.rows import find_column
from app.errors import InvalidInputError, quote, quote_some
from app.methods.features.survey import is_prose
from app.methods.recipes.recipe import Recipe
from app.tables.dates import looks_like_date
from app.tables.names import pair_names
from app.tables.source import ColumnType
from app.tables.stored import StoredTable

_SAMPLED_ROWS = 2000
_ROWS_TO_TRUST_GAPS = 30
_PATTERN = re.compile(r"\*|\^.*\$", re.DOTALL)
"""Polars would read such a name as a choice of columns."""


class ModelColumns(BaseModel, frozen=True):
    """By their names in the training table."""

    types: dict[str, ColumnType]
    skipped: dict[str, str]
    warnings: list[str]
    entity: str | None = None
    """The column by which a row finds its events."""

    @property
    def needed(self) -> dict[str, ColumnType]:
        return self.types | ({self.entity: "text"} if self.entity else {})

    def entities(self, table: StoredTable) -> pl.Series:
        assert self.entity is not None
        if twin := pair_names([self.entity], table.info.types).get(self.entity):
            return table.text(twin)
        return pl.repeat(None, table.info.rows, dtype=pl.String, eager=True)

    def frame(self, table: StoredTable, head: int | None = None) -> pl.DataFrame:
        return table.frame_like(self.types, head)


def settle_columns(catalog: Catalog, options: Recipe) -> tuple[Recipe, ModelColumns]:
    train, test, types = catalog.table("train"), catalog.table("test"), catalog.types("train")
    named: dict[str, Any] = {
        option: list(dict.fromkeys(find_column(types, name, option) for name in names))
        for option in ("ignore_columns", "categorical_columns", "text_columns")
        if (names := getattr(options, option)) is not None
    }
    in_test, skipped = pair_names(types, catalog.types("test")), {}
    ignored = {*named["ignore_columns"], options.group_column}
    for name, kind in types.items():
        if name in ignored:
            skipped[name] = "the group column" if name == options.group_column else "ignored"
        elif name not in in_test:
            skipped[name] = "not in the test table"
        elif kind == "empty" or train.info.types[name] == "empty":
            skipped[name] = "empty"
        elif test.info.types[in_test[name]] == "empty" and test.info.rows >= _ROWS_TO_TRUST_GAPS:
            skipped[name] = "empty in the test table"
    warnings = [
        f"The training columns {quote_some(names)} are {reason}, so they were left out."
        for reason in ("not in the test table", "empty in the test table")
        if (names := [name for name in skipped if skipped[name] == reason])
    ]
    if (ids := train.info.id_column) and ids not in types and looks_like_date(train.ids()[0]):
        skipped[ids] = "the id, which could not be read as dates"
        warnings.append(
            f"The ids in {quote(ids)} look like dates, but were not read as such in both `train`"
            " and `test`. Upload both again, with one spelling and if need be a `date_order`."
        )
    used = {name: kind for name, kind in types.items() if name not in skipped}
    if odd := list(filter(_PATTERN.fullmatch, used)):
        raise InvalidInputError(
            f"A model cannot use a column named like a pattern: {quote_some(odd)}. Rename it, or"
            " list it in `ignore_columns`."
        )
    if options.text_columns is None:
        texts = {name: kind for name, kind in used.items() if kind == "text"}
        sample = train.frame(texts, _SAMPLED_ROWS)
        named["text_columns"] = [each.name for each in sample if is_prose(each)]
        named["text_columns"] = [
            name for name in named["text_columns"] if name not in named["categorical_columns"]
        ]
    named["text_columns"] = [name for name in named["text_columns"] if name in used]
    used |= dict.fromkeys(named["text_columns"], "text")
    columns = ModelColumns(types=used, skipped=skipped, warnings=warnings)
    return options.model_copy(update=named), columns
