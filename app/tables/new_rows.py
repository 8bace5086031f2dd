"""Parsing rows for a model to predict."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import polars as pl

from app.errors import MAX_FAULTS, quote_some, refuse
from app.tables.data_tables import find_ids, typed_columns, write_cells
from app.tables.dates import clock_seconds
from app.tables.grid import Grid
from app.tables.ids import check_ids
from app.tables.keys import looks_like_ids, with_id
from app.tables.names import pair_names
from app.tables.numbers import is_missing
from app.tables.reader import read_rows
from app.tables.roles import Roles
from app.tables.source import ColumnType, Source
from app.tables.stored import TableInfo


def parse_new_rows(
    source: Source,
    roles: Roles,
    wanted: Mapping[str, ColumnType],
    others: Sequence[TableInfo],
    out: Path,
) -> TableInfo:
    """Write the parsed rows to `out`. They need the model's columns, and may have ids."""
    grid = read_rows(source, *roles.id_columns, *wanted)
    found = pair_names(wanted, grid.columns)
    if lacking := [name for name in wanted if name not in found]:
        raise refuse(*map(grid.missing_column, lacking[:MAX_FAULTS]))
    if id_columns := find_ids(grid, roles, required=False):
        check_ids(*with_id(grid, id_columns))
    elif roles.id_columns:
        _require_no_other_id(grid, roles, others)
    not_text = {found[name]: kind for name, kind in wanted.items() if kind != "text"}
    typed = typed_columns(grid, list(not_text), others)
    for column, kind in not_text.items():
        if typed.types[column] not in (kind, "empty"):
            is_filled = ~is_missing(grid.text(column))
            known = "number or a clock time" if kind == "number" else kind
            message = f"{{value}} is not a {known}, as the column's values were in training."
            numbers = pl.coalesce(grid.plain_numbers(column), clock_seconds(grid.text(column)))
            strays = grid.faults(is_filled & numbers.is_null(), column, message)
            raise refuse(*(strays or grid.faults(is_filled, column, message)))
    return TableInfo(
        rows=grid.height,
        types=write_cells(grid, typed, {}, out),
        id_column=id_columns[0] if len(id_columns) == 1 else None,
        key_columns=id_columns if len(id_columns) > 1 else [],
    )


def _require_no_other_id(grid: Grid, roles: Roles, others: Sequence[TableInfo]) -> None:
    """Rows without ids are numbered, which would be wrong if their ids only have another name."""
    known = pair_names(grid.columns, {name for other in others for name in other.types})
    for column in grid.columns:
        if column not in known and looks_like_ids(grid, column):
            message = (
                f"The file has no id column {quote_some(roles.id_columns)}, and this one looks like"
                " it. Rename it, or remove it to have the rows numbered from 0."
            )
            raise refuse(grid.header_fault(message, column))
