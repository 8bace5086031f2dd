"""A simulated competition that is nonlinear, and whose test rows come later and have drifted."""

from dataclasses import dataclass
from datetime import datetime, timedelta

import numpy as np
import polars as pl

from app.methods.arrays import Floats

_FIRST_DAY, _DAYS = datetime(2024, 1, 1), 720  # noqa: DTZ001
_REGIONS = np.array(["north", "east", "south", "west", "centre"])


@dataclass(frozen=True)
class Drifting:
    train: pl.DataFrame
    test: pl.DataFrame
    """Both have the features alone, in order of time."""
    train_prices: Floats
    test_prices: Floats


def simulate_drift(seed: int, train_rows: int, test_rows: int, *, drift: float = 1) -> Drifting:
    """Rents that rise once the training rows end, and faster in one region and for large flats."""
    random, rows = np.random.default_rng(seed), train_rows + test_rows
    days, regions = np.sort(random.integers(_DAYS, size=rows)), random.integers(5, size=rows)
    size, age, distance = (
        random.lognormal(0, 0.35, rows),
        random.uniform(0, 80, rows),
        random.gamma(2, 2, rows),
    )
    since = drift * np.maximum(days - days[train_rows], 0) / max(_DAYS - int(days[train_rows]), 1)
    logarithms = (
        0.8 * np.log(size)
        + 0.12 * np.cos(age / 13)
        + 0.4 * np.exp(-distance / 3) * (1 + (size > 1))
        + np.array([0.1, -0.1, 0, -0.05, 0.2])[regions]
        + 0.04 * np.sin(2 * np.pi * days / 365)
        + since * (0.15 + 0.2 * (regions == 1) + 0.15 * np.log(size))
    )
    prices = np.round(1000 * np.exp(logarithms + random.normal(0, 0.07, rows)))
    features = pl.DataFrame(
        {
            "date": [_FIRST_DAY + timedelta(days=day) for day in days.tolist()],
            "region": _REGIONS[regions],
            "area": np.round(70 * size),
            "age": age.round(),
            "distance": distance.round(1),
        }
    )
    return Drifting(
        features[:train_rows], features[train_rows:], prices[:train_rows], prices[train_rows:]
    )
