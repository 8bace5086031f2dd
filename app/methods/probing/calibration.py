"""Finding the simulated world that looks most like a real competition.

The winner of "Don't Overfit! II" did this by hand: keep the largest probed coefficients, add noise,
and adjust both until the simulated AUCs resemble the real ones. Here a grid is searched.
"""

from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from app.methods.arrays import Floats, Mask, Progress
from app.methods.inference.fit import fit_posterior
from app.methods.inference.linear.model import LinearModel
from app.methods.probing.evidence import Evidence
from app.methods.probing.fitting import linear_model
from app.methods.probing.knowledge import Knowledge
from app.methods.probing.simulation import World
from app.methods.scoring.auc import auc, centred_ranks

_ACTIVE = (3, 6, 12, 20, 32, 50, 80, 130, 200, 300, 600, 1500)
_STRENGTHS = (0.8, 0.9, 1.0, 1.1, 1.2)
_REPEATS = 20
_WORLDS_KEPT = 5
_RANKS = (1, 2, 4, 8, 16, 32, 64, 128, 256)
_MOST_CELLS = 2_000_000
_PARSIMONY = 2
_SLACK = 0.002
"""No world is expected to match a statistic more closely than this."""
_SAME_FILE = 0.999
DIAGNOSTICS = ("row_sum", "train_weights", "public_weights")


class Sample(NamedTuple):
    values: Floats
    ranks: Floats
    noise: Floats


@dataclass(frozen=True)
class Draw:
    """One simulated competition's AUCs per feature, and the AUC that each truly has."""

    train_auc: Floats
    public_auc: Floats
    true_auc: Floats
    statistics: dict[str, float]


@dataclass(frozen=True)
class Calibration:
    world: World
    observed: dict[str, float]
    simulated: dict[str, float]
    draws: list[Draw]
    """From the best few worlds, the very best first."""

    def report(self) -> dict[str, object]:
        example = self.draws[0]
        return {
            "world": self.world.model_dump(),
            "observed": self.observed,
            "simulated": self.simulated,
            "example": {
                "train_auc": example.train_auc.tolist(),
                "public_auc": example.public_auc.tolist(),
            },
        }


def calibrate(knowledge: Knowledge, seed: int, progress: Progress) -> Calibration:
    evidence = knowledge.evidence
    observed = _observed(knowledge)
    mean, size = evidence.effects(evidence.row_count_weight)
    effects = np.copysign(size, mean) * evidence.features.varying
    simulator = _Simulator(evidence, seed)
    sizes = sorted({min(active, len(effects)) for active in (*_ACTIVE, len(effects))})
    worlds = [simulator.correlations(effects, *cell) for cell in product(sizes, _STRENGTHS)]
    draws: list[list[Draw]] = [[] for _ in worlds]
    for repeat in range(_REPEATS):
        # All worlds share each sample of features and noise, so they differ only by design.
        samples = simulator.samples()
        for correlations, own in zip(worlds, draws, strict=True):
            own.append(simulator.draw(correlations, samples))
        progress((repeat + 1) / _REPEATS)

    table = np.array(
        [[[draw.statistics[name] for name in observed] for draw in own] for own in draws]
    )
    # The statistics rise and fall together, so one lucky training set must not count several times.
    scatter = (table - table.mean(axis=1, keepdims=True)).reshape(-1, len(observed))
    covariance = scatter.T @ scatter / len(scatter)
    covariance += np.diag(0.1 * covariance.diagonal() + _SLACK**2)
    gaps = table.mean(axis=1) - list(observed.values())
    distances = np.einsum("ij,ji->i", gaps, np.linalg.solve(covariance, gaps.T))
    # Tiny effects cannot be told from none, so of worlds that fit alike the sparser wins.
    distances += _PARSIMONY * np.log([np.count_nonzero(world) for world in worlds])
    best, *others = np.argsort(distances)[:_WORLDS_KEPT]
    return Calibration(
        world=simulator.world(worlds[best]),
        observed=observed,
        simulated=dict(zip(observed, table[best].mean(axis=0).tolist(), strict=True)),
        draws=[draw for index in (best, *others) for draw in draws[index]],
    )


def world_like(knowledge: Knowledge, seed: int) -> dict[str, object]:
    """The fields of a world like this competition, which may be too large or small to be valid.

    With feature probes under AUC it is the calibrated one; otherwise a draw from the posterior.
    """
    if knowledge.is_of_aucs and knowledge.evidence.probed.any():
        return calibrate(knowledge, seed, lambda _: None).world.model_dump()
    model = fit_posterior(linear_model(knowledge), knowledge.scores).model
    assert isinstance(model, LinearModel)
    propagation, dataset = model.propagation, knowledge.dataset
    weights = propagation.marginals.draw(np.random.default_rng(seed))
    return {
        "train_rows": len(dataset.targets),
        "test_rows": dataset.test_rows,
        "features": len(weights),
        "public_fraction": knowledge.public_rows / dataset.test_rows,
        "active_features": len(weights),
        "weights": weights.tolist(),
        "noise": min(
            np.sqrt(
                propagation.labels.noise
                / (propagation.signal().var() + propagation.signal_variance())
            ),
            1000,
        ),
        "positive_share": 0.5 if model.target.task.is_regression else dataset.targets.mean(),
    }


