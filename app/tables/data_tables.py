"""Parsing `train`, `test`, `events`, `sample_submission` and new rows."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import polars as pl

from app.errors import InvalidInputError, quote, quote_some, refuse
from app.tables.column_types import TypedColumns, infer_types
from app.tables.dates import looks_like_date
from app.tables.frames import sink_parquet, text_key, value_key
from app.tables.grid import Grid
from app.tables.ids import check_ids
from app.tables.labels import word_spellings
from app.tables.names import pair_names
from app.tables.numbers import is_missing
from app.tables.reader import read_grid
from app.tables.source import ColumnType, Source
from app.tables.stored import TableInfo, TableName
from app.tables.task import Target, Task, read_target, require_column

_MAX_FAULTS = 20


def read_rows(source: Source, *expected: str, only_text: Sequence[str] | None = None) -> Grid:
    grid = read_grid(source, expected, only_text=only_text)
    if not grid.height:
        raise InvalidInputError("The file has a header but no rows.")
    return grid


def parse_data_table(
    name: TableName, source: Source, task: Task, others: Sequence[TableInfo], out: Path
) -> tuple[TableInfo, Grid]:
    """Write the parsed table to `out`. `others` are the tables that may share its columns."""
    id_column = target_column = target = None
    if name == "events":
        grid = read_rows(source)
    elif name == "train":
        grid = read_rows(source, task.target, task.id_column)
        id_column = grid.names.find(task.id_column)
        target_column = require_column(grid, task.target)
    else:
        grid = read_rows(source, task.id_column)
        id_column = require_column(grid, task.id_column)
    if id_column:
        check_ids(grid, id_column)
    if target_column:
        target = read_target(grid, target_column, task)
    elif name == "test":
        target_column = _filled_column(grid, task.target)

    columns = [column for column in grid.columns if column not in (id_column, target_column)]
    if name == "sample_submission":
        _check_prediction_columns(grid, columns, task)
        typed = TypedColumns({})
    else:
        typed = _typed(grid, columns, others)
        if id_column:
            _type_dated_id(typed, grid, id_column, others)
    types: dict[str, ColumnType] = dict.fromkeys(grid.columns, "text")
    types |= typed.types
    if target and target_column and target.classes is None:
        types[target_column] = "number"
    _write(grid, typed, target_column, target, out)
    spellings = {}
    if name == "sample_submission" and task.metric.predicts == "label":
        spellings = word_spellings(grid.series(grid.text(columns[0])))
    elif target and target.classes and target_column:
        spellings = word_spellings(grid.series(grid.text(target_column)))
    info = TableInfo(
        rows=grid.height,
        types=types,
        date_orders=typed.date_orders,
        amounts=typed.amounts,
        id_column=id_column,
        target=target_column,
        classes=target.classes if target else None,
        positive_class=target.positive_class if target else None,
        spellings=spellings,
    )
    return info, grid


def parse_new_rows(
    source: Source,
    task: Task,
    wanted: Mapping[str, ColumnType],
    others: Sequence[TableInfo],
    out: Path,
) -> TableInfo:
    """Rows for a model to predict. They need its columns, in its types, and may have ids."""
    grid = read_rows(source, task.id_column, *wanted)
    found = pair_names(wanted, grid.columns)
    if lacking := [name for name in wanted if name not in found]:
        raise refuse(*map(grid.missing_column, lacking[:_MAX_FAULTS]))
    if id_column := grid.names.find(task.id_column):
        check_ids(grid, id_column)
    else:
        _require_no_other_id(grid, task, others)
    not_text = {found[name]: kind for name, kind in wanted.items() if kind != "text"}
    typed = _typed(grid, list(not_text), others)
    for column, kind in not_text.items():
        if typed.types[column] not in (kind, "empty"):
            cell = grid.text(column)
            message = f"{{value}} is not a {kind}, as the column's values were in training."
            strays = grid.faults(
                ~is_missing(cell) & grid.plain_numbers(column).is_null(), column, message
            )
            raise refuse(*(strays or grid.faults(~is_missing(cell), column, message)))
    _write(grid, typed, None, None, out)
    types: dict[str, ColumnType] = dict.fromkeys(grid.columns, "text")
    return TableInfo(rows=grid.height, types=types | typed.types, id_column=id_column)


def _require_no_other_id(grid: Grid, task: Task, others: Sequence[TableInfo]) -> None:
    """Rows without ids are numbered, which would be wrong if their ids only have another name."""
    known = pair_names(grid.columns, {name for other in others for name in other.types})
    for column in grid.columns:
        if column not in known and grid.series(grid.text(column).n_unique()).item() == grid.height:
            message = (
                f"The file has no id column {quote(task.id_column)}, and this one looks like it."
                " Rename it, or remove it to have the rows numbered from 0."
            )
            raise refuse(grid.header_fault(message, column))


def _type_dated_id(
    typed: TypedColumns, grid: Grid, column: str, others: Sequence[TableInfo]
) -> None:
    """Ids that are dates are a feature too. Any text is a valid id, so nothing is refused."""
    if not looks_like_date(grid.head[grid.key(column)][0]):
        return
    with suppress(InvalidInputError):
        found = _typed(grid, [column], others)
        if found.types[column] == "date":
            typed.types |= found.types
            typed.values |= found.values
            typed.date_orders |= found.date_orders


def _filled_column(grid: Grid, name: str) -> str | None:
    column = grid.names.find(name)
    if column is None or grid.series(is_missing(grid.text(column)).all()).item():
        return None
    return column


def _typed(grid: Grid, columns: list[str], others: Iterable[TableInfo]) -> TypedColumns:
    text_elsewhere, date_orders = set(), {}
    for other in others:
        for column, twin in pair_names(columns, other.other_columns).items():
            if other.types[twin] == "text":
                text_elsewhere.add(column)
        for column, twin in pair_names(columns, other.date_orders).items():
            date_orders[column] = other.date_orders[twin]
    return infer_types(
        grid, columns, text_elsewhere=text_elsewhere, date_orders_elsewhere=date_orders
    )


def _check_prediction_columns(grid: Grid, columns: list[str], task: Task) -> None:
    if not columns:
        raise refuse(grid.missing_column(task.target))
    usage = grid.names.find("usage")
    if usage in columns and usage != grid.names.find(task.target):
        message = "Only a solution has this column, and teams can download the sample. Remove it."
        raise refuse(grid.header_fault(message, usage))
    if len(columns) > 1 and task.metric.predicts != "probability":
        raise refuse(
            grid.header_fault(
                f"Under {task.metric.name} a submission has one column beside the id,"
                f" and this one has {quote_some(columns)}."
            )
        )


def _write(
    grid: Grid, typed: TypedColumns, target_column: str | None, target: Target | None, out: Path
) -> None:
    stored = {}
    for position, column in enumerate(grid.columns):
        stored[text_key(position)] = grid.text(column)
        if column in typed.values:
            stored[value_key(position)] = typed.values[column]
        if target and column == target_column:
            key = value_key if target.classes is None else text_key
            stored[key(position)] = pl.lit(target.values)
    sink_parquet(grid.cells.select(**stored), out)
