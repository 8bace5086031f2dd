"""A team's submissions, their files and their scores."""

from __future__ import annotations

import json
import math
import os
import tempfile
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, Literal, Protocol, TypeAlias, TypedDict

from typing_extensions import Unpack

from leadline import types
from leadline.arrays import Shaper
from leadline.connection import plain
from leadline.errors import LeadlineError
from leadline.files import Place, Table, write_whole
from leadline.routes import Reading, Routes, as_query

_IDS_PER_REQUEST = 500


class ArrayLike(Protocol):
    def __len__(self) -> int: ...


Predictions: TypeAlias = "Table | ArrayLike"
"""A table with ids, or an array, series or frame without."""
Shape = Literal["original", "current"]


def _storable(value: Any) -> Any:
    """A model's parameters can hold anything, and what JSON cannot is kept as text."""
    value = plain(value)
    if isinstance(value, dict):
        return {name: _storable(each) for name, each in value.items()}
    if isinstance(value, list):
        return list(map(_storable, value))
    is_number = isinstance(value, float) and math.isfinite(value)
    return value if is_number or isinstance(value, str | int | None) else str(value)


class Filters(TypedDict, total=False):
    id: Sequence[int]
    origin: Literal["probe", "upload", "blend", "model", "adjustment", "ensemble", "baseline"]
    scored: bool
    feature: str
    team: int
    job: int
    search: str
    sort: str
    """`id`, `public_score`, `private_score` or `cv_score`. A minus puts the largest first."""


