"""A submission's predictions: read from a user's file, stored, and written out again."""

import hashlib
import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import numpy as np
import polars as pl

from app.errors import Fault, quote_some, refuse
from app.methods.arrays import Floats, Integers
from app.tables.data_tables import read_rows
from app.tables.grid import Grid
from app.tables.ids import IdIndex
from app.tables.labels import (
    canonical,
    is_gap,
    kind_of,
    match_columns,
    match_labels,
    misspelt,
    sort_classes,
)
from app.tables.numbers import read_finite
from app.tables.source import Source
from app.tables.task import LARGEST_VALUE, Task, range_faults, require_column

_MAX_FAULTS = 100
_ROUNDED_SUM = 0.02
_ONLY_COLUMN = "prediction"


@dataclass(frozen=True)
class Predictions:
    """Numbers or labels in the order of the test rows: one column, or one per class."""

    columns: pl.DataFrame
    ignored: Sequence[str] = ()
    """The file's other columns."""

    @classmethod
    def single(cls, values: Floats | pl.Series) -> "Predictions":
        return cls(pl.DataFrame({_ONLY_COLUMN: values}))

    @classmethod
    def load(cls, paths: Sequence[Path]) -> list["Predictions"]:
        return list(map(cls, pl.collect_all(pl.scan_parquet(path, glob=False) for path in paths)))

    def save(self, path: Path) -> None:
        # Compressing would slow every upload, and only a constant file gains much by it.
        packing: Literal["zstd", "uncompressed"] = "zstd" if self.is_constant() else "uncompressed"
        self.columns.write_parquet(path, compression=packing, statistics=False)

    def is_constant(self) -> bool:
        frame = self.columns
        return frame.row(0) == frame.row(-1) and frame.min().row(0) == frame.max().row(0)

    def digest(self) -> str:
        """Equal for equal predictions, whatever file they came in."""
        digest = hashlib.sha256()
        for column in sorted(self.columns, key=lambda column: column.name):
            digest.update(column.name.encode())
            if column.dtype == pl.String:
                digest.update(column.str.join("\0").item().encode())
            else:
                digest.update((column.to_numpy() + 0.0).data)  # -0.0 + 0.0 is 0.0
        return digest.hexdigest()


@dataclass(frozen=True)
class Form:
    """The columns of this competition's submission files."""

    task: Task
    id_column: str
    columns: list[str]
    id_position: int = 0
    labels: list[str] | None = None
    """The known classes, unless each has a column. Of two probabilities, the positive is last."""
    takes_other_classes: bool = False
    """On a hosted board, refusing an unknown class would tell that no private row has it."""
    spellings: Mapping[str, str] = field(default_factory=dict)
    """How to write a class, where that differs from its name."""


@dataclass(frozen=True)
class Template:
    """A form with its rows: the ids to write, and the test row that each stands for."""

    form: Form
    ids: pl.Series
    test_rows: Integers | None = None

    def render(self, predictions: Predictions) -> bytes:
        """Rows that have no prediction are left out."""
        frame = predictions.columns
        if self.test_rows is not None:
            frame = frame[self.test_rows]
        columns, spellings = frame.get_columns(), self.form.spellings
        if len(columns) == 1:
            name = self.form.columns[0] if len(self.form.columns) == 1 else self.form.task.target
            columns = [columns[0].alias(name)]
            if spellings and columns[0].dtype == pl.String:
                columns = [columns[0].replace(spellings)]
        else:
            # Equal predictions share one stored file, whose columns may be in any order.
            is_as_formed = set(frame.columns) == set(self.form.columns)
            names = self.form.columns if is_as_formed else sort_classes(frame.columns)
            columns = [frame.get_column(name).alias(spellings.get(name, name)) for name in names]
        columns.insert(self.form.id_position, self.ids.alias(self.form.id_column))
        file = io.BytesIO()
        rows = pl.DataFrame(columns)
        (rows.drop_nulls() if frame.to_series().has_nulls() else rows).write_csv(file)
        return file.getvalue()


def read_predictions(
    source: Source, form: Form, index: IdIndex, *, whole: bool = True
) -> Predictions:
    """Check a submission file, and name all of its faults at once.

    Unless it must be `whole`, it may leave rows out, and those get null.
    """
    task = form.task
    id_names = (form.id_column, task.id_column)
    only_text = None if task.metric.predicts == "label" else id_names
    grid = read_rows(source, *id_names, form.columns[0], only_text=only_text)
    id_column = require_column(grid, *id_names)
    found, faults = _find_columns(grid, form, id_column)
    columns = list(found.values())
    positions, id_faults = index.align(grid, id_column, whole=whole)
    values: list[pl.Series] = []
    if columns and task.metric.predicts == "label":
        values, value_faults = _read_labels(grid, columns[0], form)
        faults += value_faults
    elif columns:
        values, value_faults = _read_numbers(grid, columns, form)
        faults += value_faults
    if faults or id_faults:
        raise refuse(*(faults[:_MAX_FAULTS] + id_faults))

    file_rows = np.full(len(index), len(positions), dtype=np.uint32)
    file_rows[positions] = np.arange(len(positions), dtype=np.uint32)
    if task.metric.predicts == "label" or len(positions) < len(index):
        ordered = pl.DataFrame([each.extend_constant(None, 1).gather(file_rows) for each in values])
    else:
        ordered = pl.DataFrame({each.name: each.to_numpy().take(file_rows) for each in values})
    ordered.columns = list(found)
    if len(form.columns) == 1 and ordered.width == 2:
        negative, positive = ordered
        ordered = (positive / (negative + positive)).to_frame(_ONLY_COLUMN)
    return Predictions(
        ordered, [name for name in grid.columns if name not in (id_column, *columns)]
    )


