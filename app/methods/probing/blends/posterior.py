"""The Bayesian blend."""

from dataclasses import replace
from functools import partial
from typing import Literal

import numpy as np

from app.methods.arrays import Progress
from app.methods.inference.data import READINGS, Files
from app.methods.inference.fit import fit_posterior
from app.methods.inference.forecast import forecast
from app.methods.probing.blends.method import BlendFit, BlendMethod
from app.methods.probing.knowledge import Knowledge
from app.methods.scoring.auc import column_aucs

_MATTERS = 0.03
"""A coefficient of this size explains about a thousandth of the variance."""


class PosteriorBlend(BlendMethod):
    """One Bayesian fit to the training rows and to every scored file."""

    measures = tuple(READINGS)
    uses_every_score = True

    method: Literal["posterior"]

    def fit(self, knowledge: Knowledge, progress: Progress) -> BlendFit:
        data, dataset = knowledge.data, knowledge.dataset
        if self.train_weight == 1:
            knowledge = replace(knowledge, scored=[], files=Files.of([]))
        posterior = fit_posterior(
            data, knowledge.scores, train_weight=self.train_weight, progress=progress
        )
        marginals, mean = posterior.propagation.marginals, posterior.gaussian.mean
        # The marginals are a sweep behind the mean that the file uses.
        lag = mean[:-1] - marginals.mean
        columns = {
            "coefficient": data.scale * mean[:-1],
            "low": data.scale * (marginals.quantile(0.05) + lag),
            "high": data.scale * (marginals.quantile(0.95) + lag),
            "probability": marginals.beyond(_MATTERS),
        }
        if not data.is_regression:
            columns["train_auc"] = column_aucs(dataset.targets, data.train[:, :-1])
        # Features that never vary are not in the design, and are shown with zeros.
        position = {name: index for index, name in enumerate(dataset.design.names)}
        names = list(dict.fromkeys([*dataset.names, *position]))
        rows = [position.get(name, -1) for name in names]
        rows_used = len(data.train) + data.public_rows * bool(knowledge.scored)
        predictions = posterior.predictions()
        can_forecast = self.train_weight is None and data.public_rows
        return BlendFit(
            names=names,
            columns={
                key: np.r_[values, 0.5 * (key == "train_auc")][rows]
                for key, values in columns.items()
            },
            predictions=predictions,
            train_weight=len(data.train) / rows_used
            if self.train_weight is None
            else self.train_weight,
            details={
                "intercept": data.centre + data.scale * mean[-1],
                "active_features": float(columns["probability"].sum()),
            },
            contradictions=posterior.contradictions(),
            forecast=partial(forecast, posterior, Files.of([predictions]))
            if can_forecast
            else None,
        )
