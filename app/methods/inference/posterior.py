"""The outcome of a fit: the coefficients' posterior, and the scores as it sees them."""

from dataclasses import dataclass

import numpy as np

from app.methods.arrays import Floats, Mask
from app.methods.inference.data import InferenceData
from app.methods.inference.gaussian import Gaussian, Observations, inverse_root
from app.methods.inference.labels import Belief
from app.methods.inference.measurements import Gauge, Measurements
from app.methods.inference.propagation import Propagation


def whitener(noise: Floats, trusted: Mask) -> Floats:
    """It turns the trusted scores into ones with independent noise of variance 1."""
    whiten = np.zeros((trusted.sum(), len(trusted)))
    whiten[:, trusted] = inverse_root(noise[np.ix_(trusted, trusted)])
    return whiten


@dataclass(frozen=True)
class Posterior:
    data: InferenceData
    propagation: Propagation
    expanded_at: Floats
    """The coefficients about which the scores were expanded."""
    belief: Belief
    gauge: Gauge
    measurements: Measurements
    noise: Floats
    trusted: Mask
    residuals: Floats
    """What each score exceeds its expected value by."""
    whiten: Floats

    @property
    def gaussian(self) -> Gaussian:
        return self.propagation.gaussian

    def predictions(self) -> Floats:
        return self.data.file(self.belief)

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
        implied = self.data.shown(known.expected + shift)[at]
        return float(implied), float(
            abs(self.residuals[at] - shift) / np.sqrt(max(variance, 1e-18))
        )

    def contradictions(self) -> dict[int, float]:
        """The scores that were left out, by position, each with the value that the others imply."""
        return {at: self.left_out(at)[0] for at in np.flatnonzero(~self.trusted).tolist()}
