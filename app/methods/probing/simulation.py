"""Simulated competitions, by default of the shape of "Don't Overfit! II"."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from app.methods.arrays import Floats, Mask


@dataclass(frozen=True)
class World:
    train_rows: int = 250
    test_rows: int = 19_750
    features: int = 300
    active_features: int = 30
    public_fraction: float = 0.1
    positive_share: float = 0.64
    noise: float = 0.72
    """The deviation of the noise that is added to a signal of deviation 1."""


@dataclass(frozen=True)
class Simulation:
    train: Floats
    train_labels: Floats
    test: Floats
    test_labels: Floats
    public: Mask

    def tables(self) -> dict[str, dict[str, ArrayLike]]:
        """The columns of the tables that a team would download."""
        ids = np.arange(len(self.train) + len(self.test))
        train_ids, test_ids = ids[: len(self.train)], ids[len(self.train) :]
        train, test = (
            {str(index): column for index, column in enumerate(matrix.T)}
            for matrix in (self.train, self.test)
        )
        return {
            "train": {"id": train_ids, "target": self.train_labels, **train},
            "test": {"id": test_ids, **test},
            "sample_submission": {"id": test_ids, "target": np.zeros_like(test_ids)},
        }


def simulate(world: World, seed: int) -> Simulation:
    """Standard normal features, and a label that thresholds a sparse, noisy linear signal."""
    random = np.random.default_rng(seed)
    rows, active = world.train_rows + world.test_rows, world.active_features
    features = random.standard_normal((world.features, rows)).round(3).T
    chosen = random.choice(world.features, active, replace=False)
    weights = random.choice([-1, 1], active) * (0.5 + random.exponential(size=active))
    latent = features[:, chosen] @ (weights / np.linalg.norm(weights))
    latent += world.noise * random.standard_normal(rows)
    labels = (latent > np.quantile(latent, 1 - world.positive_share)).astype(np.float64)
    public = random.permutation(world.test_rows) < round(world.test_rows * world.public_fraction)
    split = world.train_rows
    return Simulation(features[:split], labels[:split], features[split:], labels[split:], public)
