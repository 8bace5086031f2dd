"""What a team knows about its features, and the raw coefficients that follow from it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from app.methods.arrays import Floats
from app.methods.probing.features import Features
from app.methods.probing.shrinkage import expected_effects
from app.methods.scoring.auc import column_aucs


@dataclass(frozen=True)
class Evidence:
    features: Features
    train_labels: Floats
    public_auc: Floats
    """One per feature; NaN where there is no scored probe."""
    public_rows: float

    @cached_property
    def train_auc(self) -> Floats:
        return column_aucs(self.train_labels, self.features.train)

    @property
    def row_count_weight(self) -> float:
        """The training rows' share of all the rows that the AUCs were measured on."""
        return len(self.train_labels) / (len(self.train_labels) + self.public_rows)

    def raw_coefficients(self, train_weight: float) -> Floats:
        """`w * train AUC + (1 - w) * public AUC - 1/2` for each probed feature.

        An unprobed feature has only its noisier train AUC, so it gets the effect that is expected
        given that AUC and the spread of effects among all the features.
        """
        from_train = self.train_auc - 0.5
        if train_weight == 1:
            return from_train
        probed = ~np.isnan(self.public_auc)
        raw = train_weight * from_train + (1 - train_weight) * (self.public_auc - 0.5)
        if train_weight == 0:
            return np.where(probed, raw, 0.0)

        train_variance = self._chance_variance(len(self.train_labels))
        public_variance = self._chance_variance(self.public_rows)
        raw_variance = train_weight**2 * train_variance + (1 - train_weight) ** 2 * public_variance
        expected = expected_effects(
            np.where(probed, raw, from_train), np.where(probed, raw_variance, train_variance)
        )
        return np.where(probed, raw, expected)

    def _chance_variance(self, rows: float) -> float:
        """The variance of a useless feature's AUC on so many rows."""
        share = float(self.train_labels.mean())
        return 1 / (12 * rows * share * (1 - share))
