"""Choosing the probes that teach the most.

A probe is the best file so far, nudged along one direction of the model's columns. Rows whose
target is already clear then barely move its score, so it measures the direction with less noise
than the direction itself would as a file. The directions are those along which the public rows can
still most reduce the variance of the private rows' predictions.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import eigh

from app.methods.arrays import Floats, Singles
from app.methods.inference.board import Part, Pool
from app.methods.inference.data import Files
from app.methods.inference.gaussian import Observations
from app.methods.inference.measurements import Gauge, Measurements
from app.methods.inference.posterior import Posterior, whitener

_LARGEST_STEP = 4.0
_STEP_OVER_ROUNDING = 3
# A sparse prior has more surprises than a normal one. Mixing several top directions, and evening
# out the variances a little, puts more features into each probe and finds those sooner.
_DIRECTIONS_MIXED = 3
_EVENING = 0.3
_RIDGE = 0.02
_GAIN_STEP = 0.25
_WORTH_NOTICING = 0.1
"""A gain below this share of the private score's own deviation is lost in it."""


@dataclass(frozen=True)
class ProbePlan:
    files: list[Floats]
    gains: list[float]
    """The improvement in private score that each is expected to bring, after those before it."""
    remaining_gain: float
    """What is expected from learning all else that the public rows could tell."""
    private_deviation: float
    """How far the luck of the private rows moves a score."""

    @property
    def is_worthwhile(self) -> bool:
        """Whether five such probes would gain enough to notice."""
        return 5 * float(np.mean(self.gains[:5])) >= _WORTH_NOTICING * self.private_deviation