class Ledger(Routes):
    def quota(self) -> types.QuotaRead:
        return self._call("GET", "quota")

    def submit(
        self,
        table: Predictions,
        description: str | None = None,
        *,
        out_of_fold: Predictions | None = None,
        parameters: Mapping[str, object] | None = None,
        cv_score: float | None = None,
        ids: ArrayLike | None = None,
        train_ids: ArrayLike | None = None,
        enter: bool = True,
        **reading: Unpack[Reading],
    ) -> types.SubmissionDetail:
        """Store predictions, with all else or not at all. A hosted board scores them if `enter`.

        An array's rows are in the order of `test` or `train`, unless it is given ids.
        """
        name, shaper, beside = None, self._shaper(), dict[str, Table]()
        if isinstance(table, str | os.PathLike):
            name = os.fsencode(Path(table).name).decode(errors="replace")
        if out_of_fold is not None:
            beside["out_of_fold"] = shaper.shaped(out_of_fold, "train", train_ids)
        if parameters is not None:
            beside["parameters"] = json.dumps(_storable(parameters)).encode()
        options = {
            "description": description,
            "file_name": name,
            "cv_score": cv_score,
            "submit": enter,
        }
        file = shaper.shaped(table, "test", ids)
        return self._call(
            "POST", "submissions", file=file, beside=beside, **options | as_query(reading)
        )

    def _shaper(self) -> Shaper:
        return Shaper(partial(self._call, "GET"), lambda: list(self._client.pages("/v1/metrics")))

    def change_submission(
        self, submission: int, **changes: Unpack[types.SubmissionChange]
    ) -> types.SubmissionDetail:
        """`public_score=None` takes a reported score back."""
        body: dict[str, object] = dict(changes)
        if "parameters" in body:
            body["parameters"] = _storable(body["parameters"])
        return self._call("PATCH", f"submissions/{submission}", body)

    def tracking(self) -> types.Tracking:
        """Whether the team's validation scores track the board."""
        return self._call("GET", "tracking")

    def validate(self, table: Predictions, **reading: Unpack[Reading]) -> types.FileCheck:
        file = self._shaper().shaped(table, "test")
        return self._call("POST", "submissions/validate", file=file, **as_query(reading))

    def enter(self, submission: int) -> types.SubmissionDetail:
        """Put a stored file, such as a probe or a blend, on a hosted board."""
        return self._call("POST", f"submissions/{submission}/submit")

    def submissions(self, **filters: Unpack[Filters]) -> Iterator[types.SubmissionRead]:
        return self._pages("submissions", **filters)

    def submission(self, submission: int) -> types.SubmissionDetail:
        return self._call("GET", f"submissions/{submission}")

    def delete_submission(self, submission: int) -> None:
        self._call("DELETE", f"submissions/{submission}")

    def save_ledger(self, target: Place, **filters: Unpack[Filters]) -> Path:
        """The list of submissions, for a spreadsheet."""
        return self._save("submissions.csv", target, **filters)

    def download(
        self, submission: int, *, probabilities: bool = False, shape: Shape = "original"
    ) -> bytes:
        """The file, or with `probabilities` those that were kept behind its labels.

        The `current` shape is that of today's sample, for a file that is older.
        """
        return self._content(
            f"submissions/{submission}/file", probabilities=probabilities or None, shape=shape
        )

    def save(
        self,
        submission: int,
        target: Place = ".",
        *,
        probabilities: bool = False,
        shape: Shape = "original",
    ) -> Path:
        """Save a file. In a folder it gets the name by which Kaggle's history finds it again."""
        if Path(target).is_dir() or os.fspath(target).endswith(("/", os.sep)):
            name = Path(self.submission(submission)["file_name"]).name
            target = Path(target, f"probabilities-{submission}.csv" if probabilities else name)
        path = f"submissions/{submission}/file"
        return self._save(path, target, probabilities=probabilities or None, shape=shape)

    def files(
        self, submissions: Sequence[int], *, shape: Shape = "original"
    ) -> Iterator[tuple[types.SubmissionRead, bytes]]:
        """Many submissions with their files, in far fewer requests than one each."""
        for start in range(0, len(submissions), _IDS_PER_REQUEST):
            ids = submissions[start : start + _IDS_PER_REQUEST]
            listed = list(self.submissions(id=ids))
            if lacking := set(ids) - {each["id"] for each in listed}:
                raise LeadlineError(f"Your team has no submission {min(lacking)} here.")
            with tempfile.TemporaryDirectory() as folder:
                packed = self._save(
                    "submissions.zip", Path(folder, "files.zip"), id=ids, shape=shape
                )
                with zipfile.ZipFile(packed) as archive:
                    yield from ((each, archive.read(each["file_name"])) for each in listed)

    def save_all(
        self, submissions: Sequence[int], folder: Place, *, shape: Shape = "original"
    ) -> dict[int, Path]:
        return {
            each["id"]: write_whole(Path(folder, Path(each["file_name"]).name), [content])
            for each, content in self.files(submissions, shape=shape)
        }

    def post_scores(
        self,
        scores: Mapping[int, float] | Mapping[str, float] | Sequence[Mapping[str, object]],
        *,
        replace: bool = False,
    ) -> types.ScoresRecorded:
        """Public scores by submission id (a number) or by feature (text), or the API's own rows."""
        if isinstance(scores, Mapping):
            scores = [
                {"feature" if isinstance(key, str) else "submission": key, "public_score": score}
                for key, score in scores.items()
            ]
        return self._call("POST", "scores", scores, replace=replace)

    def import_scores(
        self, table: Table, *, replace: bool = False, **reading: Unpack[Reading]
    ) -> types.ScoresRecorded:
        """Kaggle's submission history, or a table of features or submissions with their scores."""
        return self._call("POST", "scores", file=table, replace=replace, **as_query(reading))

    def history(
        self, *, matched: bool | None = None, by_hand: bool | None = None
    ) -> Iterator[types.HistoryItemRead]:
        return self._pages("history", matched=matched, by_hand=by_hand)

    def link(
        self, row: int, submission: int | None, *, replace: bool = False
    ) -> types.HistoryItemRead:
        """Give a row of the history to a submission. With None it is a record with no file."""
        return self._call(
            "POST", f"history/{row}/link", {"submission": submission}, replace=replace
        )

    def imports(self) -> Iterator[types.ImportRead]:
        return self._pages("imports")

    def undo_import(self, import_id: int) -> None:
        self._call("DELETE", f"imports/{import_id}")

    def upload_out_of_fold(
        self,
        submission: int,
        table: Predictions,
        *,
        train_ids: ArrayLike | None = None,
        **reading: Unpack[Reading],
    ) -> types.SubmissionDetail:
        route = f"submissions/{submission}/out-of-fold"
        return self._call(
            "PUT", route, file=self._shaper().shaped(table, "train", train_ids), **as_query(reading)
        )

    def out_of_fold(self, submission: int, *, probabilities: bool = False) -> bytes:
        return self._content(
            f"submissions/{submission}/out-of-fold", probabilities=probabilities or None
        )
