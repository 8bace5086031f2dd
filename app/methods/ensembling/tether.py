"""Keeping a blend's linear members near a member that cannot extrapolate.

One freak row, such as a huge house that sold cheaply, can cost a linear model more than it gains on
all the others. Validation seldom sees such a row, so it cannot weigh that risk.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from app.methods.arrays import Floats, Mask
from app.methods.transforms import TargetTransform

_USUAL_ROWS = 0.99
_SLACK = 2


@dataclass(frozen=True)
class Tether:
    anchor: int
    reach: Floats
    """How far from the anchor each member may go."""
    transform: TargetTransform | None
    """The scale on which distances are measured."""

    @classmethod
    def learn(
        cls, members: Floats, anchor: int, tied: Mask, transform: TargetTransform | None
    ) -> Self:
        """Allow twice the distance that nearly all of these out-of-fold values stay within."""
        scaled = transform.of_outputs(members) if transform else members
        usual = np.quantile(np.abs(scaled - scaled[anchor]), _USUAL_ROWS, axis=1, keepdims=True)
        return cls(anchor, np.where(tied[:, None, None], _SLACK * usual, np.inf), transform)

    def among(self, kept: list[int]) -> Self:
        return replace(self, anchor=kept.index(self.anchor), reach=self.reach[kept])

    def hold(self, members: Floats) -> Floats:
        """Pull in the values that stray. Arrays are members by rows by one column."""
        scaled = self.transform.of_outputs(members) if self.transform else members
        held = scaled.clip(scaled[self.anchor] - self.reach, scaled[self.anchor] + self.reach)
        return np.where(
            held == scaled, members, self.transform.invert(held) if self.transform else held
        )
