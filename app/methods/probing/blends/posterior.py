"""The Bayesian blend."""

from dataclasses import replace
from functools import partial
from typing import Literal

import numpy as np

from app.methods.arrays import Floats, Progress
from app.methods.inference.corrections.model import CorrectedModel
from app.methods.inference.corrections.summary import corrections_of
from app.methods.inference.data import Files
from app.methods.inference.dataset import Dataset
from app.methods.inference.forecast import forecast
from app.methods.inference.linear.model import LinearModel
from app.methods.inference.targets import READINGS
from app.methods.probing import fitting
from app.methods.probing.blends.method import BlendFit, BlendMethod
from app.methods.probing.caution import cautious_blend
from app.methods.probing.features import Features
from app.methods.probing.knowledge import Knowledge
from app.methods.scoring.auc import column_aucs

_MATTERS = 0.03
"""A coefficient of this size explains about a thousandth of the variance."""
_LEAST_WEIGHT = 5e-4
_SUMMARY_ROWS = 5000


class PosteriorBlend(BlendMethod):
    """The team's best files, weighted and corrected by validation and every score."""

    measures = tuple(READINGS)
    uses_every_score = True

    method: Literal["posterior"]

    def fit(self, knowledge: Knowledge, progress: Progress) -> BlendFit:
        knowledge, dataset = fitting.with_baselines(knowledge), knowledge.dataset
        if self.train_weight == 1:
            unscored = [replace(each, scored_at=None) for each in knowledge.members]
            knowledge = replace(knowledge, scored=[], files=Files.of([]), members=unscored)
        posterior = fitting.fit(knowledge, self.train_weight, progress)
        blend, model = cautious_blend(posterior), posterior.model
        rows_used = len(dataset.targets) + knowledge.public_rows * bool(knowledge.scored)
        can_forecast = self.train_weight is None and knowledge.public_rows
        fit = BlendFit(
            names=[],
            columns={"coefficient": np.zeros(0)},
            predictions=blend.predictions,
            outputs=[each.outputs() for each in blend.beliefs]
            if model.targets.measure == "confusion"
            else None,
            train_weight=len(dataset.targets) / rows_used
            if self.train_weight is None
            else self.train_weight,
            posterior=posterior,
            forecast=partial(forecast, posterior, Files.of([blend.predictions]))
            if can_forecast
            else None,
        )
        if isinstance(model, LinearModel):
            return _with_marginals(fit, model, dataset)
        assert isinstance(model, CorrectedModel)
        if model.targets.outputs == 1 and dataset.names:
            signal = model.targets.each[0].scale * blend.beliefs[0].signal[0]
            fit = replace(
                fit, names=dataset.names, columns={"coefficient": _best_line(dataset, signal)}
            )
        weights = zip(model.start.members, blend.weights.tolist(), strict=True)
        return replace(
            fit,
            members={each.key: weight for each, weight in weights if abs(weight) >= _LEAST_WEIGHT},
            corrections=corrections_of(model, blend.beliefs) if blend.share == 1 else [],
            changed_labels=blend.changed_labels,
            share=blend.share,
        )


def _with_marginals(fit: BlendFit, model: LinearModel, dataset: Dataset) -> BlendFit:
    marginals, mean, target = model.propagation.marginals, model.gaussian.mean, model.target
    # The marginals are a sweep behind the mean that the file uses.
    lag = mean[:-1] - marginals.mean
    columns = {
        "coefficient": target.scale * mean[:-1],
        "low": target.scale * (marginals.quantile(0.05) + lag),
        "high": target.scale * (marginals.quantile(0.95) + lag),
        "probability": marginals.beyond(_MATTERS),
    }
    if not target.task.is_regression:
        columns["train_auc"] = column_aucs(dataset.targets, model.design.train[:, :-1])
    # Features that never vary are not in the design, and are shown with zeros.
    position = {name: index for index, name in enumerate(model.design.names)}
    names = list(dict.fromkeys([*dataset.names, *position]))
    rows = [position.get(name, -1) for name in names]
    return replace(
        fit,
        names=names,
        columns={
            key: np.r_[values, 0.5 * (key == "train_auc")][rows] for key, values in columns.items()
        },
        details={
            "intercept": target.centre + target.scale * mean[-1],
            "active_features": float(columns["probability"].sum()),
        },
    )


def _best_line(dataset: Dataset, signal: Floats) -> Floats:
    """The coefficients of the standardised features that come nearest to a signal."""
    rows = np.sort(np.random.default_rng(0).permutation(len(signal))[:_SUMMARY_ROWS])
    sample = dataset.test.matrix(dataset.names)[rows]
    features = Features.prepare(sample[:0], sample)
    standard = (sample - features.mean) / np.where(features.varying, features.deviation, np.inf)
    for index, far in features.far_out.items():
        standard[far.test, index] = 0
    ridge = standard.T @ standard + 1e-3 * len(rows) * np.eye(len(dataset.names))
    return np.linalg.solve(ridge, standard.T @ (signal[rows] - signal[rows].mean()))
