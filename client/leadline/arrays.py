"""Predictions as a training script has them: arrays, series and frames that may have no ids."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from leadline.errors import LeadlineError
from leadline.files import Columns, Table, is_file
from leadline.types import CompetitionRead, MetricRead, TableRead

_TABLE_ROW = "table_row"


def _listed(names: str | list[str] | None) -> list[str]:
    return [names] if isinstance(names, str) else names or []


def _are_numbered(names: Sequence[str]) -> bool:
    """Whether these are the names that pandas or Polars gives an array's columns."""
    return all(name.removeprefix("column_") == str(at) for at, name in enumerate(names))


def _has_named_index(given: Any) -> bool:
    return hasattr(given, "reset_index") and any(given.index.names)


@dataclass(frozen=True)
class Shaper:
    """It asks the service only for what it needs to name an array's rows and columns."""

    get: Callable[[str], Any]
    metrics: Callable[[], Sequence[MetricRead]]

    @cached_property
    def _rules(self) -> CompetitionRead:
        rules: CompetitionRead = self.get("")
        return rules

    @cached_property
    def _tables(self) -> Mapping[str, TableRead]:
        return {each["name"]: each for each in self.get("tables")["items"]}

    def shaped(self, given: Any, table: str, ids: Any = None) -> Table:
        """Give bare predictions for a table their ids and names. Anything else stays as it is."""
        if ids is None and _has_named_index(given) and given.ndim == 1:
            # A series is seldom named after the target.
            given = given.rename(_listed(self._rules["target"])[0])
        if is_file(given) or (ids is None and not self._is_bare(given)):
            if ids is not None:
                raise LeadlineError("Ids are for arrays and series. A file holds its own.")
            unchanged: Table = given
            return unchanged
        import numpy as np

        values = np.asarray(given)
        if values.ndim not in (1, 2):
            raise LeadlineError(f"Predictions have one or two dimensions, not {values.ndim}.")
        values = values.reshape(len(values), -1)
        return Columns(self._row_names(given, table, len(values), ids) | self._named(given, values))

    def _is_bare(self, given: Any) -> bool:
        if hasattr(given, "collect") or _has_named_index(given):
            return False
        if not hasattr(given, "columns"):
            return True
        names = list(map(str, given.columns))
        if set(names) & set(_listed(self._rules["id_column"])):
            return False
        return len(names) == 1 or _are_numbered(names) or self._are_known(names)

    def _are_known(self, names: Sequence[str]) -> bool:
        """Whether these name the targets, or each class as `Status_C` names `C`."""
        classes = self._classes
        return set(names) == set(_listed(self._rules["target"])) or (
            len(names) == len(classes)
            and all(
                any(name == each or name.endswith(f"_{each}") for name in names) for each in classes
            )
        )

    @property
    def _classes(self) -> list[str]:
        return (self._tables["train"]["classes"] if "train" in self._tables else None) or []

    def _row_names(self, given: Any, table: str, rows: int, ids: Any) -> dict[str, Any]:
        import numpy as np

        if ids is not None:
            names = _listed(self._rules["id_column"]) or [_TABLE_ROW]
            if hasattr(ids, "columns"):
                if lacking := set(names) - set(ids.columns):
                    raise LeadlineError(f"The frame of ids has no column {min(lacking)!r}.")
                ids = ids[names]
            ids = np.asarray(ids)
            if ids.size != rows * len(names):
                raise LeadlineError(f"There are {len(ids):,} ids for {rows:,} predictions.")
            return dict(zip(names, ids.reshape(rows, -1).T, strict=True))
        if table in self._tables and rows != (wanted := self._tables[table]["rows"]):
            raise LeadlineError(
                f"There are {rows:,} predictions for the {wanted:,} rows of `{table}`. Give one for"
                " each row, in the table's order, or else give their ids."
            )
        if hasattr(given, "reset_index") and not np.array_equal(given.index, np.arange(rows)):
            raise LeadlineError(
                "The index has no name, and is not 0, 1, 2 and so on. If it holds the ids, name it"
                " after the id column. If the rows are in the table's order, pass `.to_numpy()`."
            )
        return {_TABLE_ROW: np.arange(rows)}

    def _named(self, given: Any, values: Any) -> dict[str, Any]:
        """Columns are the targets in the rules' order, or the classes in scikit-learn's."""
        targets, width = _listed(self._rules["target"]), values.shape[1]
        own = list(map(str, getattr(given, "columns", [])))
        names = targets if width == len(targets) else self._classes
        if width != len(names):
            raise LeadlineError(
                f"The predictions have {width} columns, for {len(targets)} target(s) and"
                f" {len(self._classes)} classes. Give a frame with ids and named columns."
            )
        if own and self._are_known(own):
            names = own
        elif width > 1 and not _are_numbered(own):
            raise LeadlineError(f"Name the columns {names}, or pass an array in that order.")
        columns = dict(zip(names, values.T, strict=True))
        kinds = {each["name"]: each["task_type"] for each in self.metrics()} if width == 2 else {}
        if width != len(targets) and kinds.get(self._rules["metric"]) == "scores":
            positive = self._tables["train"]["positive_class"]
            return {
                targets[0]: next(
                    columns[name] for name in names if f"_{name}".endswith(f"_{positive}")
                )
            }
        return columns
