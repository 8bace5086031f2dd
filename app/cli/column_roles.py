"""Telling which columns are the id and the target, from the first rows of a competition's files."""

import re
from collections.abc import Iterable, Mapping
from itertools import permutations
from typing import Any

from app.errors import InvalidInputError, quote_some
from app.tables.keys import is_named_like_an_id
from app.tables.labels import canonical, is_gap, kind_of, match_columns
from app.tables.names import Names, fold
from app.tables.preview import Preview


def guess_roles(
    tables: Mapping[str, Preview], rules: Mapping[str, Any], *, has_class_columns: bool
) -> dict[str, Any]:
    """Give `id_column` and `target`, where the rules do not.

    `has_class_columns` says that under the metric a submission may have a column for each class.
    """
    set_apart = Names(["usage", *_listed(rules.get("weight_column"))])
    keyed = tables.get("sample_submission") or {
        name: cells
        for name, cells in tables.get("solution", {}).items()
        if not set_apart.find(name)
    }
    targets = _listed(rules.get("target"))
    ids = _listed(rules["id_column"]) if "id_column" in rules else _ids(tables, keyed, targets)
    if not targets:
        labelled = tables.get("train", {}) | tables.get("train_labels", {})
        labelled = labelled or tables.get("solution", {})
        labelled = {name: labelled[name] for name in _other_than(labelled, ids)}
        predicted = _predicted(keyed, ids, labelled)
        lacking = _lacking(labelled, tables["test"], predicted)
        lacking = [name for name in lacking if not set_apart.find(name)] or lacking
        if not labelled:
            targets = ["target"] if has_class_columns and len(predicted) > 1 else predicted
        elif "sample_submission" in tables:
            targets = _targets({name: labelled[name] for name in lacking}, predicted)
            if has_class_columns and _is_one_hot([labelled[name] for name in targets]):
                targets = ["target"]
        else:
            targets = _only_one(_among(lacking, predicted) or lacking)
    return {"id_column": _as_rule(ids), "target": _as_rule(targets) or "target"}


def needs_labels(tables: Mapping[str, Preview], rules: Mapping[str, Any]) -> bool:
    """Whether the targets are in `train_labels`, and not in `train`."""
    in_train, in_labels = (
        _other_than(tables[name], tables["test"]) for name in ("train", "train_labels")
    )
    wanted = _listed(rules.get("target")) or list(tables.get("sample_submission", {}))
    return not in_train or bool(_among(_other_than(in_labels, in_train), wanted))


def _listed(names: str | list[str] | None) -> list[str]:
    return list(map(str, names)) if isinstance(names, list) else [str(names)] if names else []


def _as_rule(names: list[str]) -> str | list[str] | None:
    return names[0] if len(names) == 1 else names or None


def _among(names: Iterable[str], others: Iterable[str]) -> list[str]:
    return list(filter(Names(others).find, names))


def _other_than(names: Iterable[str], others: Iterable[str]) -> list[str]:
    known = Names(others)
    return [name for name in names if not known.find(name)]


def _is_filled(cells: list[str]) -> bool:
    return any(cell and not is_gap(cell) for cell in cells)


def _could_be_ids(cells: list[str]) -> bool:
    return len(set(cells)) == len(cells) and "fraction" not in map(kind_of, cells)


def _ids(tables: Mapping[str, Preview], keyed: Preview, targets: list[str]) -> list[str]:
    """Find the test table's columns that the sample has too, or else one that is plainly an id."""
    test = tables["test"]
    shared = _among(_other_than(keyed, targets), test)
    if len(shared) == len(keyed):
        shared = shared[:-1]  # The test table has a column for the target, yet to be filled in.
    if shared := [name for name in shared if _is_filled(test[Names(test).find(name) or name])]:
        return [Names(test).find(name) or name for name in shared]
    if len(keyed) == 1:
        return []
    unique = [name for name, cells in test.items() if _could_be_ids(cells)]
    in_sample = next(iter(keyed.values()), None)
    if in_sample and _is_composed(in_sample[0], [cells[0] for cells in test.values() if cells]):
        return []
    found = (
        [name for name in unique if test[name] == in_sample]
        or [name for name in test if fold(name) == "id"]
        or [
            name
            for name in list(test)[:1]
            if name in unique and (is_named_like_an_id(name) or name.endswith("id"))
        ]
    )
    return found[:1] or (list(test) if len(test) == 1 and not keyed else [])


def _is_composed(sample_id: str, row: list[str]) -> bool:
    """Whether an id joins two of the row's cells, as `uniqueid_1 x Kenya` does."""
    pieces = {cell for cell in row if cell and cell in sample_id}
    return sample_id not in row and any(
        re.fullmatch(f"{re.escape(first)}[_\\W].*(?<=[_\\W]){re.escape(last)}", sample_id)
        for first, last in permutations(pieces, 2)
    )


def _predicted(keyed: Preview, ids: list[str], labelled: Preview) -> list[str]:
    """Find the sample's columns that hold predictions."""
    columns = _other_than(keyed, ids)
    names_rows = (
        len(columns) == len(keyed) > 1
        and not Names(labelled).find(columns[0])
        and _could_be_ids(keyed[columns[0]])
    )
    return columns[names_rows:]


def _lacking(labelled: Preview, test: Preview, predicted: list[str]) -> list[str]:
    """Find the columns whose values the test table does not have."""
    features = _other_than(test, predicted)
    return _other_than(labelled, features) or _among(
        labelled, [name for name in features if not _is_filled(test[name])]
    )


def _targets(lacking: Preview, predicted: list[str]) -> list[str]:
    """Find the columns that the sample's are named after, or whose classes they are."""
    names = Names(lacking)
    if named := list(filter(None, map(names.find, predicted))):
        return named
    holding_classes = [
        name
        for name, cells in lacking.items()
        if len(classes := list(set(cells))) == len(match_columns(classes, predicted))
    ]
    prefixes = [name for name in lacking if all(fold(name) in fold(each) for each in predicted)]
    return _only_one(prefixes or holding_classes or list(lacking))


def _is_one_hot(columns: list[list[str]]) -> bool:
    """Whether the columns are the classes of one target, with a single 1 in each row."""
    rows = (sorted(map(canonical, row)) for row in zip(*columns, strict=False))
    return len(columns) > 2 and all(row == ["0"] * (len(row) - 1) + ["1"] for row in rows)


def _only_one(candidates: list[str]) -> list[str]:
    found = _among(candidates, ["target"]) or candidates
    if len(found) != 1:
        hint = " If it is in another file, name that with --table train_labels=FILE."
        hint = f" It may be one of {quote_some(found)}." if found else hint
        raise InvalidInputError(
            f"The files do not show which column to predict. Give --target.{hint}"
        )
    return found
