"""Whether a column in which the test rows come later is one to validate by."""

import numpy as np
from scipy.special import fdtrc

from app.methods.arrays import Floats
from app.methods.features.survey import words_of
from app.methods.validation.folds import NEVER_HELD_OUT, time_ordered

_TIME_WORDS = {"t", "time", "timestamp", "date", "dt", "period", "season"}
_UNITS = {"hour", "day", "week", "month", "quarter", "year", "yr"}
_LEAST_PART = 0.1
_PERIODS = 6
_CHANCE = 1e-3


def can_validate_by(times: Floats) -> bool:
    held_out = time_ordered(times, 1) != NEVER_HELD_OUT
    return bool(_LEAST_PART <= held_out.mean() <= 1 - _LEAST_PART)


def is_named_like_time(name: str) -> bool:
    return bool((_TIME_WORDS | _UNITS) & {word.removesuffix("s") for word in words_of(name)})


def is_time(name: str, numbers: Floats, targets: Floats) -> bool:
    """Tables are often numbered after a shuffle, so a name or a drift must speak for it."""
    periods = np.unique(time_ordered(numbers, _PERIODS - 1, 1 / _PERIODS), return_inverse=True)[1]
    later = time_ordered(numbers, 1) != NEVER_HELD_OUT
    if not (np.ptp(targets[later]) and np.ptp(targets[~later])):  # It is sorted by its target.
        return False
    if is_named_like_time(name):
        return True
    sizes, centred = np.bincount(periods), (targets - targets.mean()) / np.ptp(targets)
    between = (np.bincount(periods, centred) ** 2 / sizes).sum()
    within, freedom = centred @ centred - between, (len(sizes) - 1, len(targets) - len(sizes))
    return bool(fdtrc(*freedom, between * freedom[1] / max(within * freedom[0], 1e-300)) < _CHANCE)