def plan_probes(posterior: Posterior, pending: Files, count: int, seed: int) -> ProbePlan:
    planner = _Planner(posterior, pending)
    directions, learnable = planner.directions(count, np.random.default_rng([seed, planner.seen]))
    step = planner.step(directions[:, :1])
    # With few columns, further probes repeat a direction with a longer step.
    steps = step * np.sqrt(np.arange(1, -(-count // directions.shape[1]) + 1))
    candidates = np.hstack([np.kron(size * directions, [1, -1]) for size in steps])
    chosen, reductions = planner.choose(candidates, count)
    totals = np.r_[0, np.cumsum(reductions), max(learnable, sum(reductions))]
    scores, deviation = planner.best_scores(totals)
    *gains, remaining = np.abs(np.diff(scores)).tolist()
    nudges = planner.nudges(candidates[:, chosen], posterior.model.everything)
    return ProbePlan(list(map(posterior.predictions, nudges)), gains, remaining, deviation)


class _Planner:
    """It looks ahead to what will be known once the pending probes are scored."""

    def __init__(self, posterior: Posterior, pending: Files) -> None:
        self._posterior, self._model = posterior, posterior.model
        model, known, whiten = posterior.model, posterior.measurements, posterior.whiten
        self._public, self._private = model.board.public, model.board.private
        self._beliefs = {
            part.pool: model.beliefs(part.pool) for part in (self._public, self._private)
        }
        if len(pending):
            known += Gauge(model, pending, self._public).measure(model)
            whiten = whitener(
                known.noise(posterior.next_rounding(known)),
                np.r_[posterior.trusted, np.ones(len(pending), bool)],
            )
        self._known, self._whiten, self._rows = known, whiten, whiten @ known.slopes
        self.seen = len(self._rows)
        self._gaussian = model.given(Observations(self._rows, np.zeros(self.seen)))

    @cached_property
    def _units(self) -> Floats:
        outputs = [each.outputs for each in self._model.targets.each]
        return np.repeat([each.unit for each in self._beliefs[self._public.pool]], outputs)

    def nudges(self, coefficients: Floats, pool: Pool) -> Floats:
        """Turn each column of coefficients into a nudge, in deviations of the noise."""
        return np.moveaxis(self._model.changes(coefficients, pool), 2, 0) / self._units[:, None]

    def _measure(self, nudges: Floats, part: Part) -> Measurements:
        model, beliefs = self._model, self._beliefs[part.pool]
        files = [model.targets.file(beliefs, self._posterior.rules, each) for each in nudges]
        return Gauge(model, Files.of(files), part, is_cut=True).measure(model, beliefs)

    def _what_counts(self, changes: Singles, pool: Pool) -> tuple[Floats, Floats]:
        """A row's information about changes to the signal, and the part that can score."""
        targets = self._model.targets
        information, idle = np.zeros((2, changes.shape[2], changes.shape[2]))
        for belief, own in zip(self._beliefs[pool], targets.slices, strict=True):
            felt = belief.felt(changes[own]).reshape(-1, changes.shape[2])
            information += felt.T @ felt
            if targets.measure == "auc":  # Shifting or stretching the signal changes no rank.
                both = np.stack([np.ones_like(belief.signal), belief.signal], 2).astype(np.float32)
                along = np.linalg.qr(belief.felt(both)[0])[0].T @ felt
                idle += along.T @ along
        return information / pool.size, (information - idle) / pool.size

    def directions(self, count: int, random: np.random.Generator) -> tuple[Floats, float]:
        """Find nudges of size 1, and the variance that the public rows could still explain."""
        model, public, private = self._model, self._public.pool, self._private.pool
        chosen = model.least_known(self._gaussian)
        size = len(chosen)
        picks = np.zeros((len(self._gaussian.variances), size))
        picks[chosen, np.arange(size)] = 1
        of_slopes = self._gaussian.times(picks)[chosen]

        information, stakes = self._what_counts(model.columns(chosen, public), public)
        if private is not public:
            _, stakes = self._what_counts(model.columns(chosen, private), private)
        everything, drawn = self._public.scored * information, self._rows[:, chosen]
        # All probes share the public rows, so what earlier ones drew cannot be drawn again.
        values, vectors = np.linalg.eigh(everything - drawn.T @ drawn)
        left = (vectors * np.maximum(values, 0)) @ vectors.T
        learnable = np.sum(
            stakes * (of_slopes - np.linalg.solve(np.eye(size) + of_slopes @ left, of_slopes))
        )

        ridge = _RIDGE * (everything + (1e-3 * everything.diagonal().max() + 1e-9) * np.eye(size))
        if model.is_sparse:
            evening = (of_slopes.diagonal() / np.median(of_slopes.diagonal())) ** (-_EVENING / 2)
            of_slopes = of_slopes * np.outer(evening, evening)
        ignores_level = model.targets.measure == "auc"
        response, top = left @ of_slopes, min(_DIRECTIONS_MIXED * count, size - ignores_level)
        _, best = eigh(
            response @ stakes @ response.T,
            response @ left + left + ridge,
            subset_by_index=(size - top, size - 1),
        )
        if model.is_sparse:
            best = best @ np.linalg.qr(random.standard_normal((top, min(count, top))))[0]
        directions = picks @ best[:, ::-1][:, : count + 2]
        nudges = self.nudges(directions, public)
        nudges -= ignores_level * nudges.mean(axis=2, keepdims=True)
        sizes = np.sqrt(np.square(nudges).mean(axis=(1, 2)))
        return directions / np.maximum(sizes, 1e-30), float(learnable)

    def step(self, direction: Floats) -> float:
        """A short step is the least noisy, but the board's decimals must still show its effect."""
        least = self._model.targets.reading_type.step
        pair = self.nudges(least * np.kron(direction, [1, -1]), self._public.pool)
        measured = self._measure(pair, self._public)
        effect = np.linalg.norm(measured.labels[0] - measured.labels[1]) / 2
        rounding = np.sqrt(self._posterior.next_rounding(measured).mean())
        needed = least * _STEP_OVER_ROUNDING * rounding / max(effect, 1e-30)
        return float(np.clip(needed, least, _LARGEST_STEP))

    def choose(self, candidates: Floats, count: int) -> tuple[list[int], list[float]]:
        """Choose greedily, by the variance that each score would explain given all before it."""
        measured = self._measure(self.nudges(candidates, self._public.pool), self._public)
        noise = measured.noise(self._posterior.next_rounding(measured))
        shared = self._whiten @ self._known.covariance(measured)
        slopes = measured.slopes - shared.T @ self._rows
        responses = self._gaussian.times(slopes.T)
        covariance = noise - shared.T @ shared + slopes @ responses
        pool = self._private.pool
        _, stakes = self._what_counts(self._model.changes(responses, pool), pool)

        chosen, reductions = list[int](), list[float]()
        for _ in range(count):
            gains = np.maximum(stakes.diagonal(), 0) / np.maximum(
                covariance.diagonal(), measured.floor
            )
            gains[chosen] = -1
            best = int(gains.argmax())
            chosen.append(best)
            reductions.append(float(gains[best]))
            keep = np.eye(len(covariance))
            keep[best] -= covariance[best] / max(covariance[best, best], measured.floor[best])
            stakes, covariance = keep.T @ stakes @ keep, keep.T @ covariance @ keep
        return chosen, reductions

    def best_scores(self, explained: Floats) -> tuple[Floats, float]:
        """The best file's score once so much more is known, and the deviation of today's.

        To second order, learning a part of the signal gains what adding noise of its size loses.
        """
        targets, pool = self._model.targets, self._private.pool
        noise = _GAIN_STEP * np.random.default_rng(0).standard_normal((targets.outputs, pool.size))
        measured = self._measure(np.array([0 * noise, noise, -noise]), self._private)
        changes = (noise * self._units[:, None]).astype(np.float32)[:, :, None]
        now, size = measured.expected[0], self._what_counts(changes, pool)[1][0, 0]
        rate = (now - measured.expected[1:].mean()) / max(size, 1e-30)
        # No score passes the metric's best, so large gains level off.
        room = targets.perfect - now
        gains = max(rate / room, 0) * explained if room else 0 * explained
        spread = np.sqrt(measured.sampling_variances()[0])
        deviation = np.ptp(targets.shown(np.array([now, now + spread])))
        return targets.shown(now + room * gains / (1 + gains)), float(deviation)
