"""Keeping a blend's linear members near a member that cannot extrapolate.

One freak row, such as a huge house that sold cheaply, can cost a linear model more than it gains on
all the others. Validation seldom sees such a row, so it cannot weigh that risk.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from app.methods.arrays import Floats, Mask

_USUAL_ROWS = 0.99
_SLACK = 2


@dataclass(frozen=True)
class Tether:
    anchor: int
    reach: Floats
    """How far from the anchor each member may go."""

    @classmethod
    def learn(cls, members: Floats, anchor: int, tied: Mask) -> Self:
        """Allow twice the distance that nearly all of these out-of-fold values stay within."""
        usual = np.quantile(np.abs(members - members[anchor]), _USUAL_ROWS, axis=1, keepdims=True)
        return cls(anchor, np.where(tied[:, None, None], _SLACK * usual, np.inf))

    def hold(self, members: Floats) -> Floats:
        """Pull in the values that stray. Arrays are members by rows by one column."""
        return members.clip(members[self.anchor] - self.reach, members[self.anchor] + self.reach)