def _diagnostic_weights(train_auc: Floats, public_auc: Floats, probed: Mask) -> dict[str, Floats]:
    weights = np.ones(len(probed)), train_auc - 0.5, np.where(probed, public_auc - 0.5, 0)
    return dict(zip(DIAGNOSTICS, weights, strict=True))


def _spread_statistics(train_auc: Floats, public_auc: Floats, probed: Mask) -> dict[str, float]:
    """The sizes of the largest effects, and how far the train AUCs bear out the public ones."""
    train, public = train_auc - 0.5, public_auc[probed] - 0.5
    sizes = np.sort(np.abs(public))[::-1]
    statistics = {f"public_effect_{rank}": sizes[rank - 1] for rank in _RANKS if rank <= len(sizes)}
    statistics |= {
        "train_spread": np.sqrt(np.mean(train**2)),
        "largest_train_effect": np.abs(train).max(),
    }
    if probed.any():
        statistics["agreement"] = train[probed] @ public / (np.linalg.norm(public) or 1)
    return {name: float(value) for name, value in statistics.items()}


def _observed(knowledge: Knowledge) -> dict[str, float]:
    """A diagnostic file is known by its ranks, whoever made it."""
    evidence = knowledge.evidence
    aucs, features = (evidence.train_auc, evidence.public_auc, evidence.probed), evidence.features
    statistics, ranks = _spread_statistics(*aucs), {}
    scale = np.divide(
        1, features.deviation, out=np.zeros(len(features.mean)), where=features.varying
    )
    train = features.train_inliers()
    for name, weights in _diagnostic_weights(*aucs).items():
        if np.any(weights * scale):
            statistics[f"{name}_train"] = auc(evidence.train_labels, train @ (weights * scale))
            ranks[name] = _ranks(features.combine(weights))
    if not all(each.feature for each in knowledge.scored):
        for scored, file in zip(knowledge.scored, knowledge.files.load(), strict=True):
            theirs = None if scored.feature else _ranks(file)
            for name, ours in ranks.items():
                if theirs is not None and ours @ theirs > _SAME_FILE:
                    statistics[f"{name}_public"] = knowledge.measure(scored)
    return statistics


def _ranks(values: Floats) -> Floats:
    """Centred, and of length 1."""
    ranks = centred_ranks(values)
    unit: Floats = ranks / (np.linalg.norm(ranks) or 1)
    return unit


class _Simulator:
    def __init__(self, evidence: Evidence, seed: int) -> None:
        self._evidence, self._share = evidence, float(evidence.train_labels.mean())
        features = len(evidence.train_auc)
        most = max(_MOST_CELLS // features, 2000)
        self._rows = (
            min(len(evidence.train_labels), most),
            min(max(round(evidence.public_rows), 20), most),
        )
        self._random = np.random.default_rng(seed)
        # The AUC of a weak feature exceeds one half by this many times its latent correlation.
        density = np.exp(-(ndtri(self._share) ** 2) / 2) / np.sqrt(2 * np.pi)
        self._slope = density / (2 * np.sqrt(np.pi) * self._share * (1 - self._share))

    def samples(self) -> list[Sample]:
        """Draw the training rows and the public ones."""
        samples = []
        for rows in self._rows:
            values = self._random.standard_normal((len(self._evidence.train_auc), rows))
            ranks = np.array(list(map(centred_ranks, values)))
            samples.append(Sample(values.T, ranks.T, self._random.standard_normal(rows)))
        return samples

    def correlations(self, effects: Floats, active: int, strength: float) -> Floats:
        """Correlate with the latent value: the largest effects, scaled, and zero for the rest."""
        kept = np.argsort(-np.abs(effects))[:active]
        correlations = np.zeros(len(effects))
        correlations[kept] = strength * effects[kept] / self._slope + 1e-9
        return correlations / max(float(np.linalg.norm(correlations)) / 0.995, 1)

    def draw(self, correlations: Floats, samples: list[Sample]) -> Draw:
        labels, aucs = [], []
        for values, ranks, noise in samples:
            latent = values @ correlations + np.sqrt(1 - correlations @ correlations) * noise
            label = (latent > np.quantile(latent, 1 - self._share)).astype(np.float64)
            labels.append(label)
            aucs.append(0.5 + label @ ranks / (len(label) * label.var()))
        probed = self._evidence.probed
        statistics = _spread_statistics(aucs[0], aucs[1], probed)
        for name, weights in _diagnostic_weights(aucs[0], aucs[1], probed).items():
            for part, label, (values, _, _) in zip(
                ("train", "public"), labels, samples, strict=True
            ):
                statistics[f"{name}_{part}"] = auc(label, values @ weights)
        return Draw(aucs[0], aucs[1], 0.5 + self._slope * correlations, statistics)

    def world(self, correlations: Floats) -> World:
        evidence, size = self._evidence, float(np.linalg.norm(correlations))
        weights = correlations[correlations != 0]
        test_rows = len(evidence.features.test)
        return World.model_construct(
            train_rows=len(evidence.train_labels),
            test_rows=test_rows,
            features=len(correlations),
            public_fraction=evidence.public_rows / test_rows,
            active_features=len(weights),
            weights=(weights / size).tolist(),
            noise=min(float(np.sqrt(1 - size**2)) / size, 1000),
            positive_share=self._share,
        )
