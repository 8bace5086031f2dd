"""What the rest of the service knows about a metric."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from app.methods.arrays import Floats

Predicts = Literal["rank", "probability", "label", "value"]


@dataclass(frozen=True)
class Metric:
    """Both functions take `(truth, predictions)`, one entry per row.

    A class is given by its index, and in a binary problem 1 is the positive class.
    Multi-class probabilities have one column per class.
    """

    name: str
    predicts: Predicts
    higher_is_better: bool
    maximum: float
    score: Callable[[Floats, Floats], float]
    influence: Callable[[Floats, Floats], Floats]
    """Per-row values whose mean varies from sample to sample as the score does."""

    @property
    def sign(self) -> int:
        """Multiply a score by this, and more is better."""
        return 1 if self.higher_is_better else -1

    def can_produce(self, score: float) -> bool:
        return 0 <= score <= self.maximum
