"""Scores as noisy linear measurements of the coefficients."""

from dataclasses import dataclass, fields

import numpy as np
from scipy.special import logit, ndtri

from app.methods.arrays import Floats, Singles
from app.methods.inference.data import Files, InferenceData
from app.methods.inference.labels import Belief
from app.methods.scoring.auc import centred_ranks

# The covariance is itself an estimate, so no combination of files is taken as free of noise.
_NUGGET = 1e-4
# How strongly the nonlinear part of a file from elsewhere may correlate with the noise.
_HIDDEN_CORRELATION = 0.3
_NEARLY_LINEAR = 0.05


@dataclass(frozen=True)
class Measurements:
    """One row per file. Each source of noise is given by rows whose products are covariances."""

    expected: Floats
    slopes: Floats
    """Of the score, by each coefficient."""
    labels: Singles
    """Noise from the scored rows' targets."""
    luck: Singles
    """Noise from which of the test rows are scored."""
    common: Floats
    """Noise from the scored rows that moves every file's score alike."""
    hidden: Singles
    """Structure that the linear model lacks. With no such file it has no columns."""
    drift: Floats
    """Error in the unexplained variance."""
    floor: Floats
    """Variance of each file's own."""

    def __add__(self, other: Measurements) -> Measurements:
        ours, theirs = vars(self).copy(), vars(other).copy()
        if self.hidden.shape[1] != other.hidden.shape[1]:
            narrow = min(ours, theirs, key=lambda each: each["hidden"].shape[1])
            narrow["hidden"] = np.zeros_like(narrow["luck"])
        return Measurements(*(np.concatenate([ours[f.name], theirs[f.name]]) for f in fields(self)))

    def covariance(self, other: Measurements, *, same_rows: bool = True) -> Floats:
        """Public and private scores lack `same_rows`: one's luck is the other's loss."""
        covariance: Floats = np.outer(self.drift, other.drift)
        if self.hidden.shape[1] and other.hidden.shape[1]:
            covariance += self.hidden @ other.hidden.T
        if not same_rows:
            covariance -= self.luck @ other.luck.T
        else:
            covariance += self.labels @ other.labels.T + self.luck @ other.luck.T
            covariance += np.outer(self.common, other.common)
        return covariance

    def variances(self) -> Floats:
        parts = (self.labels, self.luck, self.hidden)
        shared: Floats = (
            self.drift**2
            + self.common**2
            + sum(np.einsum("ij,ij->i", part, part) for part in parts)
        )
        return shared + self.floor

    def noise(self, rounding: Floats) -> Floats:
        noise = self.covariance(self)
        noise[np.diag_indices_from(noise)] += rounding + self.floor
        return noise


class Gauge:
    """Some files, ready to be measured against any belief."""

    def __init__(self, data: InferenceData, files: Files) -> None:
        self._problem, self.reading = data, data.reading(files)
        self.nonlinear_shares = np.zeros(len(files))
        if any(files.foreign):
            for index, file in enumerate(files.load()):
                if files.foreign[index]:
                    self.nonlinear_shares[index] = _nonlinear_share(data, file)

    def measure(self, belief: Belief, rows: float | None = None) -> Measurements:
        """Model the scores on so many of the test rows; by default, on the public ones."""
        data, expansion = self._problem, self.reading.expand(belief)
        lever, luck, total = expansion.lever, expansion.luck, len(data.test)
        rows = rows or data.public_rows or 1
        labels = lever * (belief.slope / total).astype(np.float32)
        slopes = (labels @ data.test).astype(np.float64)
        # The total variance is fixed, so what the signal explains is taken from the unexplained.
        centred = (belief.share / total).astype(np.float32)
        slopes -= 2 * np.outer(expansion.drift, centred @ data.test)

        np.multiply(lever, np.sqrt(belief.variance / (total * rows)).astype(np.float32), out=labels)
        luck *= float(np.sqrt(max(1 - rows / total, 0) / (total * rows)))
        sampling = sum(np.einsum("ij,ij->i", part, part) for part in (labels, luck))
        return Measurements(
            expected=expansion.expected,
            slopes=slopes,
            labels=labels,
            luck=luck,
            common=np.full(len(lever), np.sqrt(expansion.common / rows)),
            hidden=self._hidden(lever, belief),
            drift=expansion.drift * belief.drift,
            floor=expansion.floor / rows**2 + _NUGGET * (sampling + 1e-8),
        )

    def _hidden(self, lever: Singles, belief: Belief) -> Singles:
        curved = np.flatnonzero(self.nonlinear_shares > _NEARLY_LINEAR)
        if not len(curved):
            return lever[:, :0].copy()
        size = _HIDDEN_CORRELATION * np.sqrt(belief.variance.mean() / lever.shape[1])
        gates = size * (1 - _NEARLY_LINEAR / self.nonlinear_shares[curved])
        hidden = np.zeros_like(lever)
        hidden[curved] = self._problem.nonlinear_part(lever[curved]) * gates[:, None]
        return hidden


def _nonlinear_share(data: InferenceData, file: Floats) -> float:
    """A linear model's file may have passed through a link, so the kindest view of it counts."""
    if not np.ptp(file):
        return 0.0
    views = [file / np.abs(file).max()]
    if not data.is_regression:
        views.append(ndtri(centred_ranks(file) + 0.5))
        if file.min() > 0 and file.max() < 1:
            views.append(logit(file))
    standard = np.array([(view - view.mean()) / view.std() for view in views], dtype=np.float32)
    return float(data.nonlinear_part(standard).var(axis=1).min())
