"""Checks between a competition's tables, which may be uploaded in any order."""

import numpy as np

from app.errors import Fault, InvalidInputError, quote, quote_some, refuse
from app.services.catalog import FEATURE_TABLES, Catalog, id_index
from app.tables.grid import FAULTS_PER_KIND, Grid
from app.tables.ids import UNKNOWN, IdIndex
from app.tables.labels import match_columns, match_labels, merge_classes, misspelt
from app.tables.names import pair_names
from app.tables.stored import StoredTable, TableInfo, TableName
from app.tables.task import require_column


def check_against_others(
    name: TableName, table: StoredTable, grid: Grid, catalog: Catalog, solution: StoredTable | None
) -> None:
    after = catalog.with_table(name, table)
    if name in ("sample_submission", "solution") and "test" in catalog.tables:
        _, faults = catalog.test_index().align(grid, require_column(grid, catalog.task.id_column))
        if faults:
            raise refuse(*faults)
    if name == "test":
        keyed = {"sample_submission": catalog.tables.get("sample_submission"), "solution": solution}
        for other_name, other in keyed.items():
            if other:
                _require_same_ids(IdIndex(table.ids()), other, other_name)
    if name in FEATURE_TABLES:
        _check_types(name, after)
    _check_target_is_hidden(after)
    solution = table if name == "solution" else solution
    if solution and "train" in after.tables and name in ("train", "solution"):
        _check_spellings(after.table("train").info.classes or [], solution.info.classes or [])
    _check_classes(after, (solution and solution.info.classes) or [])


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
    if catalog.hosted and test and test.info.target:
        message = (
            "The test table still holds the target, and teams can download it. Remove it there."
        )
        raise refuse(Fault(message, 1, test.info.target))


def _check_spellings(in_train: list[str], in_solution: list[str]) -> None:
    """Teams learn the labels from `train`, so one that is spelt otherwise is never predicted."""
    if typos := misspelt(in_solution, in_train):
        raise InvalidInputError(
            f"The solution has {quote_some(list(typos))} where `train` has"
            f" {quote_some(list(typos.values()))}. Spell each class alike in both."
        )
    if in_solution and not match_labels(in_solution, in_train):
        raise InvalidInputError(
            f"The solution has the classes {quote_some(in_solution)}, and `train` has none of them"
            f" but {quote_some(in_train)}. Write the labels alike in both."
        )


def _check_classes(catalog: Catalog, in_solution: list[str]) -> None:
    known, predicts = catalog.classes(), catalog.task.metric.predicts
    if known is None or predicts == "label":
        return
    if predicts == "probability" and "sample_submission" not in catalog.tables:
        if len(known) == 1:
            raise InvalidInputError(
                "The public rows have one class, so teams could not know which columns to send."
                " Upload `train` or `sample_submission` first, or split the rows anew."
            )
        return
    classes, columns = merge_classes(known, in_solution), catalog.form().columns
    if len(columns) == 1 and len(classes) > 2:
        raise InvalidInputError(
            f"A submission has the one column {quote(columns[0])}, which suits two classes,"
            f" but the tables have {quote_some(classes)}. Make the tables agree."
        )
    if len(columns) > 1:
        matched = match_columns(classes, columns)
        if lacking := [name for name in classes if name not in matched]:
            raise InvalidInputError(
                f"The sample submission has no column for the classes {quote_some(lacking)}."
                " Name each of its columns after a class."
            )
