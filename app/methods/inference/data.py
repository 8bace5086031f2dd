"""What the inference is given."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from app.methods.arrays import Floats, Singles
from app.methods.inference.gaussian import inverse_root
from app.methods.inference.labels import AdditiveTargets, Belief, LabelModel, ProbitLabels
from app.methods.inference.readings import AucReading, LogLossReading, Reading, SquaredErrorReading
from app.methods.scoring.metric import Metric, ScoreMeasure

READINGS: dict[str, type[Reading]] = {
    "auc": AucReading,
    "log_loss": LogLossReading,
    "squared_error": SquaredErrorReading,
}


@dataclass(frozen=True)
class Files:
    """Submissions, loaded one at a time when they are needed."""

    load: Callable[[], Iterable[Floats]]
    foreign: Sequence[bool]
    """Whether each was made elsewhere, and so may know more than a linear model can."""

    @classmethod
    def of(cls, files: Sequence[Floats], *, foreign: bool = False) -> Files:
        return cls(lambda: files, [foreign] * len(files))

    def __len__(self) -> int:
        return len(self.foreign)


@dataclass(frozen=True)
class Scores:
    """Public scores. A board shows an interval, and the true score is anywhere in it."""

    files: Files
    centres: Floats
    widths: Floats


@dataclass(frozen=True)
class InferenceData:
    """Both matrices are standardised, and end with a column of ones."""

    metric: Metric
    train: Floats
    targets: Floats
    test: Singles
    public_rows: float
    score_width: float
    """The step between the scores that the board can show."""

    @property
    def evidence(self) -> ScoreMeasure:
        assert self.metric.evidence is not None
        return self.metric.evidence

    @property
    def reading_type(self) -> type[Reading]:
        return READINGS[self.evidence.measure]

    @property
    def is_regression(self) -> bool:
        return self.metric.task_type == "regression"

    @cached_property
    def centre(self) -> float:
        return float(self.targets.mean()) if self.is_regression else 0.0

    @cached_property
    def scale(self) -> float:
        return (float(self.targets.std()) or 1.0) if self.is_regression else 1.0

    def label_model(self) -> LabelModel:
        if self.is_regression:
            return AdditiveTargets((self.targets - self.centre) / self.scale)
        return ProbitLabels(self.targets)

    def reading(self, files: Files) -> Reading:
        scaled = files.load()
        if self.is_regression:
            scaled = ((file - self.centre) / self.scale for file in scaled)
        return self.reading_type(scaled, len(files), len(self.test))

    def file(self, belief: Belief, nudge: Floats | float = 0) -> Floats:
        return self.centre + self.scale * self.reading_type.file(belief, nudge)

    def nonlinear_part(self, rows: Singles) -> Singles:
        """What is left of each row after the best linear fit on the test features."""
        weights = (rows @ self.test).astype(np.float64) @ self._inverse_gram
        return np.asarray(rows - weights.astype(np.float32) @ self.test.T)

    @cached_property
    def _inverse_gram(self) -> Floats:
        gram = (self.test.T @ self.test).astype(np.float64)
        root = inverse_root(gram + 1e-4 * len(self.test) * np.eye(len(gram)))
        return np.asarray(root.T @ root)

    def measured(self, scores: Floats) -> Floats:
        """Convert scores from the board's scale to the readings'."""
        return np.asarray(self.evidence.to_measure(scores) / self.scale**2)

    def shown(self, measured: Floats) -> Floats:
        return np.asarray(self.evidence.from_measure(measured * self.scale**2))

    def rounding_variance(self, scores: Floats, widths: Floats | float) -> Floats:
        return (
            np.square(self.measured(scores + widths / 2) - self.measured(scores - widths / 2)) / 12
        )
