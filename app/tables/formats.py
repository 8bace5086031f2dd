"""The shape of a competition's submission files, as its rules and tables give it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from app.errors import InvalidInputError, quote_some
from app.methods.scoring.metric import Metric
from app.tables.labels import (
    find_positive_class,
    kind_of,
    match_columns,
    merge_classes,
    output_spellings,
    word_spellings,
)
from app.tables.names import Names
from app.tables.roles import Roles
from app.tables.stored import TableInfo, TargetInfo
from app.tables.task_types import TASK_TYPES, TaskType

_NAMED_LIKE_A_PROBABILITY = re.compile(r"prob|score|confidence|auc|likelihood", re.IGNORECASE)


@dataclass(frozen=True)
class SubmissionFormat:
    roles: Roles
    id_columns: tuple[str, ...]
    """As the sample names them."""
    task_types: Sequence[TaskType]
    """One for each target."""
    header: tuple[str, ...] = ()
    """The sample's, if there is one."""

    @property
    def width(self) -> int:
        """The most columns of predictions that an honest file has."""
        return sum(max(len(each.columns), len(each.classes)) + 1 for each in self.task_types)


def submission_format(
    roles: Roles, train: TableInfo | None, sample: TableInfo | None, solution: TableInfo | None
) -> SubmissionFormat:
    """Work out the format. Nothing in it depends on a solution's private rows."""
    metric, columns = roles.metric, sample.prediction_columns if sample else []
    if sample:
        has_words = any(
            kind_of(cell) == "word"
            for name in columns[:1]
            for cell in sample.examples.get(name, [])
        )
        metric = metric.for_sample(len(columns) // len(roles.targets), has_words=has_words)
    task_types = [
        _task_type(
            metric,
            roles,
            at,
            train.targets[at] if train else None,
            solution.targets[at] if solution else None,
            sample,
            own,
        )
        for at, own in enumerate(_columns_by_target(roles.targets, columns))
    ]
    if sample is None:
        return SubmissionFormat(roles, roles.id_columns or ("id",), task_types)
    return SubmissionFormat(roles, tuple(sample.id_columns), task_types, tuple(sample.types))


def _columns_by_target(targets: Sequence[str], columns: list[str]) -> list[list[str]]:
    if len(targets) == 1 or not columns:
        return [columns] * len(targets)
    matched = match_columns(targets, columns)
    if not len(matched) == len(targets) == len(columns):
        raise InvalidInputError(
            f"The sample submission needs one column for each of the targets {quote_some(targets)},"
            f" and it has {quote_some(columns)}."
        )
    return [[matched[target]] for target in targets]


def _task_type(
    metric: Metric,
    roles: Roles,
    at: int,
    train: TargetInfo | None,
    solution: TargetInfo | None,
    sample: TableInfo | None,
    columns: list[str],
) -> TaskType:
    kind, target = TASK_TYPES[metric.task_type], roles.targets[at]
    classes = merge_classes(
        (train and train.classes) or [], (solution and solution.public_classes) or []
    )
    # An older training table keeps the choice that held when it was uploaded.
    chosen = (train and train.positive_class) or roles.positive_class
    positive = find_positive_class(classes, chosen) if len(classes) == 2 else None
    companion, examples = None, sample.examples if sample else {}
    if not columns:
        is_per_class = metric.task_type == "probabilities" and classes and not positive
        columns = classes if is_per_class else [target]
    elif (
        metric.task_type != "regression"
        and len(match_columns(classes, columns)) < 2
        and (pair := _label_and_probability(target, columns, examples))
    ):
        label, probability = pair
        columns, companion = ([label], probability) if kind.holds_text else ([probability], label)
    spellings = {}
    if label_column := columns[0] if kind.holds_text else companion:
        cells = examples.get(label_column, [])
        cells = " ".join(cells).split() if metric.task_type == "ranked_labels" else cells
        in_sample = word_spellings(pl.Series(cells, dtype=pl.String))
        spellings = output_spellings(classes, train.spellings if train else {}, in_sample)
    elif train and not sample:
        spellings = train.spellings
    takes_others = solution is not None and (kind.holds_text or sample is None)
    if metric.task_type == "ranked_labels" and train and train.several_labels:
        classes = []  # These are items to recommend, and the test rows have new ones.
    return kind(
        metric, target, tuple(columns), tuple(classes), positive, takes_others, spellings, companion
    )


def _label_and_probability(
    target: str, columns: list[str], examples: dict[str, list[str]]
) -> tuple[str, str] | None:
    """Tell which is which, if a sample has the two side by side rather than a column per class."""
    if len(columns) != 2 or not examples:  # Release 0.1.0 kept no examples, and had no such pairs.
        return None

    def is_fractional(name: str) -> bool:
        return any(kind_of(cell) == "fraction" for cell in examples.get(name, []))

    def has_words(name: str) -> bool:
        return any(kind_of(cell) == "word" for cell in examples.get(name, []))

    named = Names(columns).find(target)
    probabilities = [name for name in columns if _NAMED_LIKE_A_PROBABILITY.search(name)]
    if all(map(is_fractional, columns)):
        return None
    if not (named or len(probabilities) == 1 or any(map(has_words, columns))):
        return None
    label, probability = sorted(
        columns,
        key=lambda name: (
            not has_words(name),
            is_fractional(name),
            name in probabilities,
            name != named,
        ),
    )
    return label, probability
