"""The stand-in for any metric that Leadline cannot compute."""

import copy
import math
import re
from collections.abc import Mapping
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field

from app.methods.arrays import Floats
from app.methods.options import Options
from app.methods.scoring.metric import Metric, TaskTypeName, Weights

_TASK_TYPES: dict[str, TaskTypeName] = {
    "regression": "regression",
    "binary": "scores",
    "multiclass": "labels",
    "ordinal": "ordinal",
    "ranked_labels": "ranked_labels",
}


def _plainly(task: object) -> object:
    return (
        re.sub(r"^multi.?class$", "multiclass", task).replace(" ", "_")
        if isinstance(task, str)
        else task
    )


class CustomOptions(Options):
    higher_is_better: bool = Field(description="Whether the board ranks high scores first.")
    task: Annotated[
        Literal["regression", "binary", "multiclass", "ordinal", "ranked_labels"],
        BeforeValidator(_plainly),
    ] = Field(
        default="regression", description="What the target is. `regression` takes any numbers."
    )


class Custom(Metric):
    """Any other metric of an outside site. Its scores are only recorded."""

    name, title, options_model = "custom", "Custom metric", CustomOptions
    lowest, is_computable = -math.inf, False

    def __init__(self, options: Mapping[str, object] | None = None) -> None:
        super().__init__(options)
        self.higher_is_better = self.options.higher_is_better
        self.task_type = _TASK_TYPES[self.options.task]

    def for_sample(self, columns: int, *, has_words: bool) -> Self:
        """Learn from the sample whether the site takes labels or probabilities of classes."""
        adapted = copy.copy(self)
        if self.task_type in ("scores", "labels", "ordinal") and (columns > 1 or has_words):
            adapted.task_type = "labels" if has_words else "probabilities"
        return adapted

    def score(self, truth: Floats, predictions: Floats, weights: Weights = None) -> float:
        raise TypeError("A custom metric cannot be computed, so its callers must refuse first.")
