"""Class labels, however a file spells them."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Literal

import polars as pl

from app.errors import Fault, quote, quote_some, refuse
from app.tables.grid import Grid
from app.tables.names import fold, pair_names
from app.tables.numbers import SPREADSHEET_ERRORS

_YES, _NO = {"1", "true", "yes"}, {"0", "-1", "false", "no"}
_OPPOSITES = {
    "1": "0",
    "0": "1",
    "-1": "1",
    "true": "false",
    "false": "true",
    "yes": "no",
    "no": "yes",
}
_FRACTION = re.compile(r"[+-]?\d*[.,]?\d+([eE][+-]?\d+)?")
_WHOLE_NUMBER = re.compile(r"\+?(-?\d+)([.,]0*)?")
_IN_EXPONENT_FORM = re.compile(r"[+-]?\d(\.\d{1,20})?[eE]\+?0?\d")
_GAPS = {"NaN", "nan", "null", "NULL", "NA", "N/A", "n/a", "#N/A"}
_CLASSES_TO_FIND_A_PREFIX = 5
MAX_CLASSES = 20_000


def canonical(label: str) -> str:
    """`1.0` and `+1` are `1`; `TRUE` is `true`."""
    if _IN_EXPONENT_FORM.fullmatch(label):
        label = repr(float(label))
    if whole := _WHOLE_NUMBER.fullmatch(
        unicodedata.normalize("NFKC", label).replace("\u2212", "-")
    ):
        return whole[1]
    return label.lower() if label.lower() in _YES | _NO else unicodedata.normalize("NFC", label)


def _as_yes_or_no(labels: Iterable[str]) -> dict[str, bool] | None:
    labels = set(labels)
    if len(labels & {"0", "-1"}) == 2 or not labels <= _YES | _NO:
        return None
    return {label: label in _YES for label in labels}


def match_labels(labels: Iterable[str], classes: Sequence[str]) -> dict[str, str]:
    """The class that each label stands for. A label that stands for none is left out."""
    spelt = {label: canonical(label) for label in labels}
    known = {canonical(name): name for name in classes}
    meanings = _as_yes_or_no(known) if len(classes) == 2 else None
    # 0 and -1 can each mean no, but not both in one file.
    if meanings and not {"0", "-1"} <= set(spelt.values()):
        for label, is_yes in meanings.items():
            known |= dict.fromkeys(_YES if is_yes else _NO, known[label])
    return {label: known[form] for label, form in spelt.items() if form in known}


def match_columns(classes: Sequence[str], columns: Sequence[str]) -> dict[str, str]:
    """The column that holds each class's probabilities, as `dog` or as `Status_dog`."""
    matched = _match_names(classes, columns)
    if len(matched) < min(len(classes), len(columns)):
        # Either side may have the prefix, since a sample's columns stand for the classes too.
        reverse = {name: column for column, name in _match_prefixed(columns, classes).items()}
        return max(matched, _match_prefixed(classes, columns), reverse, key=len)
    return matched


def _match_prefixed(classes: Sequence[str], columns: Sequence[str]) -> dict[str, str]:
    """Match the classes to columns that add one and the same prefix to them."""
    endings = [fold(name) for name in classes[:_CLASSES_TO_FIND_A_PREFIX]]
    folded = {fold(column): column for column in columns}
    prefixes = Counter(
        name.removesuffix(ending) for name in folded for ending in endings if name.endswith(ending)
    )
    best: dict[str, str] = {}
    for prefix, _ in prefixes.most_common(_CLASSES_TO_FIND_A_PREFIX):
        if prefix and not prefix[-1].isdigit():
            rests = {
                name.removeprefix(prefix): column
                for name, column in folded.items()
                if name.startswith(prefix)
            }
            found = {name: rests[rest] for name, rest in _match_names(classes, list(rests)).items()}
            best = max(best, found, key=len)
    return best if len(best) > 1 else {}


def _match_names(classes: Sequence[str], columns: Sequence[str]) -> dict[str, str]:
    by_label = match_labels(classes, columns)
    rest = set(columns) - set(by_label.values())
    return by_label | pair_names((name for name in classes if name not in by_label), rest)


def misspelt(labels: Iterable[str], classes: Sequence[str]) -> dict[str, str]:
    """The class for each label that differs from it only in case, spacing or a full stop."""
    by_form = {fold(name).strip("_"): name for name in classes}
    if len(by_form) < len(classes):  # Such differences tell these classes apart.
        return {}
    labels = list(labels)
    exact = match_labels(labels, classes)
    forms = {label: fold(label).strip("_") for label in labels if label not in exact}
    return {label: by_form[form] for label, form in forms.items() if form in by_form}