def _find_columns(grid: Grid, form: Form, id_column: str) -> tuple[dict[str, str], list[Fault]]:
    """The file's column for each one that is stored."""
    others = [column for column in grid.columns if column != id_column]
    if len(form.columns) > 1:
        return _find_class_columns(grid, form, form.columns, others)
    if column := grid.names.find(form.columns[0], form.task.target):
        return {_ONLY_COLUMN: column}, []
    pair = form.labels or [] if form.task.metric.predicts == "probability" else []
    if len(match_columns(pair, others)) == 2:
        return _find_class_columns(grid, form, pair, others)
    return {}, [grid.missing_column(form.columns[0])]


def _find_class_columns(
    grid: Grid, form: Form, classes: list[str], columns: list[str]
) -> tuple[dict[str, str], list[Fault]]:
    matched = match_columns(classes, columns)
    found = {name: matched[name] for name in classes if name in matched}
    faults = [grid.missing_column(name) for name in classes if name not in found]
    # Passing over a column of an unknown class would change every row's sum.
    unknown = [
        column
        for column in sorted(set(columns) - set(found.values()))[:_MAX_FAULTS]
        if grid.series(grid.plain_numbers(column).count()).item()
    ]
    if unknown and form.takes_other_classes and _sum_to_one(grid, [*found.values(), *unknown]):
        return found | {column: column for column in unknown}, faults
    message = f"The classes are {quote_some(classes)}. Remove this column"
    message += ", or make each row sum to 1 with it." if form.takes_other_classes else "."
    return found, faults + [grid.header_fault(message, column) for column in unknown]


def _sum_to_one(grid: Grid, columns: list[str]) -> bool:
    sums = pl.sum_horizontal(map(grid.plain_numbers, columns))
    return bool(grid.series(((sums - 1).abs() < _ROUNDED_SUM).all()).item())


def _read_labels(grid: Grid, column: str, form: Form) -> tuple[list[pl.Series], list[Fault]]:
    written, classes = grid.series(grid.text(column)), form.labels
    spellings = written.drop_nulls().unique().to_list()
    if classes is None:
        class_of = {spelling: canonical(spelling) for spelling in spellings}
        message = "{value} is not a label. Every row needs one."
    else:
        class_of = match_labels(spellings, classes)
        if form.takes_other_classes:
            class_of |= {each: canonical(each) for each in _guesses(spellings, class_of, classes)}
        message = f"{{value}} is not one of the classes: {quote_some(classes)}."
    labels = written.replace_strict(class_of, default=None, return_dtype=pl.String)
    return [labels], grid.faults_at(labels.is_null(), column, message)


def _guesses(labels: list[str], known: Mapping[str, str], classes: list[str]) -> list[str]:
    """The unknown labels that could be classes, and are not typos, probabilities or codes."""
    unknown = [label for label in labels if label not in known]
    kinds, typos = set(map(kind_of, classes)), misspelt(unknown, classes)
    if known:
        kinds |= {"whole number", "word"}
    return [
        label
        for label in unknown
        if kind_of(label) in kinds and label not in typos and not is_gap(label)
    ]


def _read_numbers(
    grid: Grid, columns: list[str], form: Form
) -> tuple[list[pl.Series], list[Fault]]:
    values, faults = read_finite(grid, columns)
    predicts, multi_class = form.task.metric.predicts, max(len(columns), len(form.columns)) > 1
    if predicts == "rank":
        return values, faults
    low = 0 if predicts == "probability" else -LARGEST_VALUE
    high = 1 if predicts == "probability" and not multi_class else LARGEST_VALUE
    for column, series in zip(columns, values, strict=True):
        if len(faults) < _MAX_FAULTS:
            faults += range_faults(grid, column, series, low, high)
    if multi_class and len(columns) >= len(form.columns):
        sums = pl.DataFrame(values).sum_horizontal(ignore_nulls=False)
        message = "The row sums to zero. Give at least one class a probability."
        faults += grid.faults_at(sums == 0, columns[0], message)
    return values, faults
