"""The scores that a job pins, and what its result says of those that it left out."""

from collections.abc import Iterable

from pydantic import BaseModel

from app.core.schemas import ResponseModel
from app.jobs.kinds import Inputs
from app.ledger.files import FileRef


class PinnedScore(BaseModel, frozen=True):
    file: FileRef
    score: float
    decimals: int
    rounding: str


class Pinned(Inputs, frozen=True):
    score_decimals: int = 0
    scored: list[PinnedScore] = []
    pending: list[FileRef] = []
    """Probes that are out but have no measured score."""

    def stored_files(self) -> Iterable[str]:
        files = (*(each.file for each in self.scored), *self.pending)
        return (digest for file in files for digest in file.stored_files())


class Contradiction(ResponseModel):
    """A score that all the other evidence speaks against. The fit left it out."""

    submission: int
    public_score: float
    expected: float


class Caveats(ResponseModel):
    warnings: list[str]
    contradictions: list[Contradiction]
