"""Parsing every table but the solution."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from app.errors import Fault, InvalidInputError, quote, refuse
from app.tables.column_types import TypedColumns, infer_types
from app.tables.dates import looks_like_date
from app.tables.frames import sink_parquet, text_key, value_key
from app.tables.grid import Grid
from app.tables.ids import UNKNOWN, IdIndex, check_ids
from app.tables.keys import numbering_column, with_id
from app.tables.names import pair_names
from app.tables.numbers import is_missing, read_weights
from app.tables.reader import read_rows
from app.tables.roles import Roles
from app.tables.source import ColumnType, Source
from app.tables.stored import ParsedTable, StoredTable, TableInfo, TableName, TargetInfo
from app.tables.targets import labelled_rows_of, one_hot_labels
from app.tables.task_types import TASK_TYPES

_EXAMPLES = 8
_COLUMNS_WITH_EXAMPLES = 200


def parse_data_table(
    name: TableName,
    source: Source,
    roles: Roles,
    others: Sequence[TableInfo],
    out: Path,
    labels: StoredTable | None = None,
    *,
    skip_unlabelled: bool = False,
) -> ParsedTable:
    """Write the parsed table to `out`.

    `others` are the tables that may share its columns. `labels` has the targets for a training
    table that lacks them.
    """
    is_labelled = name in ("train", "train_labels", "extra_train")
    grid = read_rows(source, *_expected_names(name, roles, others, labels))
    rows_in_file = grid.height
    if (
        name in ("train", "extra_train")
        and skip_unlabelled
        and (found := pair_names(roles.targets, grid.columns))
    ):
        grid = labelled_rows_of(grid, list(found.values()), roles)
    if name == "sample_submission" and (renamed := _renamed_id(grid, roles)):
        id_columns = [renamed]
    else:
        id_columns = (
            []
            if name in ("events", "extra_train")
            else find_ids(grid, roles, required=not is_labelled)
        )
    keyed, id_name = with_id(grid, id_columns) if id_columns else (grid, None)
    if id_name:
        check_ids(keyed, id_name)
    if name == "sample_submission":
        return _sample(grid, keyed, id_columns, id_name, roles, out)

    parsed, targets = dict[str, pl.Series](), list[TargetInfo]()
    joins_labels = bool(name == "train" and labels and not grid.names.find(*roles.targets))
    if labels and joins_labels:
        grid = _with_labels(grid, keyed.series(keyed.text(id_name)) if id_name else None, labels)
    if class_columns := _class_columns(grid, roles) if is_labelled else []:
        one_hot = one_hot_labels(grid, class_columns, roles)[0]
        positions = {each: at for each, at in grid.positions.items() if each not in class_columns}
        grid = replace(grid, positions=positions).with_column(roles.targets[0], pl.lit(one_hot))
    if is_labelled:
        for column in _target_columns(grid, roles):
            target = TASK_TYPES[roles.metric.task_type].read_target(grid, column, roles)
            parsed[column], targets = target.values, [*targets, target.info]
    elif name == "test":
        targets = [TargetInfo(column=column) for column in _filled_columns(grid, roles.targets)]
    weight_column = (
        roles.weight_column and name != "events" and grid.names.find(roles.weight_column)
    )
    if weight_column and is_labelled:
        parsed[weight_column] = read_weights(grid, weight_column)

    # The parts of an id of several columns are features too, as a shop and a day are.
    id_column = id_columns[0] if len(id_columns) == 1 else None
    set_apart = {id_column, weight_column, *(each.column for each in targets)}
    typed = typed_columns(
        grid, [column for column in grid.columns if column not in set_apart], others
    )
    if id_column:
        _type_dated_id(typed, grid, id_column, others)
    info = TableInfo(
        rows=grid.height,
        types=write_cells(grid, typed, parsed, out),
        date_orders=typed.date_orders,
        amounts=typed.amounts,
        id_column=id_column,
        key_columns=[] if id_column else id_columns,
        targets=targets,
        weight_column=weight_column or None,
        joins_labels=joins_labels,
        skipped_rows=rows_in_file - grid.height,
        unnamed_columns=_unnamed_columns(grid),
    )
    return ParsedTable(StoredTable(out, info), keyed, id_name)


def _expected_names(
    name: TableName, roles: Roles, others: Sequence[TableInfo], labels: StoredTable | None
) -> list[str]:
    """Names of which the header must have one. With none, any header will do."""
    if name in ("train_labels", "extra_train") or (name == "train" and not labels):
        return [*roles.targets, *roles.id_columns, *roles.other_classes[:1]]
    if name == "events":
        return []
    if len(roles.id_columns) == 1 and name == "sample_submission":
        return [*roles.id_columns, "id", *roles.targets]
    if roles.id_columns and name != "train":
        return list(roles.id_columns)
    features = [column for other in others for column in other.other_columns]
    return [*roles.id_columns, *features] if features and name != "sample_submission" else []


def find_ids(grid: Grid, roles: Roles, *, required: bool) -> list[str]:
    """The file's id columns: all of them, or none."""
    if required:
        return list(map(grid.require_column, roles.id_columns))
    found = list(filter(None, map(grid.names.find, roles.id_columns)))
    return found if len(found) == len(roles.id_columns) else []


def _renamed_id(sample: Grid, roles: Roles) -> str | None:
    """A sample may have its own name for the id. Its values must still be the test table's."""
    if len(roles.id_columns) != 1 or sample.names.find(*roles.id_columns):
        return None
    return numbering_column(sample, roles.targets)


