"""Types that the methods share."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Singles = NDArray[np.float32]
"""For matrices with one entry per test row, where memory and speed count for more than digits."""
Integers = NDArray[np.int64]
Hashes = NDArray[np.uint64]
Mask = NDArray[np.bool_]

Progress = Callable[[float], None]
"""Told the share of the work that is done, from 0 to 1."""


def named(names: Sequence[str], values: Floats) -> dict[str, float]:
    return dict(zip(names, values.tolist(), strict=True))
