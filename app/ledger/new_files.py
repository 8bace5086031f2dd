"""Files on their way into the ledger: staged outside the lock, and kept inside it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self
from uuid import uuid4

from app.competitions.catalog import Catalog
from app.core.backend import Scope
from app.db.base import Json
from app.db.models import Job, Submission
from app.jobs.handler import Work
from app.ledger import submissions, team_space
from app.ledger.out_of_fold import OutOfFold, validation_score
from app.ledger.schemas import Origin
from app.ledger.submissions import Draft
from app.storage import StagedFile
from app.tables.predictions import Predictions


def stage_predictions(
    catalog: Catalog, scratch: Path, predictions: Predictions, digest: str | None = None
) -> StagedFile:
    predictions.save(path := scratch / uuid4().hex)
    return catalog.folder.stage(path, digest)


def stage_submission(
    catalog: Catalog, scratch: Path, predictions: Predictions, digest: str
) -> list[StagedFile]:
    """Stage what the board scores, under its digest, and then any probabilities behind it.

    They are apart so that equal labels count as a repeat, whatever they were made from.
    """
    staged = [stage_predictions(catalog, scratch, predictions.without_probabilities(), digest)]
    if predictions.has_probabilities:
        staged.append(stage_predictions(catalog, scratch, predictions))
    return staged


@dataclass(frozen=True)
class NewFile:
    staged: list[StagedFile]
    draft: Draft

    @classmethod
    def of(cls, staged: list[StagedFile], draft: Draft) -> Self:
        return cls(staged, replace(draft, probabilities=staged[1].digest if staged[1:] else None))

    @classmethod
    def made_by(
        cls,
        work: Work[Any, Any],
        predictions: Predictions,
        origin: Origin,
        description: str,
        parents: Iterable[int] = (),
        recipe: Json | None = None,
    ) -> Self:
        digest = predictions.without_probabilities().digest()
        staged = stage_submission(work.catalog, work.scratch, predictions, digest)
        return cls.of(staged, Draft(origin, description, digest, None, sorted(parents), recipe))

    def with_out_of_fold(self, work: Work[Any, Any], predictions: Predictions) -> NewFile:
        """Add the predictions, and their score if they have one."""
        score = validation_score(work.catalog, predictions)
        staged = stage_predictions(work.catalog, work.scratch, predictions)
        record = OutOfFold.of(work.catalog, staged).model_dump()
        draft = replace(self.draft, out_of_fold=record)
        return NewFile([*self.staged, staged], replace(draft, **score) if score else draft)


def keep_files(
    scope: Scope, job: Job, files: Sequence[NewFile], *, as_its_result: bool = True
) -> list[Submission]:
    team_space.require_room(scope)
    for staged in {each.digest: each for file in files for each in file.staged}.values():
        scope.folder.keep(staged)
    drafts = [file.draft for file in files]
    return submissions.add(scope, drafts, tables=job.tables, job=job if as_its_result else None)
