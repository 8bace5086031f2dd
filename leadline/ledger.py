"""A team's submissions, their files and their scores."""

import os
import tempfile
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Literal, TypedDict, Unpack

from leadline import types
from leadline.errors import LeadlineError
from leadline.files import Place, Table, write_whole
from leadline.routes import Reading, Routes, as_query

_IDS_PER_REQUEST = 500


class Filters(TypedDict, total=False):
    id: Sequence[int]
    origin: Literal["probe", "upload", "blend", "model", "adjustment", "ensemble"]
    scored: bool
    feature: str
    team: int
    job: int
    sort: str
    """`id`, `public_score`, `private_score` or `cv_score`. A minus puts the largest first."""


class Ledger(Routes):
    def quota(self) -> types.QuotaRead:
        return self._call("GET", "quota")

    def submit(
        self,
        table: Table,
        description: str | None = None,
        *,
        enter: bool = True,
        **reading: Unpack[Reading],
    ) -> types.SubmissionDetail:
        """Store a file. A hosted competition scores it, unless `enter` is false."""
        if description is None and isinstance(table, str | os.PathLike):
            description = os.fsencode(Path(table).name).decode(errors="replace")
        options = {"description": description, "submit": enter} | as_query(reading)
        return self._call("POST", "submissions", file=table, **options)

    def validate(self, table: Table, **reading: Unpack[Reading]) -> types.FileCheck:
        return self._call("POST", "submissions/validate", file=table, **as_query(reading))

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

    def download(self, submission: int, *, probabilities: bool = False) -> bytes:
        """The file, or with `probabilities` those that were kept behind its labels."""
        return self._content(f"submissions/{submission}/file", probabilities=probabilities or None)

    def save(self, submission: int, target: Place = ".", *, probabilities: bool = False) -> Path:
        """Save a file. In a folder it gets the name by which Kaggle's history finds it again."""
        if Path(target).is_dir() or os.fspath(target).endswith("/"):
            name = Path(self.submission(submission)["file_name"]).name
            target = Path(target, f"probabilities-{submission}.csv" if probabilities else name)
        path = f"submissions/{submission}/file"
        return self._save(path, target, probabilities=probabilities or None)

    def files(self, submissions: Sequence[int]) -> Iterator[tuple[types.SubmissionRead, bytes]]:
        """Many submissions with their files, in far fewer requests than one each."""
        for start in range(0, len(submissions), _IDS_PER_REQUEST):
            ids = submissions[start : start + _IDS_PER_REQUEST]
            listed = list(self.submissions(id=ids))
            if lacking := set(ids) - {each["id"] for each in listed}:
                raise LeadlineError(f"Your team has no submission {min(lacking)} here.")
            with tempfile.TemporaryDirectory() as folder:
                packed = self._save("submissions.zip", Path(folder, "files.zip"), id=ids)
                with zipfile.ZipFile(packed) as archive:
                    yield from ((each, archive.read(each["file_name"])) for each in listed)

    def save_all(self, submissions: Sequence[int], folder: Place) -> dict[int, Path]:
        return {
            each["id"]: write_whole(Path(folder, Path(each["file_name"]).name), [content])
            for each, content in self.files(submissions)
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

    def history(self, *, matched: bool | None = None) -> Iterator[types.HistoryItemRead]:
        return self._pages("history", matched=matched)

    def upload_out_of_fold(
        self, submission: int, table: Table, **reading: Unpack[Reading]
    ) -> types.SubmissionDetail:
        route = f"submissions/{submission}/out-of-fold"
        return self._call("PUT", route, file=table, **as_query(reading))

    def out_of_fold(self, submission: int, *, probabilities: bool = False) -> bytes:
        return self._content(
            f"submissions/{submission}/out-of-fold", probabilities=probabilities or None
        )
