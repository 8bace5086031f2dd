"""The scores that a job pins, and what its result says of those that it left out."""

from collections.abc import Iterable
from typing import Literal

from pydantic import BaseModel

from app.core.schemas import ResponseModel
from app.jobs.kinds import Inputs
from app.ledger.files import FileRef

PublicRows = Literal["random", "earliest"]


class PinnedScore(BaseModel, frozen=True):
    file: FileRef
    score: float
    decimals: int
    rounding: str


class PinnedMember(BaseModel, frozen=True):
    """A file that a blend may start from."""

    file: FileRef
    out_of_fold: str | None
    is_outdated: bool = False
    """Whether it is a baseline of earlier tables, which now counts as any other file."""


class Pinned(Inputs, frozen=True):
    score_decimals: int = 0
    has_ladder: bool = False
    scored: list[PinnedScore] = []
    pending: list[FileRef] = []
    """Probes that are out but have no measured score."""

    members: list[PinnedMember] = []

    def stored_files(self) -> Iterable[str]:
        files = (
            *(each.file for each in self.scored),
            *(each.file for each in self.members),
            *self.pending,
        )
        yield from (digest for file in files for digest in file.stored_files())
        yield from filter(None, (each.out_of_fold for each in self.members))


class Contradiction(ResponseModel):
    """A score that all the other evidence speaks against. The fit left it out."""

    submission: int
    public_score: float
    expected: float


class Caveats(ResponseModel):
    warnings: list[str]
    contradictions: list[Contradiction]
