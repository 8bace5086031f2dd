"""Scores as noisy linear measurements of the coefficients."""

from collections.abc import Sequence
from dataclasses import dataclass, fields

import numpy as np

from app.methods.arrays import Floats, Singles
from app.methods.inference.beliefs import Belief
from app.methods.inference.board import Part
from app.methods.inference.data import Files
from app.methods.inference.model import Model

# The covariance is itself an estimate, so no combination of files is taken as free of noise.
_NUGGET = 1e-4


@dataclass(frozen=True)
class Measurements:
    """One row per file. Each source of noise is given by rows whose products are covariances."""

    part: Part
    expected: Floats
    slopes: Floats
    """Of the score, by each coefficient."""
    labels: Singles
    """Noise from the scored rows' targets."""
    luck: Singles
    """Noise from which of the test rows are scored, as if a single one were."""
    common: Floats
    """Noise from the scored rows that moves every file's score alike."""
    hidden: Singles
    drift: Floats
    floor: Floats
    """Variance of each file's own."""

    def __add__(self, other: Measurements) -> Measurements:
        ours, theirs = vars(self).copy(), vars(other).copy()
        if self.hidden.shape[1] != other.hidden.shape[1]:
            narrow = min(ours, theirs, key=lambda each: each["hidden"].shape[1])
            narrow["hidden"] = np.zeros_like(narrow["luck"])
        parts = (np.concatenate([ours[each.name], theirs[each.name]]) for each in fields(self)[1:])
        return Measurements(self.part, *parts)

    def covariance(self, other: Measurements) -> Floats:
        covariance: Floats = self.drift @ other.drift.T
        if other.part.pool is self.part.pool:
            covariance += self.part.shared_luck(other.part) * (self.luck @ other.luck.T)
            if self.hidden.shape[1] and other.hidden.shape[1]:
                covariance += self.hidden @ other.hidden.T
        if other.part is self.part:
            covariance += self.labels @ other.labels.T + self.common @ other.common.T
        return covariance

    def sampling_variances(self) -> Floats:
        luck = self.part.shared_luck(self.part) * _squares(self.luck)
        return _squares(self.labels) + _squares(self.common) + luck

    def variances(self) -> Floats:
        return self.sampling_variances() + _squares(self.drift) + _squares(self.hidden) + self.floor

    def noise(self, rounding: Floats | float) -> Floats:
        noise = self.covariance(self)
        noise[np.diag_indices_from(noise)] += rounding + self.floor
        return noise


def _squares(rows: Floats | Singles) -> Floats:
    return np.asarray(np.einsum("ij,ij->i", rows, rows), dtype=np.float64)


class Gauge:
    """Some files on one pool of rows, ready to be measured against any fit of a model."""

    def __init__(self, model: Model, files: Files, part: Part, *, is_cut: bool = False) -> None:
        """Files that are `is_cut` have the pool's rows alone."""
        self.part, self.strangeness = part, model.strangeness(files)
        pool = part.pool.whole(part.pool.size) if is_cut else part.pool
        self.readings = model.targets.readings(files.load(), len(files), pool)

    def measure(
        self, model: Model, beliefs: Sequence[Belief] | None = None, part: Part | None = None
    ) -> Measurements:
        """Another `part` must be of the same pool."""
        part = part or self.part
        pool = part.pool
        expansion = model.targets.expand(self.readings, beliefs or model.beliefs(pool))
        linear, labels, luck = (
            model.linearise(expansion, pool, self.strangeness),
            expansion.labels,
            expansion.luck,
        )
        labels *= float(1 / np.sqrt(pool.size * part.scored))
        luck *= float(1 / np.sqrt(pool.size))
        sampling = _squares(labels) + part.shared_luck(part) * _squares(luck)
        return Measurements(
            part=part,
            expected=linear.expected,
            slopes=linear.slopes,
            labels=labels,
            luck=luck,
            common=expansion.common / np.sqrt(part.scored),
            hidden=linear.hidden,
            drift=linear.drift,
            floor=_squares(expansion.floor) / part.scored**2 + _NUGGET * (sampling + 1e-8),
        )
