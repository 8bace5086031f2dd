"""The task types whose prediction is a label, made from probabilities where a file has those."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl

from app.errors import ConflictError, Fault, quote_some, refuse
from app.methods.arrays import Floats
from app.tables.grid import Grid
from app.tables.labels import (
    MAX_CLASSES,
    canonical,
    is_gap,
    kind_of,
    match_columns,
    match_labels,
    merge_classes,
    misspelt,
)
from app.tables.predictions import COMPANION, Predictions
from app.tables.roles import Roles
from app.tables.stored import StoredTable, TargetInfo
from app.tables.task_types.base import ParsedPredictions, Target, TaskType
from app.tables.task_types.probabilities import by_class, read_class_columns, read_probability

_BETWEEN_PUNCTUATION = re.compile(r"""[^\[\](),;'"\s]+""")
_LONGEST_GUESS = 200
"""A few long cells that pack well must not take up the disk."""


class Labels(TaskType):
    holds_text = True

    @cached_property
    def classes(self) -> list[str]:
        return super().classes or (["0", "1"] if self.metric.needs_two_classes else [])

    @property
    def _has_positive_class(self) -> bool:
        return bool(self.positive_class or (self.classes and not self.known_classes))

    def with_classes_of(self, files: Sequence[Predictions]) -> Self:
        if self.known_classes and not self.takes_other_classes:
            return self
        labels = (self.labels_in(file.scored.to_series()) for file in files)
        return replace(self, known_classes=tuple(merge_classes(self.known_classes, *labels)))

    def labels_in(self, column: pl.Series) -> list[str]:
        return column.drop_nulls().unique().sort().to_list()

    def read(self, grid: Grid, free: Sequence[str]) -> ParsedPredictions:
        column = self.find_column(grid)
        others = [name for name in free if name != column]
        has_class_columns = len(match_columns(self.classes, others)) > 1
        if column is None and not has_class_columns:
            return ParsedPredictions.failed([grid.missing_column(self.columns[0])])
        if column is None:
            return self._decided(read_class_columns(grid, others, self.classes, takes_others=False))
        if self._holds_probabilities(grid, column):
            values, faults = read_probability(grid, column)
            both = dict(zip(self.classes, (1 - values, values), strict=True))
            return self._decided(
                ParsedPredictions(Predictions(pl.DataFrame(both)), [column], faults)
            )
        labels, faults = self.read_labels(grid, column)
        parsed = ParsedPredictions(Predictions.single(labels), [column], faults)
        return parsed if faults or not self.companion else self._with_companion(grid, parsed)

    def _holds_probabilities(self, grid: Grid, column: str) -> bool:
        if not self._has_positive_class or "fraction" in map(kind_of, self.classes):
            return False
        cell = grid.text(column)
        long = cell.filter(cell.str.len_bytes() > 1).unique().head(MAX_CLASSES)
        return any(kind_of(spelling) == "fraction" for spelling in grid.series(long))

    def _decided(self, parsed: ParsedPredictions) -> ParsedPredictions:
        """Make labels from a file's probabilities, and keep those too."""
        if parsed.faults:
            return parsed
        outputs = by_class(parsed.predictions.columns, self.classes)
        return parsed._replace(
            predictions=self.predictions(outputs, self.metric.usual_rule.decide(outputs))
        )

    def _with_companion(self, grid: Grid, parsed: ParsedPredictions) -> ParsedPredictions:
        """Keep the probability that a file has beside its label. Without one, a label is sure."""
        assert self.companion is not None
        if (column := grid.names.find(self.companion)) is None:
            labels = parsed.predictions.scored.to_series()
            sure = (
                (labels == self.classes[-1]) if self._has_positive_class else labels.is_not_null()
            )
            values, faults = sure.cast(pl.Float64), list[Fault]()
        else:
            values, faults = read_probability(grid, column)
        predictions = Predictions(parsed.predictions.columns.with_columns(values.alias(COMPANION)))
        if column and self._has_positive_class:
            predictions = predictions.with_probabilities(
                dict(zip(self.classes, (1 - values, values), strict=True))
            )
        return ParsedPredictions(predictions, [*parsed.columns, *filter(None, [column])], faults)

    def read_labels(self, grid: Grid, column: str) -> tuple[pl.Series, list[Fault]]:
        written = grid.series(grid.text(column))
        spellings = written.unique()
        class_of = self.classes_of(spellings.drop_nulls().to_list())
        if all(label is not None and class_of.get(label) == label for label in spellings):
            return written, []
        labels = written.replace_strict(class_of, default=None, return_dtype=pl.String)
        return labels, grid.faults_at(labels.is_null(), column, self.not_a_class)

    @property
    def not_a_class(self) -> str:
        if self.known_classes:
            return f"{{value}} is not one of the classes: {quote_some(self.known_classes)}."
        return "{value} is not a label. Every row needs one."

    def classes_of(self, labels: list[str]) -> dict[str, str]:
        """The class for each of a file's labels that is accepted."""
        if not self.known_classes:
            return {label: canonical(label) for label in labels if len(label) <= _LONGEST_GUESS}
        class_of = match_labels(labels, self.known_classes)
        if self.takes_other_classes:
            class_of |= {label: canonical(label) for label in self._guesses(labels, class_of)}
        return class_of

    def _guesses(self, labels: list[str], known: Mapping[str, str]) -> Iterable[str]:
        """The unknown labels that could be classes, and are not typos, probabilities or codes."""
        unknown = [
            label
            for label in labels
            if label not in known and not is_gap(label) and len(label) <= _LONGEST_GUESS
        ]
        kinds, typos = set(map(kind_of, self.known_classes)), misspelt(unknown, self.known_classes)
        if known:
            kinds |= {"whole number", "word"}
        return (
            label
            for label in unknown
            if kind_of(label) in kinds and label not in typos and not self._is_printed_list(label)
        )

    def _is_printed_list(self, label: str) -> bool:
        """Whether it is only known classes in brackets, quotes or commas, as in `['a',`."""
        pieces = _BETWEEN_PUNCTUATION.findall(label)
        return bool(pieces) and set(pieces) == match_labels(pieces, self.known_classes).keys()

    def has_unknown_labels(self, predictions: Predictions) -> bool:
        labels = self.labels_in(predictions.scored.to_series()) if self.known_classes else []
        return not set(labels) <= set(self.known_classes)

    def outputs(self, predictions: Predictions) -> Floats:
        if (frame := predictions.probabilities).width:
            if not (columns := match_columns(self.classes, frame.columns)):
                raise ConflictError("A stored file is older than the classes. Upload it again.")
            lacking = [
                pl.zeros(frame.height, eager=True).alias(name)
                for name in self.classes
                if name not in columns
            ]
            return by_class(frame.hstack(lacking), self.classes)
        positions = self.positions(predictions.scored.to_series(), self.classes)
        if (positions >= len(self.classes)).any():
            raise ConflictError("A stored file has a label that is no class now. Delete it.")
        return self.task.ideal(positions) + 0 * positions[:, None]

    def positions(self, labels: pl.Series, classes: Sequence[str]) -> Floats:
        """Each label's position among the classes. Every other label gets one of its own."""
        known = labels.cast(pl.Enum(classes), strict=False).to_physical()
        if known.null_count() == labels.null_count():
            return known.cast(pl.Float64).to_numpy()
        distinct = labels.drop_nulls().unique().sort().to_list()
        position, matched = (
            {name: at for at, name in enumerate(classes)},
            match_labels(distinct, classes),
        )
        others = (label for label in distinct if label not in matched)
        found = {label: position[name] for label, name in matched.items()}
        found |= {label: at for at, label in enumerate(others, len(classes))}
        return labels.replace_strict(found, default=None, return_dtype=pl.Float64).to_numpy()

    def predictions(self, outputs: Floats, decisions: Floats) -> Predictions:
        labels = Predictions.single(self.written(decisions))
        if self.companion:
            sureness = outputs[:, -1] if self._has_positive_class else outputs.max(axis=1)
            labels = Predictions(labels.columns.with_columns(pl.Series(COMPANION, sureness)))
        made = labels.with_probabilities(dict(zip(self.classes, outputs.T, strict=True)))
        return Predictions(made.columns.fill_nan(None))

    def written(self, decisions: Floats) -> pl.Series:
        return self.labels_at(decisions)

    def for_metric(self, predictions: Predictions, truth: TargetInfo) -> Floats:
        return self.positions(predictions.scored.to_series(), truth.ordered_classes)


class Ordinal(Labels):
    """Classes that are whole numbers, in their order."""

    @cached_property
    def classes(self) -> list[str]:
        return list(self.known_classes)

    @property
    def _has_positive_class(self) -> bool:
        return False

    @classmethod
    def read_target(
        cls, grid: Grid, column: str, roles: Roles, needed: pl.Series | None = None
    ) -> Target:
        target = super().read_target(grid, column, roles, needed)
        if words := [name for name in target.info.classes or [] if kind_of(name) != "whole number"]:
            message = (
                f"{{value}} is not a whole number, and {roles.metric.title} needs the classes'"
                " order. Number them."
            )
            raise refuse(
                *grid.faults_at(target.values.is_in(words).fill_null(False), column, message)
            )
        return target

    def classes_of(self, labels: list[str]) -> dict[str, str]:
        return super().classes_of([label for label in labels if kind_of(label) == "whole number"])

    @classmethod
    def truth(cls, table: StoredTable, at: int) -> Floats:
        return table.text(table.info.targets[at].column).cast(pl.Float64).to_numpy()

    def for_metric(self, predictions: Predictions, truth: TargetInfo) -> Floats:
        return predictions.scored.to_series().cast(pl.Float64).to_numpy()

    def paired(self, truth: Floats, predictions: Floats) -> tuple[Floats, Floats]:
        """Put the grades that occur one step apart, as scikit-learn and Kaggle do."""
        scale = np.union1d(pl.Series(truth).unique(), pl.Series(predictions).unique())
        if np.ptp(scale) == len(scale) - 1:
            return truth, predictions
        truth, predictions = (
            np.searchsorted(scale, each).astype(np.float64) for each in (truth, predictions)
        )
        return truth, predictions
