"""What every blend method takes and gives."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import ClassVar, get_args

from pydantic import Field

from app.methods.arrays import Floats, Progress
from app.methods.inference.corrections.summary import Correction
from app.methods.inference.intervals import Forecasts
from app.methods.inference.posterior import Posterior
from app.methods.options import Options
from app.methods.probing.knowledge import Knowledge


@dataclass(frozen=True)
class BlendFit:
    names: Sequence[str]
    columns: dict[str, Floats]
    """What is shown for each feature. It always has `coefficient`."""
    predictions: Floats
    train_weight: float
    details: dict[str, object] = field(default_factory=dict)
    """What is shown of the fit as a whole."""
    outputs: Sequence[Floats] | None = None
    """Each target's probabilities, where the predictions are labels."""
    members: dict[int | str, float] = field(default_factory=dict)
    """The weights of the files that it starts from, by their keys."""
    corrections: Sequence[Correction] = ()
    changed_labels: int | None = None
    share: float = 1
    """How much of the way it goes from the best scored file to what is best on average."""
    posterior: Posterior | None = None
    forecast: Callable[[], Forecasts] | None = None
    """Of its own file, where the method can make one."""


class BlendMethod(Options):
    """A way to turn scores into a file. A subclass's fields are its options in the API and forms.

    It declares `method` as a `Literal` of its name, and the first line of its docstring describes
    it to users.
    """

    measures: ClassVar[Sequence[str]]
    """What it can read scores as. It suits a metric whose `evidence` has one of these."""
    uses_every_score: ClassVar[bool]
    """False if it knows only feature probes. Such a method needs at least one."""

    method: str
    train_weight: float | None = Field(
        default=None,
        ge=0,
        le=1,
        description="1 is train only, 0 is public only. By default, the training rows' share of"
        " the training and public rows.",
    )

    @classmethod
    def name(cls) -> str:
        (name,) = get_args(cls.model_fields["method"].annotation)
        return str(name)

    @abstractmethod
    def fit(self, knowledge: Knowledge, progress: Progress) -> BlendFit:
        """Fit the blend. The same knowledge and options must give the same predictions.

        They are a file as `Targets` describes it. There may be no scores at all if
        `uses_every_score` or `train_weight` is 1.
        """
