"""Reading a user's file of predictions, and writing one."""

import io
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from app.errors import MAX_FAULTS, Fault, InvalidInputError, refuse
from app.methods.arrays import Integers
from app.tables.formats import SubmissionFormat
from app.tables.grid import Grid
from app.tables.ids import IdIndex
from app.tables.keys import numbering_column, with_id, with_row_numbers
from app.tables.predictions import Predictions
from app.tables.reader import read_rows
from app.tables.source import Source
from app.tables.task_types import TaskType

TABLE_ROW = "table_row"
"""In place of ids, a file may have this column, which counts the table's rows from 0."""


@dataclass(frozen=True)
class SubmissionFile:
    predictions: Predictions
    ignored: Sequence[str]
    """The file's other columns."""


def read_predictions(
    source: Source,
    form: SubmissionFormat,
    index: IdIndex,
    *,
    whole: bool = True,
    row_names: IdIndex | None = None,
) -> SubmissionFile:
    """Check a file of predictions, and name all of its faults at once.

    Unless it must be `whole`, it may leave rows out, and those get null. `row_names` are the
    sample's ids for test rows that have none of their own.
    """
    task_types, roles = form.task_types, form.roles
    id_names = (*form.id_columns, *roles.id_columns)
    has_text = any(each.holds_text or each.companion for each in task_types)
    only_text = id_names if len(roles.id_columns) == 1 and not has_text else None
    grid = read_rows(
        source,
        *id_names,
        TABLE_ROW,
        *task_types[0].columns,
        *task_types[0].classes[:1],
        only_text=only_text,
    )
    if not whole:
        grid = _without_gaps(grid, form)
    id_columns, positions, id_faults = _locate(grid, form, index, row_names, whole=whole)
    free = [column for column in grid.columns if column not in id_columns]
    parsed = [each.read(grid, _open_to(each, free, roles.targets)) for each in task_types]
    if faults := [fault for each in parsed for fault in each.faults][:MAX_FAULTS] + id_faults:
        raise refuse(*faults)

    joined = Predictions.join([each.predictions for each in parsed]).columns
    ordered = _in_table_order(joined, positions, len(index))
    used = {column for each in parsed for column in each.columns}
    return SubmissionFile(Predictions(ordered), [name for name in free if name not in used])


def _without_gaps(grid: Grid, form: SubmissionFormat) -> Grid:
    """Leave out the rows that have no prediction at all, as they were never held out."""
    ids = {
        TABLE_ROW,
        *filter(None, map(grid.names.find, (*form.id_columns, *form.roles.id_columns, "fold"))),
    }
    if not (cells := [grid.text(name) for name in grid.columns if name not in ids]):
        return grid
    is_gap = pl.all_horizontal(cell.is_null() | cell.is_in(["NaN", "nan"]) for cell in cells)
    kept = grid.cells.filter(~is_gap)
    if not (height := kept.select(pl.len()).collect().item()):
        raise InvalidInputError("No row has a prediction.")
    # Rows without ids are known by their places, so they must all stay.
    return replace(grid, cells=kept, height=height) if ids & set(grid.columns) else grid


def _open_to(task_type: TaskType, free: list[str], targets: Sequence[str]) -> list[str]:
    """Find the columns that may be a target's classes. Of several, each marks its own."""
    if len(targets) == 1:
        return free
    mark = f"{task_type.target}_"
    return [name for name in free if name.startswith(mark) and name not in targets]


def _in_table_order(columns: pl.DataFrame, positions: Integers, rows: int) -> pl.DataFrame:
    """Move each of a file's rows to its position. The rows that it lacks get null."""
    is_whole = len(positions) == rows
    if is_whole and (positions[1:] > positions[:-1]).all():
        return columns
    file_rows = np.full(rows, len(positions), dtype=np.uint32)
    file_rows[positions] = np.arange(len(positions), dtype=np.uint32)

    def ordered(column: pl.Series) -> pl.Series:
        if not is_whole:
            column = column.extend_constant(None, 1)
        elif column.dtype != pl.String:
            return pl.Series(column.name, column.to_numpy().take(file_rows))
        # Gathering is five times as fast from one chunk as from several.
        return column.rechunk().gather(file_rows)

    return pl.DataFrame(list(map(ordered, columns)))


