"""The files and scores that the inference is given."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import KW_ONLY, dataclass
from itertools import islice

from app.methods.arrays import Floats


@dataclass(frozen=True)
class Files:
    """Submissions as the board scores them, loaded one at a time when they are needed."""

    load: Callable[[], Iterable[Floats]]
    foreign: Sequence[bool]
    """Whether each was made by a model, and not from scores as a probe or a blend is."""

    @classmethod
    def of(cls, files: Sequence[Floats], *, foreign: bool = False) -> Files:
        return cls(lambda: files, [foreign] * len(files))

    def at(self, place: int) -> Floats:
        return next(islice(self.load(), place, None))

    def __len__(self) -> int:
        return len(self.foreign)


@dataclass(frozen=True)
class Scores:
    """Public scores. A board shows an interval, and the true score is anywhere in it."""

    files: Files
    centres: Floats
    widths: Floats
    next_width: float
    """The step between the scores that the board shows now."""


@dataclass(frozen=True)
class Member:
    """A file that a blend may start from. Its arrays are each target's outputs (see `Task`)."""

    key: int | str
    """Its submission's id, or the name of a baseline that is not stored yet."""
    test: Sequence[Floats]
    out_of_fold: Sequence[Floats] | None = None
    _: KW_ONLY
    scored_at: int | None = None
    """Its place among the scores."""
    baseline: str | None = None
    """Its learner's name, if Leadline fitted it as a start."""
    uncertainty: float = 0
    """Of a linear baseline: the share of its error that more rows would remove."""
    seems_to_leak: bool = False
    """Whether its out-of-fold predictions were dropped, as the board does not bear them out."""
    follows_board: bool = False
    """Whether it was made from public scores. Starting from it would count those twice."""
