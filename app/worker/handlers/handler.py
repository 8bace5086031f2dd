"""The two halves of a job."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar
from uuid import uuid4

from app.db.base import Json
from app.db.models import Job
from app.methods.arrays import Progress
from app.services.backend import Scope
from app.services.catalog import Catalog
from app.storage import StagedFile, stage
from app.tables.predictions import Predictions

Outcome = TypeVar("Outcome")


@dataclass(frozen=True)
class Work:
    """All that a computation gets: no database, and no way to the solution."""

    kind: str
    options: Json
    inputs: Json
    catalog: Catalog
    scratch: Path

    def stage(self, predictions: Predictions) -> StagedFile:
        path = self.scratch / uuid4().hex
        predictions.save(path)
        return stage(path, predictions.digest())


@dataclass(frozen=True)
class Handler(Generic[Outcome]):
    compute: Callable[[Work, Progress], Outcome]
    """Runs in the child process. It may be killed at any moment, and may run more than once."""
    publish: Callable[[Scope, Job, Outcome], Json]
    """Runs once, in the transaction that marks the job as succeeded. Returns the job's result."""
