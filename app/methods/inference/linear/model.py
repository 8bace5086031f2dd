"""The sparse linear model, as the fit and the planner use it."""

from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import logit, ndtri

from app.methods.arrays import Floats, Integers, Singles
from app.methods.inference.beliefs import Belief
from app.methods.inference.board import Board, Pool
from app.methods.inference.data import Files, Member
from app.methods.inference.gaussian import Gaussian, Observations
from app.methods.inference.linear.design import Design
from app.methods.inference.linear.labels import FIRST_SIGNAL_VARIANCE, AdditiveTargets, ProbitLabels
from app.methods.inference.linear.propagation import Propagation
from app.methods.inference.measurements import Measurements
from app.methods.inference.model import Linearised, Model
from app.methods.inference.posterior import Posterior, whitener
from app.methods.inference.readings import Expansion
from app.methods.inference.targets import Targets
from app.methods.scoring.auc import centred_ranks

BASELINE = "sparse linear"

_FIRST_SWEEPS, _SWEEPS, _SWEEPS_ALONE = 3, 5, 20
_MOST_FEATURES = 400
# How strongly the nonlinear part of a model's file may correlate with the noise.
_HIDDEN_CORRELATION = 0.35
NEARLY_LINEAR = 0.05
_FEEDBACK = 1.7
"""What the data say of one coefficient itself depends on the prior, through all the others."""


