"""What the linear recipes share: their standardised features, and their predictor."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl
from scipy.special import expit, ndtr

from app.methods.arrays import Floats, named
from app.methods.features.encoding import Encoders
from app.methods.features.views import linear_view
from app.methods.recipes.recipe import DataSummary, Learner, require_signal
from app.methods.task import Task
from app.methods.validation.cross import Fit
from app.methods.validation.rows import Rows


class LinearRecipe(Learner):
    extrapolates = True

    def suits(self, summary: DataSummary) -> bool:
        return super().suits(summary) and not (summary.texts or summary.has_events)

    def objection(self, summary: DataSummary) -> str | None:
        if summary.task.classes > 2:
            return (
                f"it is a linear model of two classes or of a number, and the target has"
                f" {summary.task.classes} classes. Use `boosting`, `tabular_forest` or `auto`."
            )
        if not summary.numbers + summary.categories:
            return "it needs a column of numbers or categories. For text, use `text_ensemble`."
        return None


@dataclass(frozen=True)
class Standardised:
    """Features, and targets that are values, with mean 0 and deviation 1 in the training rows."""

    encoders: Encoders
    mean: Floats
    deviation: Floats
    task: Task
    centre: float
    scale: float
    skipped: dict[str, str]

    @classmethod
    def learn(cls, rows: Rows, recipe: LinearRecipe) -> tuple[Self, Floats, Rows]:
        view = linear_view(rows, found := recipe.survey(rows))
        encoders, encoded = Encoders.learn(view, rows.features)
        require_signal(rows, encoded.shape[1])
        matrix, targets = encoded.astype(np.float64), rows.targets
        mean, deviation = matrix.mean(axis=0), matrix.std(axis=0)
        centre, scale = (targets.mean(), targets.std()) if rows.task.is_regression else (0, 1)
        unused = dict.fromkeys(found.dates + found.prose, "neither numbers nor categories")
        skipped = found.dropped | unused
        return (
            cls(encoders, mean, deviation, rows.task, float(centre), float(scale), skipped),
            (matrix - mean) / deviation,
            replace(rows, features=pl.DataFrame(), targets=(targets - centre) / scale),
        )

    def fit(self, coefficients: Floats, details: dict[str, object], *, probit: bool = False) -> Fit:
        """The intercept comes last."""
        names, slopes = self.encoders.names, self.scale * coefficients[:-1]
        intercept = self.centre + self.scale * float(coefficients[-1])
        return Fit(
            LinearPredictor(self, slopes, intercept, probit),
            named(names, np.abs(slopes)),
            details
            | {
                "coefficients": named(names, slopes),
                "intercept": intercept,
                "skipped": self.skipped,
            },
        )


@dataclass(frozen=True)
class LinearPredictor:
    standardised: Standardised
    slopes: Floats
    intercept: float
    probit: bool

    def predict(self, features: pl.DataFrame) -> Floats:
        known = self.standardised
        matrix = (known.encoders.encode(features) - known.mean) / known.deviation
        signal: Floats = matrix @ self.slopes + self.intercept
        if known.task.is_regression:
            return signal[:, None]
        # Far out, both links would round to 0 or 1, and rows would tie. Softening keeps the order.
        edge = 4 if self.probit else 10
        beyond = np.maximum(np.abs(signal) - edge, 0)
        signal -= np.sign(signal) * (beyond - np.log1p(beyond) / 2)
        return known.task.widened(ndtr(signal) if self.probit else expit(signal))
