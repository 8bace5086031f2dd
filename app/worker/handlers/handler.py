"""The two halves of a job."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Generic, TypeVar
from uuid import uuid4

from app.db.base import Json
from app.db.models import Job, Submission
from app.methods.arrays import Floats, Progress
from app.methods.probing.rehearsal import Truth
from app.schemas.submissions import Origin
from app.services import submissions, team_space
from app.services.backend import Scope
from app.services.catalog import Catalog
from app.services.coding import Coding
from app.services.out_of_fold import OutOfFold, validation_score
from app.services.submissions import Draft
from app.storage import StagedFile, stage
from app.tables.predictions import Predictions

Outcome = TypeVar("Outcome")


@dataclass(frozen=True)
class NewFile:
    staged: StagedFile
    draft: Draft
    out_of_fold: StagedFile | None = None


@dataclass(frozen=True)
class Work:
    """All that a computation gets: no database, and no path to the solution."""

    kind: str
    options: Json
    inputs: Json
    catalog: Catalog
    scratch: Path
    truth: Truth | None = None
    """Only in the admin's rehearsal against the solution."""

    def scratch_file(self) -> Path:
        return self.scratch / uuid4().hex

    def with_out_of_fold(self, file: NewFile, coding: Coding, out_of_fold: Floats) -> NewFile:
        """Add the predictions and their score to the file, if they can be scored."""
        predictions = coding.predictions(out_of_fold)
        if (score := validation_score(coding, predictions)) is None:
            return file
        predictions.save(path := self.scratch_file())
        staged = stage(path)
        record = OutOfFold.of(self.catalog, staged).model_dump()
        return NewFile(file.staged, replace(file.draft, out_of_fold=record, **score), staged)

    def new_file(
        self,
        predictions: Predictions,
        origin: Origin,
        description: str,
        parents: Iterable[int] = (),
        recipe: Json | None = None,
    ) -> NewFile:
        path, digest = self.scratch_file(), predictions.digest()
        predictions.save(path)
        return NewFile(
            stage(path, digest), Draft(origin, description, digest, None, sorted(parents), recipe)
        )


class OutdatedError(Exception):
    """`publish` raises it to have the outcome computed again, from these inputs."""

    def __init__(self, inputs: Json) -> None:
        self.inputs = inputs


@dataclass(frozen=True)
class Handler(Generic[Outcome]):
    compute: Callable[[Work, Progress], Outcome]
    """Runs in the child process. It may be killed at any moment, and may run more than once."""
    publish: Callable[[Scope, Job, Outcome], Json]
    """Runs once, in the transaction that marks the job as succeeded. Returns the job's result."""
    truth: Callable[[Scope, Job], Truth | None] = lambda _scope, _job: None


def as_it_is(_scope: Scope, _job: Job, result: Json) -> Json:
    """For a job that stores nothing but its result."""
    return result


def keep_files(scope: Scope, job: Job, files: Sequence[NewFile]) -> list[Submission]:
    team_space.require_room(scope)
    staged = (each for file in files for each in (file.staged, file.out_of_fold) if each)
    for each in {each.digest: each for each in staged}.values():
        scope.folder.keep(each)
    return submissions.add(scope, [file.draft for file in files], tables=job.tables, job=job)
