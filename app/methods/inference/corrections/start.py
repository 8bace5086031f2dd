"""Where a blend starts: the members' weights before any score is weighed, and how sure they are."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from app.methods.arrays import Floats, Integers, Mask, Singles
from app.methods.inference.beliefs import LOGISTIC_DEVIATION
from app.methods.inference.corrections.signals import Signals
from app.methods.inference.corrections.stacking import Noise, Stack, fit_stack
from app.methods.inference.data import Member
from app.methods.inference.targets import Targets

_MOST_CELLS, _SAMPLED_ROWS = 4_000_000, 3000
_COVERS = 0.9
_BACKTEST_ROWS = 60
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
    signal: Floats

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
        signals = Signals.of(targets, members)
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

        every, drift = np.eye(len(members)), _DRIFT_WHEN_LATER if is_later else _DRIFT
        weights = own = stack.weights @ every[group]
        directions = {"validated": every[:, group] @ _root(stack, drift)}
        sample = signals.test[:, :, :: signals.test.shape[2] // _SAMPLED_ROWS + 1]
        others = [at for at in _original(members, sample, group) if at not in group]
        sample_start = np.tensordot(own, sample, 1)
        unit = (
            np.sqrt(np.mean([each.variance for each in noises])) if noises else LOGISTIC_DEVIATION
        )
        if (leader := _leader(others, merits, known, sample, sample_start)) is not None:
            alike, theirs = [leader], every[leader]
            if leader in known:
                alike = [at for at in _validated_alike(known, leader) if at in others]
                second = _stacked(targets, signals, known, alike, power, calibrate=False)[0]
                theirs = second.weights @ every[alike]
                directions["beside the leader"] = every[:, alike] @ _root(second, drift)
            share = _UNSCORED_SHARE
            if not np.isnan(merits[leader]):
                most = _LEADER_SHARE_WHEN_LATER if is_later else _LEADER_SHARE
                share = most if merits[leader] == np.nanmax(merits) else _RUNNER_UP_SHARE
            if noises and not is_later:  # It cannot explain more than the others leave.
                distance = np.square(np.tensordot(theirs, sample, 1) - sample_start).mean()
                share = min(share, unit / np.sqrt(2 * distance + 1e-30))
            weights = own + share * (theirs - own)
            directions["leader"] = _UNKNOWN_WEIGHT * (theirs - own)[:, None]
            others = [at for at in others if at not in alike]
        if others:
            # A file that is far from all the rest is far likelier to be wrong than to know more.
            distances = np.sqrt(np.square(sample[others] - sample_start).mean(axis=(1, 2))) + 1e-30
            deviations = np.minimum(_UNKNOWN_WEIGHT, _MOST_EXPLAINED * unit / distances)
            deviations /= max(len(others) / 3, 1) ** 0.5
            directions["others"] = (every[others] - weights).T * deviations
        return cls(
            members=members,
            signals=signals.test,
            weights=weights,
            directions=directions,
            validated=validated,
            noises=noises,
            rows=rows,
            held_out=stack.signal(held_out),
            best_scored=None if np.isnan(merits).all() else int(np.nanargmax(merits)),
            signal=validated + np.tensordot((weights - own).astype(np.float32), signals.test, 1),
        )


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
        power *= min(
            _BACKTEST_ROWS * (1 if targets.each[0].task.is_regression else 10) / len(rows), 1
        )
    stack = fit_stack(targets, held_out, rows, power, calibrate=calibrate and not is_later)
    return stack, rows, held_out


def _root(stack: Stack, drift: float) -> Floats:
    """A root of the weights' covariance on the test rows, where they may have drifted."""
    count = len(stack.weights)
    centring = np.eye(count) - 1 / count
    values, vectors = np.linalg.eigh(stack.covariance + drift**2 * centring / max(count / 4, 1))
    return np.asarray(vectors * np.sqrt(np.maximum(values, 0)))[:, 1:]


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
