"""What a team knows about its features, and the raw coefficients that follow from it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from app.methods.arrays import Floats, Mask
from app.methods.probing.features import Features
from app.methods.probing.shrinkage import Effects, shrink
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

    @property
    def probed(self) -> Mask:
        return ~np.isnan(self.public_auc)

    def raw_coefficients(self, train_weight: float) -> Floats:
        """`w * train AUC + (1 - w) * public AUC - 1/2` for each probed feature.

        An unprobed feature has only its noisier train AUC, so it gets the effect that is expected
        given that AUC and the spread of effects among all the features.
        """
        if train_weight == 1:
            return self.train_auc - 0.5
        unprobed = self.effects(train_weight).mean if train_weight else 0.0
        return np.where(self.probed, self._observed(train_weight), unprobed)

    def effects(self, train_weight: float) -> Effects:
        """Each feature's posterior for its AUC minus one half, given its own AUCs."""
        train, public = (
            self._chance_variance(rows) for rows in (len(self.train_labels), self.public_rows or 1)
        )
        blended = train_weight**2 * train + (1 - train_weight) ** 2 * public
        return shrink(self._observed(train_weight), np.where(self.probed, blended, train))

    def _observed(self, train_weight: float) -> Floats:
        blended = train_weight * self.train_auc + (1 - train_weight) * self.public_auc
        return np.where(self.probed, blended, self.train_auc) - 0.5

    def _chance_variance(self, rows: float) -> float:
        """The variance of a useless feature's AUC on so many rows."""
        share = float(self.train_labels.mean())
        return 1 / (12 * rows * share * (1 - share))
