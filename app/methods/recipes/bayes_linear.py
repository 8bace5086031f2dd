"""The posterior mean of a sparse linear model, the approach that won the first "Don't Overfit!"."""

from typing import Literal

import numpy as np

from app.methods.arrays import Progress
from app.methods.inference.linear.labels import FIRST_SIGNAL_VARIANCE, AdditiveTargets, ProbitLabels
from app.methods.inference.linear.prior import SignedPrior
from app.methods.inference.linear.propagation import Propagation
from app.methods.recipes.linear import LinearRecipe, Standardised
from app.methods.recipes.recipe import DataSummary
from app.methods.validation.cross import Fit
from app.methods.validation.rows import Rows

_MOST_SWEEPS = 60
_SETTLED = 1e-4
_MATTERS = 0.03
_ROWS_A_COLUMN = 4
"""With more, a prior has little to add to a ridge."""


class BayesLinear(LinearRecipe):
    """A linear model under a prior whose sparsity and balance of signs are learnt."""

    repeats_on_small_tables = True

    recipe: Literal["bayes_linear"]

    def suits(self, summary: DataSummary) -> bool:
        columns = summary.numbers + min(4 * summary.categories, 300)
        work = summary.rows * columns * min(summary.rows, columns)
        return super().suits(summary) and summary.rows <= _ROWS_A_COLUMN * columns and work <= 3e8

    def learn(self, rows: Rows, progress: Progress) -> Fit:
        standardised, matrix, rows = Standardised.learn(rows, self)
        design = np.column_stack([matrix, np.ones(len(rows))])
        labels = (AdditiveTargets if rows.task.is_regression else ProbitLabels)(rows.targets)
        prior = SignedPrior(matrix.shape[1], FIRST_SIGNAL_VARIANCE)
        propagation = Propagation(design, design.astype(np.float32), labels, prior=prior)
        for sweep in range(1, _MOST_SWEEPS + 1):
            before = propagation.gaussian.mean
            propagation.sweep()
            progress(sweep / _MOST_SWEEPS)
            if np.abs(propagation.gaussian.mean - before).max() < _SETTLED:
                break

        coefficients = propagation.gaussian.mean
        if not rows.task.is_regression:
            # A new row's signal is less sure than a training row's. Both estimates run high.
            signal_variance = min(
                propagation.gaussian.variances[:-1].sum(), 2 * propagation.signal_variance()
            )
            coefficients = coefficients / np.sqrt(labels.noise + signal_variance)
        chosen = {
            "active_features": float(propagation.marginals.beyond(_MATTERS).sum()),
            "positive_share": prior.positive_share,
            "noise_variance": labels.noise,
        }
        return standardised.fit(coefficients, {"chosen": chosen}, probit=True)
