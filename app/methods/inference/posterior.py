"""The outcome of a fit: the coefficients' posterior, and the scores as it sees them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from app.methods.arrays import Floats, Mask
from app.methods.decisions import DecisionRule
from app.methods.inference.beliefs import Belief
from app.methods.inference.data import Scores
from app.methods.inference.gaussian import Gaussian, Observations, inverse_root
from app.methods.inference.measurements import Gauge, Measurements
from app.methods.inference.model import Model


def whitener(noise: Floats, trusted: Mask) -> Floats:
    """It turns the trusted scores into ones with independent noise of variance 1."""
    whiten = np.zeros((trusted.sum(), len(trusted)))
    whiten[:, trusted] = inverse_root(noise[np.ix_(trusted, trusted)])
    return whiten


@dataclass(frozen=True)
class Posterior:
    model: Model
    scores: Scores
    gauge: Gauge
    trusted: Mask
    power: float
    """How many times each score counts."""
    expanded_at: Floats
    """The coefficients about which the scores were expanded."""
    measurements: Measurements

    @property
    def gaussian(self) -> Gaussian:
        return self.model.gaussian

    @cached_property
    def residuals(self) -> Floats:
        """What each score exceeds its expected value by."""
        return self.model.targets.measured(self.scores.centres) - self.measurements.expected

    def noise_of(self, measurements: Measurements) -> Floats:
        rounding = self.model.targets.rounding_variance(self.scores.centres, self.scores.widths)
        return measurements.noise(rounding) / self.power

    @cached_property
    def noise(self) -> Floats:
        return self.noise_of(self.measurements)

    @cached_property
    def whiten(self) -> Floats:
        return whitener(self.noise, self.trusted)

    @cached_property
    def beliefs(self) -> list[Belief]:
        """Of all the test rows."""
        return self.model.beliefs(self.model.everything)

    @cached_property
    def rules(self) -> list[DecisionRule]:
        return self.model.targets.rules(self.model.beliefs(self.model.board.private.pool))

    def predictions(self, nudge: Floats | None = None) -> Floats:
        return self.model.targets.file(self.beliefs, self.rules, nudge)

    def next_rounding(self, measurements: Measurements) -> Floats:
        """The variance that the board's decimals would add to these files' scores."""
        targets = self.model.targets
        return targets.rounding_variance(
            targets.shown(measurements.expected), self.scores.next_width
        )

    def observations(self) -> Observations:
        """The trusted scores, to first order."""
        rows = self.whiten @ self.measurements.slopes
        return Observations(rows, self.whiten @ self.residuals + rows @ self.expanded_at)

    def left_out(self, at: int) -> tuple[float, float]:
        """Say what the others imply for an untrusted score, and how many deviations off it is."""
        weights, known = self.whiten.T @ (self.whiten @ self.noise[at]), self.measurements
        slopes = known.slopes[at] - weights @ known.slopes
        variance = (
            self.noise[at, at]
            - weights @ self.noise[at]
            + self.gaussian.row_variances(slopes[None])[0]
        )
        shift = weights @ self.residuals
        implied = self.model.targets.shown(known.expected + shift)[at]
        return float(implied), float(
            abs(self.residuals[at] - shift) / np.sqrt(max(variance, 1e-18))
        )

    def contradictions(self) -> dict[int, float]:
        """The scores that were left out, by position, each with the value that the others imply."""
        return {at: self.left_out(at)[0] for at in np.flatnonzero(~self.trusted).tolist()}
