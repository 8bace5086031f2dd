"""The two halves of a job."""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from uuid import uuid4

from pydantic import BaseModel

from app.competitions.catalog import Catalog
from app.core.backend import Scope
from app.db.base import now
from app.db.models import Job
from app.jobs.kinds import Inputs, JobKind
from app.methods.arrays import Progress
from app.methods.probing.rehearsal import Truth
from app.methods.search.driver import Results, Unshared


@dataclass(frozen=True)
class Work[OptionsT: BaseModel, InputsT: Inputs]:
    """All that a computation gets: no database, no settings, and no path to the solution."""

    options: OptionsT
    inputs: InputsT
    catalog: Catalog
    """Its folder has only the tables and the files that the job declared."""
    scratch: Path
    truth: Truth | None = None
    """Only in the admin's rehearsal against the solution."""
    started_at: datetime = field(default_factory=now)
    """That of the first attempt."""
    results: Results = field(default_factory=Unshared)
    """Where a search keeps its trials."""

    def scratch_file(self) -> Path:
        return self.scratch / uuid4().hex


class OutdatedError(Exception):
    """`publish` raises it to have the outcome computed again, from these inputs."""

    def __init__(self, inputs: Inputs) -> None:
        self.inputs = inputs


@dataclass(frozen=True)
class Handler[OptionsT: BaseModel, InputsT: Inputs, Outcome, ResultT: BaseModel]:
    kind: JobKind[OptionsT, InputsT, ResultT]
    compute: Callable[[Work[OptionsT, InputsT], Progress], Outcome]
    """A module's function, run in the child process. It may be killed at any moment, and may run
    more than once, so it writes only to the scratch folder. Its outcome is pickled."""
    publish: Callable[[Scope, Job, Outcome], ResultT]
    """Runs once, in the transaction that marks the job as succeeded, so it must be quick."""
    truth: Callable[[Scope, Job], Truth | None] = lambda _scope, _job: None
    help: Callable[[Work[OptionsT, InputsT], Progress], None] | None = None
    """What an idle worker runs to take some trials off a job. It publishes nothing."""


def as_it_is[ResultT: BaseModel](_scope: Scope, _job: Job, result: ResultT) -> ResultT:
    """Publish a job that stores nothing but its result."""
    return result
