"""Simulated competitions, by default of the shape of "Don't Overfit! II"."""

from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import BaseModel, ConfigDict, Field, model_validator

from app.methods.arrays import Floats, Mask

MAX_CELLS = 100_000_000


class World(BaseModel):
    """A linear signal of variance 1 plus normal noise, cut into two classes or left as it is."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    train_rows: int = Field(default=250, ge=20)
    test_rows: int = Field(default=19_750, ge=100)
    features: int = Field(default=300, ge=1, le=10_000)
    public_fraction: float = Field(default=0.1, gt=0, lt=1)
    active_features: int = Field(default=30, ge=1)
    weights: Literal["clear", "laplace"] | list[float] = Field(
        default="clear",
        description="The active features' weights: ±(0.5 + Exp(1)), Laplace, or these.",
    )
    noise: float = Field(default=0.72, ge=0, le=1000, description="Its deviation.")
    positive_share: float = Field(default=0.64, gt=0, lt=1)
    factors: int = Field(
        default=0,
        ge=0,
        le=1000,
        description="With any, the features share them, and a fifth are log-normal or binary.",
    )

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.active_features > self.features:
            raise ValueError("`active_features` cannot exceed `features`")
        if isinstance(self.weights, list) and (
            len(self.weights) != self.active_features or not 0 < np.abs(self.weights).max() < 1e100
        ):
            raise ValueError("`weights` needs one number for each active feature, not all zero")
        if (self.train_rows + self.test_rows) * max(self.features, self.factors) > MAX_CELLS:
            raise ValueError(f"a simulation can have at most {MAX_CELLS:,} cells")
        return self


@dataclass(frozen=True)
class Simulation:
    train: Floats
    train_labels: Floats
    test: Floats
    test_labels: Floats
    public: Mask
    weights: Floats
    """Each feature's true weight, for a signal of variance 1."""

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


def simulate(world: World, seed: int, *, regression: bool = False) -> Simulation:
    random = np.random.default_rng(seed)
    features = _features(world, random)
    chosen = random.choice(world.features, world.active_features, replace=False)
    weights = np.zeros(world.features)
    weights[chosen] = _weights(world, random)
    signal = features @ weights
    deviation = signal.std()
    targets = (signal - signal.mean()) / deviation + world.noise * random.standard_normal(
        len(signal)
    )
    if not regression:
        targets = (targets > np.quantile(targets, 1 - world.positive_share)).astype(np.float64)
    public = random.permutation(world.test_rows) < round(world.test_rows * world.public_fraction)
    split = world.train_rows
    return Simulation(
        features[:split],
        targets[:split],
        features[split:],
        targets[split:],
        public,
        weights / deviation,
    )


def _features(world: World, random: np.random.Generator) -> Floats:
    rows = world.train_rows + world.test_rows
    columns = random.standard_normal((world.features, rows))
    if world.factors:
        loadings = random.standard_normal((world.features, world.factors))
        loadings /= np.linalg.norm(loadings, axis=1, keepdims=True)
        columns += loadings @ random.standard_normal((world.factors, rows))
        columns /= np.sqrt(2)
        columns[0::10], columns[5::10] = np.exp(columns[0::10]), columns[5::10] > 0.5
        columns -= columns.mean(axis=1, keepdims=True)
        columns /= columns.std(axis=1, keepdims=True)
    return columns.round(3, out=columns).T


def _weights(world: World, random: np.random.Generator) -> Floats:
    count = world.active_features
    if isinstance(world.weights, list):
        return np.array(world.weights)
    sizes = random.exponential(size=count) + (0.5 if world.weights == "clear" else 0)
    weights: Floats = random.choice([-1.0, 1.0], count) * sizes
    return weights
