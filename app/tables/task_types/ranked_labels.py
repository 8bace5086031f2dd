"""The task type whose cell holds several labels with spaces between, the best first."""

import numpy as np
import polars as pl

from app.errors import Fault, quote_some, refuse
from app.methods.arrays import Floats
from app.tables.grid import Grid
from app.tables.labels import MAX_CLASSES, canonical, match_labels, sort_classes, word_spellings
from app.tables.predictions import Predictions
from app.tables.roles import Roles
from app.tables.stored import StoredTable, TargetInfo
from app.tables.task_types.base import Target
from app.tables.task_types.labels import Labels

MOST_LABELS = 200
_NONE = -1.0


def _lists(cells: pl.Series) -> pl.Series:
    return cells.str.extract_all(r"\S+")


def _distinct(cells: pl.Series) -> list[str]:
    return _lists(cells.drop_nulls().unique()).explode().drop_nulls().unique().sort().to_list()


def _respelt(cells: pl.Series, spellings: dict[str, str]) -> pl.Series:
    """Replace each label. A cell with a label that has no replacement becomes null."""
    distinct = cells.drop_nulls().unique()
    lists = _lists(distinct).list.eval(
        pl.element().replace_strict(spellings, default=None, return_dtype=pl.String)
    )
    return cells.replace_strict(
        distinct, lists.list.join(" ", ignore_nulls=False), default=None, return_dtype=pl.String
    )


def _too_long(grid: Grid, column: str, cells: pl.Series) -> list[Fault]:
    is_long = (cells.str.count_matches(" ", literal=True) >= MOST_LABELS).fill_null(False)
    return grid.faults_at(
        is_long, column, f"{{value}} has more than {MOST_LABELS} labels, the limit."
    )


class RankedLabels(Labels):
    @classmethod
    def read_target(
        cls, grid: Grid, column: str, roles: Roles, needed: pl.Series | None = None
    ) -> Target:
        written = grid.series(grid.text(column))
        if len(labels := _distinct(written)) > MAX_CLASSES:
            raise refuse(
                Fault(f"There are more than {MAX_CLASSES:,} labels, the limit.", column=column)
            )
        cells = _respelt(written, class_of := {label: canonical(label) for label in labels})
        gaps = cells.is_null() if needed is None else cells.is_null() & needed
        faults = grid.faults_at(gaps, column, "{value} is not a label. Every row needs one.")
        if faults := faults + _too_long(grid, column, cells):
            raise refuse(*faults)
        several = bool(cells.str.contains(" ", literal=True).any())
        if several:
            cells = _lists(cells).list.unique(maintain_order=True).list.join(" ")
        return Target(
            cells,
            TargetInfo(
                column=column,
                classes=sort_classes(class_of.values()),
                several_labels=several,
                spellings=word_spellings(pl.Series(labels, dtype=pl.String)),
            ),
        )

    @property
    def _has_positive_class(self) -> bool:
        return False

    def labels_in(self, column: pl.Series) -> list[str]:
        return _distinct(column)

    def read_labels(self, grid: Grid, column: str) -> tuple[pl.Series, list[Fault]]:
        written = grid.series(grid.text(column))
        cells = _respelt(written, self.classes_of(_distinct(written)))
        return cells, grid.faults_at(cells.is_null(), column, self.not_a_class) + _too_long(
            grid, column, cells
        )

    @property
    def not_a_class(self) -> str:
        among = f" among {quote_some(self.known_classes)}" if self.known_classes else ""
        return f"{{value}} is not a list of labels{among}, with spaces between."

    def spelt(self, column: pl.Series) -> pl.Series:
        if not self.spellings or column.dtype != pl.String:
            return column
        return _respelt(
            column, {label: label for label in _distinct(column)} | dict(self.spellings)
        )

    @staticmethod
    def _matrix(cells: pl.Series, classes: list[str]) -> Floats:
        """Rows of the labels' positions, filled up with -1, as is a label that is no class."""
        distinct = cells.drop_nulls().unique()
        position = {name: float(at) for at, name in enumerate(classes)}
        found = {
            label: position[name]
            for label, name in match_labels(_distinct(distinct), classes).items()
        }
        lists = _lists(distinct)
        lengths = lists.list.len().to_numpy()
        table = np.full((len(distinct) + 1, lengths.max(initial=1)), _NONE)
        flat = lists.explode().replace_strict(found, default=_NONE, return_dtype=pl.Float64)
        table[:-1][np.arange(table.shape[1]) < lengths[:, None]] = flat.to_numpy()
        table[-1] = np.nan
        rows = cells.replace_strict(
            distinct, range(len(distinct)), default=len(distinct), return_dtype=pl.UInt32
        )
        matrix: Floats = table[rows.to_numpy()]
        return matrix

    def outputs(self, predictions: Predictions) -> Floats:
        """Give the probabilities, or else count each label for one over its place."""
        if predictions.has_probabilities:
            return super().outputs(predictions)
        ranked = self._matrix(predictions.scored.to_series(), self.classes)
        votes = np.zeros((len(ranked), len(self.classes)))
        for place in reversed(range(ranked.shape[1])):
            rows = np.flatnonzero(ranked[:, place] >= 0)
            votes[rows, ranked[rows, place].astype(np.intp)] = 1 / (place + 1)
        votes[np.isnan(ranked[:, 0])] = np.nan
        return np.asarray(votes / np.maximum(votes.sum(axis=1, keepdims=True), 1e-300))

    def written(self, decisions: Floats) -> pl.Series:
        places = pl.DataFrame(
            {str(at): self.labels_at(each) for at, each in enumerate(decisions.T)}
        )
        return places.select(pl.concat_str(pl.all(), separator=" ")).to_series()

    @classmethod
    def truth(cls, table: StoredTable, at: int) -> Floats:
        info = table.info.targets[at]
        return cls._matrix(table.text(info.column), info.ordered_classes)

    def for_metric(self, predictions: Predictions, truth: TargetInfo) -> Floats:
        return self._matrix(predictions.scored.to_series(), truth.ordered_classes)