def _class_columns(grid: Grid, roles: Roles) -> list[str]:
    """Find a column for each of the sample's classes, where there is none for the target."""
    if roles.metric.task_type != "probabilities" or grid.names.find(*roles.targets):
        return []
    found = pair_names(roles.other_classes, grid.columns)
    return list(found.values()) if len(found) == len(roles.other_classes) else []


def _target_columns(grid: Grid, roles: Roles) -> list[str]:
    found = pair_names(roles.targets, grid.columns)
    if lacking := [grid.missing_column(name) for name in roles.targets if name not in found]:
        hint = Fault("If the targets are in another file, upload that as `train_labels` first.")
        raise refuse(*lacking, hint)
    return list(found.values())


def _with_labels(grid: Grid, ids: pl.Series | None, labels: StoredTable) -> Grid:
    """Add the targets from a table of their own, by id or else row by row."""
    their_ids = labels.ids() if ids is not None and labels.info.id_columns else None
    if their_ids is None:  # The two may have ids in common that the test table lacks.
        for theirs, ours in pair_names(labels.info.other_columns, grid.columns).items():
            if (cells := labels.text(theirs)).is_unique().all():
                ids, their_ids = grid.series(grid.text(ours)).fill_null(""), cells
                break
    if ids is not None and their_ids is not None:
        rows = IdIndex(their_ids).locate(ids)
        if len(unknown := ids.filter(rows == UNKNOWN)):
            raise InvalidInputError(
                f"`train_labels` has no row for {len(unknown):,} ids, such as {quote(unknown[0])}."
            )
    elif len(rows := np.arange(labels.info.rows)) != grid.height:
        raise InvalidInputError(
            f"`train_labels` has {len(rows):,} rows and this file {grid.height:,}, and they have no"
            " ids in common to be joined by."
        )
    for target in labels.info.targets:
        cells = (
            labels.text(target.column).replace(target.spellings)
            if target.classes
            else labels.frame({target.column: "number"}).to_series()
        )
        grid = grid.with_column(target.column, pl.lit(cells.gather(rows)))
    if (weights := labels.weights()) is not None and labels.info.weight_column:
        grid = grid.with_column(labels.info.weight_column, pl.lit(pl.Series(weights[rows])))
    return grid


def _sample(
    grid: Grid, keyed: Grid, id_columns: list[str], id_name: str | None, roles: Roles, out: Path
) -> ParsedTable:
    if not id_columns and (numbering := numbering_column(grid, roles.targets)):
        check_ids(grid, numbering)
        id_columns = [numbering]
    columns = [column for column in grid.columns if column not in id_columns]
    if not columns:
        raise refuse(grid.missing_column(roles.targets[0]))
    usage = grid.names.find("usage")
    if usage in columns and usage != grid.names.find(*roles.targets):
        message = "Only a solution has this column, and teams can download the sample. Remove it."
        raise refuse(grid.header_fault(message, usage))
    info = TableInfo(
        rows=grid.height,
        types=write_cells(grid, TypedColumns({}), {}, out),
        id_column=id_columns[0] if len(id_columns) == 1 else None,
        key_columns=id_columns if len(id_columns) > 1 else [],
        unnamed_columns=_unnamed_columns(grid),
        numbers_rows=not roles.id_columns,
        examples={
            name: grid.head[grid.key(name)]
            .drop_nulls()
            .unique(maintain_order=True)
            .head(_EXAMPLES)
            .str.head(100)
            .to_list()
            for name in columns[:_COLUMNS_WITH_EXAMPLES]
        },
    )
    return ParsedTable(StoredTable(out, info), keyed, id_name)


def _type_dated_id(
    typed: TypedColumns, grid: Grid, column: str, others: Sequence[TableInfo]
) -> None:
    """Ids that are dates are a feature too. Any text is a valid id, so nothing is refused."""
    if not looks_like_date(grid.head[grid.key(column)][0]):
        return
    with suppress(InvalidInputError):
        found = typed_columns(grid, [column], others)
        if found.types[column] == "date":
            typed.types |= found.types
            typed.values |= found.values
            typed.date_orders |= found.date_orders


def _filled_columns(grid: Grid, names: Iterable[str]) -> list[str]:
    found = filter(None, map(grid.names.find, names))
    return [name for name in found if not grid.series(is_missing(grid.text(name)).all()).item()]


def typed_columns(grid: Grid, columns: list[str], others: Iterable[TableInfo]) -> TypedColumns:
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


def _unnamed_columns(grid: Grid) -> list[str]:
    return [f"(unnamed {at + 1})" for at in range(min(grid.positions.values()))]


def write_cells(
    grid: Grid, typed: TypedColumns, parsed: Mapping[str, pl.Series], out: Path
) -> dict[str, ColumnType]:
    """Write the table, and return each column's type. `parsed` has its targets and weights."""
    stored, types = {}, dict[str, ColumnType]()
    for position, column in enumerate(grid.columns):
        stored[text_key(position)], types[column] = (
            grid.text(column),
            typed.types.get(column, "text"),
        )
        if column in typed.values:
            stored[value_key(position)] = typed.values[column]
        elif column in parsed and parsed[column].dtype == pl.String:
            stored[text_key(position)] = pl.lit(parsed[column])
        elif column in parsed:
            stored[value_key(position)], types[column] = pl.lit(parsed[column]), "number"
    stored |= {
        name: pl.col(text_key(at)).cast(pl.String) for at, name in enumerate(_unnamed_columns(grid))
    }
    sink_parquet(grid.cells.select(**stored), out)
    return types
