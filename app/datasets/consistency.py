"""Checks between a competition's tables, which may be uploaded in any order."""

import numpy as np

from app.competitions.catalog import FEATURE_TABLES, Catalog, id_index
from app.competitions.extra_rows import EXTRA, require_like_train
from app.errors import Fault, InvalidInputError, quote, quote_some, refuse
from app.tables.grid import FAULTS_PER_KIND
from app.tables.ids import UNKNOWN, IdIndex
from app.tables.labels import match_columns, match_labels, merge_classes, misspelt
from app.tables.names import pair_names
from app.tables.stored import ParsedTable, StoredTable, TableInfo, TableName, TargetInfo
from app.tables.task_types import TaskType

_FEW_ROWS = 10


def check_against_others(
    name: TableName,
    parsed: ParsedTable,
    catalog: Catalog,
    solution: StoredTable | None,
    *,
    confirmed: bool,
) -> None:
    table = parsed.table
    after = catalog.with_table(name, table)
    if name in ("sample_submission", "solution") and "test" in catalog.tables:
        if not catalog.roles.id_columns:
            _require_as_many_rows(catalog.table("test"), table, name)
        elif parsed.id_column and (
            faults := catalog.test_index().align(parsed.grid, parsed.id_column)[1]
        ):
            raise refuse(*faults)
    if name == "test":
        keyed = {"sample_submission": catalog.tables.get("sample_submission"), "solution": solution}
        for other_name, other in keyed.items():
            if other and catalog.roles.id_columns:
                _require_same_ids(IdIndex(table.ids()), other, other_name)
            elif other:
                _require_as_many_rows(table, other, other_name)
    if name in FEATURE_TABLES:
        _check_types(name, after)
    if name == EXTRA:
        require_like_train(after)
    _check_target_is_hidden(after)
    if name == "solution" and solution and not confirmed:
        _require_no_constant_correction(table, solution)
    solution = table if name == "solution" else solution
    if solution and name in ("train", "solution") and not confirmed:
        train = after.tables.get("train")
        for at, target in enumerate(solution.info.targets):
            _check_spellings((train and train.info.targets[at].classes) or [], target)
    _check_format(after, solution)


def _require_no_constant_correction(new: StoredTable, old: StoredTable) -> None:
    if (
        new.info.rows > _FEW_ROWS
        and np.nanmin(truth := new.truth()) == np.nanmax(truth)
        and np.nanstd(old.truth())
    ):
        raise InvalidInputError(
            "Every row has the same target, as a sample submission has and the current solution has"
            " not. If this is the solution, pass `?confirm=true`."
        )


def _require_as_many_rows(test: StoredTable, other: StoredTable, name: str) -> None:
    if test.info.rows != other.info.rows:
        raise InvalidInputError(
            f"The rows are known by their numbers, and `test` has {test.info.rows:,} where `{name}`"
            f" has {other.info.rows:,}. Correct this file, or delete the other first."
        )


def _require_same_ids(test: IdIndex, other: StoredTable, name: str) -> None:
    ids = id_index(other).ids
    rows = test.locate(ids)
    only_there = ids.filter(rows == UNKNOWN)
    only_here = test.ids.gather(np.setdiff1d(np.arange(len(test)), rows))
    for extra, where in ((only_there, f"`{name}`"), (only_here, "this file")):
        if len(extra):
            named = quote_some(extra.head(FAULTS_PER_KIND).to_list(), len(extra))
            raise InvalidInputError(
                f"The test table and `{name}` must have the same ids, but only {where} has"
                f" {named}. Correct this file, or delete `{name}` first."
            )
    if len(ids) != len(test):
        raise InvalidInputError(f"`{name}` has two ids for one test row. Delete it first.")


def _check_types(name: TableName, catalog: Catalog) -> None:
    """Dates or amounts here and plain numbers there come from a spreadsheet, and are not text."""
    ours = catalog.table(name).info
    for other in catalog.tables.keys() & set(FEATURE_TABLES) - {name}:
        theirs = catalog.table(other).info
        for column, twin in pair_names(ours.other_columns, theirs.other_columns).items():
            here, there = _holds(ours, column), _holds(theirs, twin)
            if {here, there} in ({"number", "date"}, {"number", "number with a unit"}):
                message = (
                    f"Each value is a {here} here, but a {there} in `{other}`. Write them alike,"
                    " or declare the column as text in `column_types`."
                )
                raise refuse(Fault(message, column=column))


def _holds(info: TableInfo, column: str) -> str:
    return "number with a unit" if column in info.amounts else info.types[column]


def _check_target_is_hidden(catalog: Catalog) -> None:
    test = catalog.tables.get("test")
    if catalog.hosted and test and test.info.targets:
        message = (
            "The test table still holds the target, and teams can download it. Remove it there."
        )
        raise refuse(Fault(message, 1, test.info.targets[0].column))


def _check_spellings(in_train: list[str], solution: TargetInfo) -> None:
    """Teams learn the labels from `train`, so one that is spelt otherwise is never predicted."""
    classes, go_ahead = solution.classes or [], "If they differ on purpose, pass `?confirm=true`."
    if typos := misspelt(classes, in_train or solution.public_classes or []):
        raise InvalidInputError(
            f"The solution has {quote_some(list(typos))} where teams see"
            f" {quote_some(list(typos.values()))}. Spell each class in one way. {go_ahead}"
        )
    if classes and in_train and not match_labels(classes, in_train):
        raise InvalidInputError(
            f"The solution has the classes {quote_some(classes)}, and `train` has none of them"
            f" but {quote_some(in_train)}. Write the labels alike in both. {go_ahead}"
        )


def _check_format(catalog: Catalog, solution: StoredTable | None) -> None:
    """Make sure that a submission's columns can hold a prediction for every class."""
    for at, task_type in enumerate(catalog.task_types):
        in_solution = (solution and solution.info.targets[at].classes) or []
        _check_columns(task_type, in_solution, has_sample="sample_submission" in catalog.tables)


def _check_columns(task_type: TaskType, in_solution: list[str], *, has_sample: bool) -> None:
    metric, columns = task_type.metric, task_type.columns
    classes = merge_classes(task_type.known_classes, in_solution)
    takes_probabilities = metric.task_type == "probabilities"
    if len(columns) > 1 and not takes_probabilities:
        raise InvalidInputError(
            f"Under {metric.name} a submission has one column beside the id, and the sample has"
            f" {quote_some(columns)}. If these are several targets, list them in `target`."
        )
    if takes_probabilities and not has_sample:
        return
    is_binary = metric.needs_two_classes or metric.task_type in ("scores", "probabilities")
    if is_binary and len(columns) == 1 and len(classes) > 2:
        raise InvalidInputError(
            f"A submission has the one column {quote(columns[0])}, which suits two classes,"
            f" but the tables have {quote_some(classes)}. Make the tables agree."
        )
    matched = match_columns(classes, columns)
    if len(columns) > 1 and (lacking := [name for name in classes if name not in matched]):
        raise InvalidInputError(
            f"The sample submission has no column for the classes {quote_some(lacking)}."
            " Name each of its columns after a class."
        )