def is_gap(label: str) -> bool:
    return label in _GAPS or label.lower() in SPREADSHEET_ERRORS


def kind_of(label: str) -> Literal["whole number", "fraction", "word"]:
    if _WHOLE_NUMBER.fullmatch(canonical(label)):
        return "whole number"
    return "fraction" if _FRACTION.fullmatch(label) else "word"


def word_spellings(written: pl.Series) -> dict[str, str]:
    """How a column spells the labels true, false, yes, no, 0 and 1, by their canonical forms."""
    spellings = written.drop_nulls().unique(maintain_order=True).head(MAX_CLASSES).reverse()
    return {
        label: label if label[-1].isdigit() else spelling
        for spelling in spellings
        if (label := canonical(spelling)) in _YES | _NO
    }


def output_spellings(
    classes: Sequence[str], train: Mapping[str, str], sample: Mapping[str, str]
) -> dict[str, str]:
    """How to write each class, from the two tables' `word_spellings`. The sample's come first."""
    spellings = {**train, **sample}
    if not _as_yes_or_no(sample):
        return spellings
    # A sample often shows one class alone, and the other is then written in the same style.
    shown, spelling = next(iter(sample.items()))
    classes = classes or [shown, _OPPOSITES[shown]]
    meanings = _as_yes_or_no(classes) if len(classes) == 2 else None
    if not meanings or all(name[-1].isdigit() for name in (shown, *classes)):
        return spellings
    style = str.upper if spelling.isupper() else str.title if spelling.istitle() else str.lower
    by_meaning = {_OPPOSITES[shown] in _YES: style(_OPPOSITES[shown])}
    by_meaning |= {label in _YES: written for label, written in sample.items()}
    return {name: by_meaning[is_yes] for name, is_yes in meanings.items()}


def read_labels(
    grid: Grid, column: str, *, needed: pl.Series | None = None
) -> tuple[pl.Series, list[str]]:
    """Each row's class, and the sorted classes. Rows that are not `needed` get null."""
    written = grid.series(grid.text(column))
    if needed is not None:
        written = written.zip_with(needed, pl.Series([None], dtype=pl.String))
    spellings = written.drop_nulls().unique(maintain_order=True)
    if len(spellings) > MAX_CLASSES:
        message = f"There are more than {MAX_CLASSES:,} classes. Is this the right column?"
        raise refuse(Fault(message, column=column))
    # A spreadsheet's error is never a class.
    class_of = {
        spelling: canonical(spelling)
        for spelling in spellings
        if spelling in _GAPS or not is_gap(spelling)
    }
    real = {spelling: label for spelling, label in class_of.items() if spelling not in _GAPS}
    # Among words, NA may be a class (a country, a grade). Among numbers or yes and no, it is a gap.
    if all(label in _YES | _NO or _WHOLE_NUMBER.fullmatch(label) for label in real.values()):
        class_of = real
    if meanings := _as_yes_or_no(class_of.values()):
        first_spelt = {meanings[label]: label for label in reversed(class_of.values())}
        class_of = {spelling: first_spelt[meanings[label]] for spelling, label in class_of.items()}
    labels = written.replace_strict(class_of, default=None, return_dtype=pl.String)
    gaps = labels.is_null() if needed is None else labels.is_null() & needed
    if faults := grid.faults_at(gaps, column, "{value} is not a label. Every row needs one."):
        raise refuse(*faults)
    return labels, sort_classes(class_of.values())


def sort_classes(classes: Iterable[str]) -> list[str]:
    """Numbers in their order, then words."""
    return sorted(
        set(classes),
        key=lambda name: (float(name) if _WHOLE_NUMBER.fullmatch(name) else float("inf"), name),
    )


def merge_classes(*lists: Iterable[str]) -> list[str]:
    """All the classes, each in the spelling of the first list that has it."""
    known: list[str] = []
    for classes in map(list, lists):
        matched = match_labels(classes, known)
        known += [name for name in classes if name not in matched]
    return sort_classes(known)


def find_positive_class(classes: Sequence[str], chosen: str | None) -> str | None:
    """The class that was chosen, or else the one that means yes."""
    if chosen is not None:
        return match_labels([chosen], classes).get(chosen)
    return next((label for label, is_yes in (_as_yes_or_no(classes) or {}).items() if is_yes), None)


def require_positive_class(classes: Sequence[str], chosen: str | None, column: str) -> str:
    if found := find_positive_class(classes, chosen):
        return found
    if chosen is not None:
        message = f"`positive_class` is {quote(chosen)}, but the classes are {quote_some(classes)}."
    else:
        message = (
            f"Either of the classes {quote_some(classes)} could be the positive one."
            " Set the competition's `positive_class`."
        )
    raise refuse(Fault(message, column=column))