def _locate(
    grid: Grid, form: SubmissionFormat, index: IdIndex, row_names: IdIndex | None, *, whole: bool
) -> tuple[list[str], Integers, list[Fault]]:
    """The file's id columns, and the table's row for each of the file's."""
    if TABLE_ROW in grid.columns and not grid.names.find(*form.id_columns, *form.roles.id_columns):
        return [TABLE_ROW], *_by_position(grid, index, whole=whole)
    if form.roles.id_columns:
        spellings = zip(form.id_columns, form.roles.id_columns, strict=True)
        columns = [grid.require_column(*each) for each in spellings]
        return columns, *index.align(*with_id(grid, columns), whole=whole)
    if row_names and (column := grid.names.find(*form.id_columns)):
        return [column], *row_names.align(grid, column, whole=whole)
    reserved = [
        name for each in form.task_types for name in (each.target, *each.columns, *each.classes)
    ]
    column = numbering_column(grid, reserved)
    if column is None and grid.height != len(index):
        raise InvalidInputError(
            f"The file has {grid.height:,} rows and no ids, so it needs {len(index):,}, in"
            " the table's order."
        )
    numbered = with_row_numbers(grid, column, len(index))
    return list(filter(None, [column])), *index.align(*numbered, whole=whole)


def _by_position(grid: Grid, index: IdIndex, *, whole: bool) -> tuple[Integers, list[Fault]]:
    if index.was_reordered:
        raise InvalidInputError(
            f"The {index.table} table has been uploaded with its rows in different orders, so a"
            " row's place does not tell which it is. Give the predictions their ids, which the"
            " client takes as `ids` and `train_ids`."
        )
    numbers = IdIndex(pl.int_range(len(index), eager=True).cast(pl.String), index.table)
    return numbers.align(grid, TABLE_ROW, whole=whole)


@dataclass(frozen=True)
class Template:
    """A format with its rows: the ids to write, and the row of the predictions for each."""

    form: SubmissionFormat
    ids: Sequence[pl.Series]
    """One for each id column, with its name."""
    rows: Integers | None = None

    def render(self, predictions: Predictions, *, probabilities: bool = False) -> bytes:
        """Write a CSV file, without the rows that have no prediction."""
        if self.rows is not None:
            predictions = Predictions(predictions.columns[self.rows])
        task_types, columns = self.form.task_types, list(self.ids)
        for task_type, own in zip(task_types, predictions.split(len(task_types)), strict=True):
            if probabilities and own.has_probabilities:
                columns += _probability_columns(task_type, own, marked=len(task_types) > 1)
            else:
                columns += task_type.write(own)
        header = {name: at for at, name in enumerate(self.form.header)}
        if all(column.name in header for column in columns):
            columns.sort(key=lambda column: header[column.name])
        file, rows = io.BytesIO(), pl.DataFrame(columns)
        (rows.drop_nulls() if predictions.columns.to_series().has_nulls() else rows).write_csv(file)
        return file.getvalue()


def _probability_columns(
    task_type: TaskType, predictions: Predictions, *, marked: bool
) -> list[pl.Series]:
    """The probabilities behind the labels, in a form that can be uploaded again."""
    frame = predictions.probabilities
    is_binary = task_type.metric.task_type == "labels" and frame.width == 2
    if is_binary and task_type.positive_class in frame.columns:
        return [frame.get_column(task_type.positive_class or "").alias(task_type.columns[0])]
    return [each.alias(f"{task_type.target}_{each.name}") if marked else each for each in frame]