class LinearModel(Model):
    """For one target that is a value or has two classes. Each training row counts `power` times."""

    is_sparse = True
    is_validated = False

    def __init__(self, targets: Targets, design: Design, board: Board, power: float = 1) -> None:
        self.targets, self.design, self.board, self._power = targets, design, board, power
        self.everything, (self.target,) = Pool.whole(len(design.test)), targets.each
        self._blind: Floats | None = None

    @cached_property
    def propagation(self) -> Propagation:
        values = self.target.standardised(self.target.train)
        labels = (AdditiveTargets if self.target.task.is_regression else ProbitLabels)(values)
        propagation = Propagation(self.design.train, self.design.test, labels, self._power)
        for _ in range(_FIRST_SWEEPS):
            propagation.sweep()
        return propagation

    @property
    def gaussian(self) -> Gaussian:
        return self.propagation.gaussian

    def fresh(self) -> Self:
        return type(self)(self.targets, self.design, self.board, self._power)

    def as_baseline(self) -> Member:
        """Fit the training rows alone. Each row's own fit is left out of its validation."""
        propagation = self.fresh().propagation
        for _ in range(_SWEEPS_ALONE):
            propagation.sweep()
        labels, variance = propagation.labels, propagation.signal_variance()
        test, validated = (
            [self.target.restored(labels.belief(signal, variance).outputs())]
            for signal in (propagation.signal(), propagation.left_out_signal())
        )
        uncertainty = variance / (variance + labels.noise)
        return Member(BASELINE, test, validated, baseline=BASELINE, uncertainty=uncertainty)

    def update(self, posterior: Posterior) -> None:
        if posterior.trusted.any():
            self._observe(posterior)
        for _ in range(_SWEEPS):
            self.propagation.sweep()

    def _observe(self, posterior: Posterior) -> None:
        """The noise is smallest along the true signal, and is worked out along the fitted one.

        That has noise in it, so left alone the fit would shrink too little. The share of the fit
        that stays in the residuals is set to what it would be for one who knew nothing of it.
        """
        propagation, known = self.propagation, posterior.measurements
        labels, (belief,) = propagation.labels, self.beliefs(self.everything)
        drift_deviation = labels.drift(belief, propagation.signal_variance())
        if self._blind is None:
            flat = np.full(known.part.pool.size, labels.intercept)
            blind = posterior.gauge.measure(self, [labels.belief(flat, FIRST_SIGNAL_VARIANCE)])
            self._blind = whitener(posterior.noise_of(blind), posterior.trusted)
        plain = posterior.observations()
        propagation.observe(plain)
        gaussian = propagation.gaussian
        fitted = known.slopes[:, :-1] @ gaussian.mean[:-1]
        blind_share, share = (
            gaussian.row_variances(whiten @ known.slopes).sum()
            / (np.square(whiten @ fitted).sum() + 1)
            for whiten in (self._blind, posterior.whiten)
        )
        correction = (blind_share - share) * posterior.whiten @ fitted
        propagation.observe(Observations(plain.rows, plain.values - correction))

        left = posterior.residuals - known.slopes @ (self.gaussian.mean - posterior.expanded_at)
        drift = (posterior.whiten @ known.drift[:, 0]) @ (posterior.whiten @ left)
        labels.set_total(float(belief.signal.var() + belief.unit**2 + drift_deviation * drift))

    def given(self, observations: Observations) -> Gaussian:
        return self.propagation.given(observations)

    def lenient(self, observations: Observations) -> Gaussian:
        return self.propagation.lenient(observations)

    def beliefs(self, pool: Pool) -> list[Belief]:
        propagation = self.propagation
        return [
            propagation.labels.belief(
                propagation.signal()[pool.rows], propagation.signal_variance()
            )
        ]

    def linearise(self, expansion: Expansion, pool: Pool, strangeness: Floats) -> Linearised:
        propagation, test, (belief,) = (
            self.propagation,
            self.design.test[pool.rows],
            self.beliefs(pool),
        )
        slopes = (expansion.slopes @ test).astype(np.float64)
        # The total variance is fixed, so what the signal explains is taken from the unexplained.
        share = propagation.labels.share(belief.signal[0]).astype(np.float32)
        slopes -= 2 * expansion.drift * (share @ test)
        return Linearised(
            expansion.expected,
            slopes / pool.size,
            expansion.drift * propagation.labels.drift(belief, propagation.signal_variance()),
            self._hidden(expansion.slopes, pool, belief.unit, strangeness),
        )

    def _hidden(self, slopes: Singles, pool: Pool, unit: float, strangeness: Floats) -> Singles:
        curved = np.flatnonzero(strangeness > NEARLY_LINEAR)
        if not len(curved):
            return slopes[:, :0].copy()
        size = _HIDDEN_CORRELATION * unit / np.sqrt(pool.size)
        gates = size * (1 - NEARLY_LINEAR / strangeness[curved])
        hidden = np.zeros_like(slopes)
        hidden[curved] = self.design.nonlinear_part(slopes[curved], pool.rows) * gates[:, None]
        return hidden

    def strangeness(self, files: Files) -> Floats:
        if not any(files.foreign):
            return np.zeros(len(files))
        pairs = zip(files.load(), files.foreign, strict=True)
        return np.array(
            [self._nonlinear_share(file) if foreign else 0.0 for file, foreign in pairs]
        )

    def _nonlinear_share(self, file: Floats) -> float:
        """A linear file may have passed through a link, so the kindest view of it counts."""
        if not np.ptp(file):
            return 0.0
        values = self.target.standardised(file)
        views = [values / np.abs(values).max()]
        if not self.target.task.is_regression:
            views.append(ndtri(centred_ranks(file) + 0.5))
            if file.min() > 0 and file.max() < 1:
                views.append(logit(file))
        standard = np.array([(view - view.mean()) / view.std() for view in views], dtype=np.float32)
        return float(self.design.nonlinear_part(standard).var(axis=1).min())

    def changes(self, coefficients: Floats, pool: Pool) -> Singles:
        return np.asarray(self.design.test[pool.rows] @ coefficients.astype(np.float32))[None]

    def columns(self, chosen: Integers, pool: Pool) -> Singles:
        test = self.design.test[pool.rows]
        return (test if len(chosen) == test.shape[1] else test[:, chosen])[None]

    def least_known(self, gaussian: Gaussian) -> Integers:
        features = np.argsort(-gaussian.variances[:-1], kind="stable")[:_MOST_FEATURES]
        return np.r_[np.sort(features), len(gaussian.variances) - 1]

    def prior_error(self) -> Floats:
        # A change to one coefficient's prior moves all those that the data tie to it.
        errors = np.pad(self.propagation.marginals.prior_error(), [(0, 1), (0, 0)])
        return _FEEDBACK * self.gaussian.times(errors / self.gaussian.variances[:, None])

    def private_error(self, posterior: Posterior, private: Measurements) -> tuple[Floats, Floats]:
        bias = np.zeros(len(private.slopes))
        if self.targets.reading_type.error_power == 2 and posterior.trusted.any():
            # A fit to the public rows flatters the noise that is measured about it (Mallows' Cp).
            fitted = self.gaussian.row_variances(posterior.observations().rows).sum()
            (belief,) = self.beliefs(self.everything)
            deviation = self.propagation.labels.drift(belief, self.propagation.signal_variance())
            bias = (
                private.drift[:, 0]
                / deviation
                * 2
                * fitted
                * belief.unit**2
                / self.board.public.scored
            )
        return bias, np.zeros((len(bias), 0))
