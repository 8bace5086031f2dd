"""Where a blend starts: the members' weights before any score is weighed, and how sure they are.

Members that were validated like the baselines are stacked with them. Of the rest, the *leader* is
the one that the team would most likely submit, and it gets a large share on trust.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import ndtri

from app.methods.arrays import Floats, Integers, Mask, Singles
from app.methods.inference.beliefs import LOGISTIC_DEVIATION
from app.methods.inference.corrections.signals import Signals
from app.methods.inference.corrections.stacking import Noise, Stack, fit_stack
from app.methods.inference.data import Member
from app.methods.inference.targets import Targets

_MOST_CELLS, _SAMPLED_ROWS = 4_000_000, 3000
_COVERS = 0.9
_BACKTEST_VALUES, _BACKTEST_LABELS = 60, 600
"""Rows of one period share their errors, so a backtest counts as no more than so many rows."""
_DRIFT, _DRIFT_WHEN_LATER = 0.08, 0.35
_LEADER_SHARE, _LEADER_SHARE_WHEN_LATER = 0.6, 0.8
_RUNNER_UP_SHARE, _UNSCORED_SHARE = 0.3, 0.4
_UNKNOWN_WEIGHT = 0.35
_MOST_EXPLAINED = 0.3
_ALIKE, _CLUELESS = 0.5, 0.05
_DERIVED = 0.02


@dataclass(frozen=True)
class Start:
    members: Sequence[Member]
    signals: Singles
    """Members by outputs by test rows."""
    weights: Floats
    directions: dict[str, Floats]
    """By group: how the weights may be off, as members by independent variables of variance 1."""
    validated: Floats
    """The signal of those members whose validation is known."""
    noises: list[Noise]
    """One for each target, if they are values."""
    rows: Integers
    held_out: Floats
    """The `validated` signal for those training `rows`."""
    best_scored: int | None
    """The place of the member with the best public score."""
    signal: Floats
    """That of all the members, at their `weights`."""

    def of_weights(self, weights: Floats, rows: Integers | slice = slice(None)) -> Singles:
        return np.tensordot(weights.T.astype(np.float32), self.signals[:, :, rows], 1)

    @classmethod
    def of(
        cls,
        targets: Targets,
        members: Sequence[Member],
        merits: Floats,
        *,
        is_later: bool,
        power: float = 1,
    ) -> Self:
        """`merits` are the members' public scores, signed so that more is better, or NaN."""
        scores = targets.measured(targets.metric.sign * merits)
        signals = Signals.of(targets, members, scores)
        known = {at: ~np.isnan(each).any(axis=0) for at, each in signals.validated.items()}
        known = {at: rows for at, rows in known.items() if not members[at].follows_board}
        first = next(at for at in known if members[at].baseline)
        group = _validated_alike(known, first, is_later=is_later)
        stack, rows, held_out = _stacked(targets, signals, known, group, power, is_later=is_later)
        validated = stack.signal(signals.test[group])
        noises = [
            Noise.learn(
                target.standardised(target.train[rows]) - (signal := stack.signal(held_out)[at]),
                [signal, held_out[:, at].std(axis=0)],
                [validated[at], signals.test[group, at].std(axis=0)],
            )
            for at, target in enumerate(targets.each)
            if target.task.is_regression
        ]

        weights = np.zeros(len(members))
        weights[group] = stack.weights
        drift = _DRIFT_WHEN_LATER if is_later else _DRIFT
        unit = (
            np.sqrt(np.mean([each.variance for each in noises])) if noises else LOGISTIC_DEVIATION
        )
        sample = signals.test[:, :, :: signals.test.shape[2] // _SAMPLED_ROWS + 1]
        prior = _Weights(
            sample,
            float(unit),
            weights,
            {"validated": _directions(stack, group, len(members), drift)},
        )

        others = [at for at in _original(members, sample, group) if at not in group]
        if (leader := _leader(others, merits, known, sample, prior.signal)) is not None:
            alike, theirs = [leader], np.eye(len(members))[leader]
            if leader in known:
                alike = [at for at in _validated_alike(known, leader) if at in others]
                second = _stacked(targets, signals, known, alike, power, calibrate=False)[0]
                theirs[alike] = second.weights
                prior.directions["beside the leader"] = _directions(
                    second, alike, len(members), drift
                )
            share = _leaders_share(merits, leader, is_later=is_later)
            error = _root_mean_square(targets, scores[leader])
            prior.lean_towards(theirs, share, error, is_bounded=bool(noises) and not is_later)
            others = [at for at in others if at not in alike]
        prior.allow_for(others)
        moved = (prior.mean - weights).astype(np.float32)
        return cls(
            members=members,
            signals=signals.test,
            weights=prior.mean,
            directions=prior.directions,
            validated=validated,
            noises=noises,
            rows=rows,
            held_out=stack.signal(held_out),
            best_scored=None if np.isnan(merits).all() else int(np.nanargmax(merits)),
            signal=validated + np.tensordot(moved, signals.test, 1),
        )


class _Weights:
    """The prior of the weights, as members are added whose validation cannot settle theirs."""

    def __init__(
        self, sample: Singles, unit: float, mean: Floats, directions: dict[str, Floats]
    ) -> None:
        self._sample, self._unit, self.mean, self.directions = sample, unit, mean, directions
        self.signal: Singles = np.tensordot(mean.astype(np.float32), sample, 1)

    def _distances(self, signals: Singles) -> Floats:
        """From the validated members, in deviations of the noise."""
        return np.asarray(
            np.sqrt(np.square(signals - self.signal).mean(axis=(-2, -1))) / self._unit + 1e-30
        )

    def lean_towards(self, theirs: Floats, share: float, error: float, *, is_bounded: bool) -> None:
        """`error` is the usual size of the leader's errors on the public rows, or NaN."""
        distance = self._distances(np.tensordot(theirs.astype(np.float32), self._sample, 1))
        if is_bounded:  # It cannot explain more than the validated members leave.
            share = min(share, float(np.sqrt(0.5) / distance))
        else:  # If it is nearer to the truth than to the others, the gap is mostly their error.
            share = float(np.fmax(share, 1 - np.square(error / (distance * self._unit))))
        self.directions["leader"] = _UNKNOWN_WEIGHT * (theirs - self.mean)[:, None]
        self.mean = self.mean + share * (theirs - self.mean)

    def allow_for(self, others: list[int]) -> None:
        """A file that is far from all the rest is far likelier to be wrong than to know more."""
        if others:
            deviations = np.minimum(
                _UNKNOWN_WEIGHT, _MOST_EXPLAINED / self._distances(self._sample[others])
            )
            deviations /= max(len(others) / 3, 1) ** 0.5
            self.directions["others"] = (np.eye(len(self.mean))[others] - self.mean).T * deviations


def _root_mean_square(targets: Targets, measured: float) -> float:
    """Find the size of the normal errors that would measure so much, or else NaN."""
    if len(targets.each) > 1 or not targets.reading_type.error_power:
        return np.nan
    if (quantile := targets.metric.quantile) is None:
        return float(np.sqrt(measured))
    return float(measured * np.sqrt(2 * np.pi) * np.exp(ndtri(quantile) ** 2 / 2))


def _leaders_share(merits: Floats, leader: int, *, is_later: bool) -> float:
    if np.isnan(merits[leader]):
        return _UNSCORED_SHARE
    if merits[leader] < np.nanmax(merits):
        return _RUNNER_UP_SHARE
    return _LEADER_SHARE_WHEN_LATER if is_later else _LEADER_SHARE


def _validated_alike(known: dict[int, Mask], first: int, *, is_later: bool = False) -> list[int]:
    """Find the members whose validation can be set beside this one's.

    One that predicts the earliest rows too has seen the future, which flatters it.
    """
    rows = known[first]
    return [
        at
        for at, own in known.items()
        if (own & rows).sum() >= _COVERS * rows.sum()
        and not (is_later and own.mean() > _COVERS >= rows.mean())
    ]


def _stacked(
    targets: Targets,
    signals: Signals,
    known: dict[int, Mask],
    group: list[int],
    power: float,
    *,
    is_later: bool = False,
    calibrate: bool = True,
) -> tuple[Stack, Integers, Singles]:
    rows = np.flatnonzero(np.all([known[at] for at in group], axis=0))
    rows = rows[:: len(rows) * (len(group) + targets.outputs) * targets.outputs // _MOST_CELLS + 1]
    held_out = np.array([signals.validated[at][:, rows] for at in group])
    if is_later:
        most = _BACKTEST_VALUES if targets.each[0].task.is_regression else _BACKTEST_LABELS
        power *= min(most / len(rows), 1)
    stack = fit_stack(targets, held_out, rows, power, calibrate=calibrate and not is_later)
    return stack, rows, held_out


def _directions(stack: Stack, group: list[int], members: int, drift: float) -> Floats:
    """A root of the weights' covariance on the test rows, where they may have drifted."""
    count = len(stack.weights)
    centring = np.eye(count) - 1 / count
    values, vectors = np.linalg.eigh(stack.covariance + drift**2 * centring / max(count / 4, 1))
    return np.asarray(np.eye(members)[:, group] @ (vectors * np.sqrt(np.maximum(values, 0)))[:, 1:])


def _original(members: Sequence[Member], sample: Singles, group: list[int]) -> list[int]:
    """Leave out the files that only mix, shift or stretch earlier ones, as hand-tuned ones do."""
    flat = sample.reshape(len(sample), -1).astype(np.float64)
    flat -= flat.mean(axis=1, keepdims=True)
    basis, found = np.linalg.qr(flat[group].T)[0], []
    start = flat[group].mean(axis=0)
    for at, member in enumerate(members):
        if at in group:
            continue
        left = flat[at] - basis @ (basis.T @ flat[at])
        whole = min(np.square(flat[at] - start).sum(), np.square(flat[at]).sum())
        if np.square(left).sum() > _DERIVED * whole + 1e-10 * np.square(start).sum():
            basis = np.column_stack([basis, left / np.linalg.norm(left)])
            found += [at] * (not member.follows_board)
    return found


def _leader(
    others: list[int], merits: Floats, known: dict[int, Mask], sample: Singles, start: Singles
) -> int | None:
    """Of the members that the baselines cannot be compared with, choose the best scored one.

    Failing that, take the latest that has any validation. It must look like a model of the target.
    """

    def is_alike(at: int) -> bool:
        one, other = (each - each.mean(axis=1, keepdims=True) for each in (sample[at], start))
        if other.var() < _CLUELESS:  # The baselines have found nothing to compare it with.
            return True
        return bool(np.sum(one * other) > _ALIKE * np.linalg.norm(one) * np.linalg.norm(other))

    scored = [at for at in others if not np.isnan(merits[at])]
    if scored and is_alike(best := max(scored, key=lambda at: merits[at])):
        return best
    return next((at for at in reversed(others) if at in known and is_alike(at)), None)
