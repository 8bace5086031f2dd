"""The shrinkage rules of Zach Mayer's winning entry to Kaggle's "Don't Overfit! II".

Each maps a raw coefficient (AUC minus one half) to a final one. He fitted the three curves to
simulations, and they hold only for raw coefficients up to 0.18.
"""

from collections.abc import Callable

import numpy as np

from app.methods.arrays import Floats

FITTED_RANGE = 0.18

Curve = Callable[[Floats], Floats]


def guarded(curve: Curve, limit: float = FITTED_RANGE) -> Curve:
    """Continue a curve with slope 1 outside its range, where it could turn and change sign."""

    def continued(raw: Floats) -> Floats:
        inside = np.clip(raw, -limit, limit)
        return curve(inside) + (raw - inside)

    return continued


def _logistic(values: Floats) -> Floats:
    chances: Floats = 1 / (1 + np.exp(-values))
    return chances


def cap(raw: Floats, threshold: float) -> Floats:
    return np.where(np.abs(raw) < threshold, 0.0, raw)


@guarded
def curve_300(raw: Floats) -> Floats:
    gate = _logistic(0.0750590053462814 + 339.425848223982 * raw**2)
    return 1.05780402210757 * raw * gate - 0.000308402162785152


@guarded
def curve_50(raw: Floats) -> Floats:
    cubic = 0.0320794465661013 + 1.38501844798023 * raw - 9.51464300036321 * raw**3
    return cubic - 0.0654557703259389 * _logistic(85.9772069321308 * raw)


@guarded
def curve_50_late(raw: Floats) -> Floats:
    return raw - raw / (0.885812581588299 + 1189.09418473067 * raw**2)
