"""The columns of the corrections, and the prior variance of each one's coefficient."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from app.methods.arrays import Floats, Integers, Singles
from app.methods.inference.board import Board
from app.methods.inference.corrections.start import Start
from app.methods.inference.corrections.terms import Term, terms_of
from app.methods.inference.dataset import Dataset
from app.methods.scoring.auc import centred_ranks

# The median variances of each group's sum, over the noise's, where the test rows come later.
_WHEN_LATER = {
    "level": 0.1,
    "stretch": 0.03,
    "curve": 0.005,
    "time": 0.04,
    "stretch in time": 0.01,
    "numbers": 0.03,
    "categories": 0.03,
}
# Otherwise a model's errors shrink with its training rows, and these are in units of one row.
_OTHERWISE = {
    "level": 1.5,
    "stretch": 3,
    "curve": 1,
    "time": 3,
    "stretch in time": 1,
    "numbers": 5,
    "categories": 5,
}
_LASTS, _WALK_LASTS = 0.8, 0.4
_HALF_LIFE = 4
"""In lengths of the public period."""


@dataclass(frozen=True)
class Columns:
    """The basis on some rows."""

    joint: Singles
    """Columns by outputs by rows. Each has one coefficient for all the outputs."""
    separate: Singles
    """Columns by rows. Each has a coefficient for every output."""
    units: Floats

    def project(self, slopes: Singles) -> Floats:
        """Turn slopes by each output's and row's signal into slopes by each coefficient."""
        count, (joint, outputs, rows) = len(slopes), self.joint.shape
        separate = (slopes.reshape(-1, rows) @ self.separate.T).reshape(
            count, outputs, len(self.separate)
        )
        separate = (separate * self.units[:, None]).reshape(count, outputs * len(self.separate))
        both = np.hstack([slopes @ self.joint.reshape(joint, -1).T, separate])
        return np.asarray(both / rows, dtype=np.float64)

    def changes(self, coefficients: Floats) -> Singles:
        joint, outputs, _ = self.joint.shape
        separate = coefficients[joint:].reshape(outputs, len(self.separate), coefficients.shape[1])
        separate = (separate * self.units[:, None, None]).astype(np.float32)
        of_joint = np.tensordot(self.joint, coefficients[:joint].astype(np.float32), (0, 0))
        return np.asarray(of_joint + self.separate.T @ separate)

    def chosen(self, places: Integers) -> Singles:
        joint, outputs, rows = self.joint.shape
        found = np.zeros((len(places), outputs, rows), np.float32)
        for column, place in zip(found, places.tolist(), strict=True):
            if place < joint:
                column[:] = self.joint[place]
            else:
                output, at = divmod(place - joint, len(self.separate))
                column[output] = self.separate[at] * self.units[output]
        return np.moveaxis(found, 0, 2)


@dataclass(frozen=True)
class Basis:
    """Every column has a mean square of about 1, in the `units` of each output's noise.

    With no `dataset`, only the members' weights can be corrected.
    """

    start: Start
    dataset: Dataset | None
    board: Board
    units: Floats

    @property
    def is_later(self) -> bool:
        return self.dataset is not None and self.dataset.test_is_later

    @cached_property
    def terms(self) -> list[Term]:
        return (
            terms_of(self.dataset, self.start.signal, self.board.public.pool)
            if self.dataset
            else []
        )

    @cached_property
    def member_directions(self) -> Floats:
        """What a unit of each of the first coefficients adds to the members' weights."""
        return np.asarray(self._directions / self._direction_sizes)

    @cached_property
    def _directions(self) -> Floats:
        return np.hstack(list(self.start.directions.values()))

    @cached_property
    def _direction_sizes(self) -> Floats:
        rows = slice(None, None, self.start.signals.shape[2] // 5000 + 1)
        changes = self.start.of_weights(self._directions, rows) / self.units[:, None]
        return np.asarray(np.sqrt(np.square(changes).mean(axis=(1, 2))) + 1e-6)

    @cached_property
    def _own(self) -> dict[str, Singles]:
        """The corrections that are functions of the start itself."""
        if self.dataset is None:
            return {}
        signal = self.start.signal
        centred = signal - signal.mean(axis=1, keepdims=True)
        standard = centred / (centred.std(axis=1, keepdims=True) + 1e-12)
        places = np.array([centred_ranks(each) + 0.5 for each in signal])
        own = {
            "stretch": [standard],
            "curve": [2**0.5 * np.cos(np.pi * k * places) for k in (2, 3)],
        }
        if timeline := self.dataset.timeline:
            public = np.sort(timeline.test[self.board.public.pool.rows])
            times = sum(
                np.searchsorted(public, timeline.test, side) for side in ("left", "right")
            ) / (2 * len(public))
            own["stretch in time"] = [2**0.5 * np.cos(np.pi * k * times) * standard for k in (1, 2)]
        return {
            name: (np.array(each) * self.units[:, None]).astype(np.float32)
            for name, each in own.items()
        }

    @cached_property
    def prior(self) -> tuple[list[str], Floats]:
        """Each coefficient's group, and its median variance."""
        groups = [name for name, each in self.start.directions.items() for _ in each.T]
        variances = [self._direction_sizes**2]
        if self.dataset is None:
            return groups, variances[0]
        sizes = _WHEN_LATER
        if not self.is_later:
            sizes = {name: size / len(self.dataset.targets) for name, size in _OTHERWISE.items()}
        for name, columns in self._own.items():
            groups += [name] * len(columns)
            variances.append(np.full(len(columns), sizes[name] / len(columns)))
        of_terms = ["level", *(term.group for term in self.terms for _ in term.shares)]
        shares, names = (
            np.concatenate([[1.0], *(term.shares for term in self.terms)]),
            np.array(of_terms),
        )
        features = np.isin(names, ["numbers", "categories"])
        shares[features] *= 2 / max(shares[features].sum(), 1e-30)
        shares[names == "time"] /= max(shares[names == "time"].sum(), 1e-30)
        separate = shares * [sizes[name] for name in of_terms]
        outputs = len(self.units)
        return groups + of_terms * outputs, np.concatenate([*variances, np.tile(separate, outputs)])

    def columns(self, rows: Integers | slice) -> Columns:
        joint = np.concatenate(
            [
                self.start.of_weights(self.member_directions, rows),
                *(each[:, :, rows] for each in self._own.values()),
            ]
        )
        count = (len(self.prior[0]) - len(joint)) // len(self.units)
        separate = np.ones((count, joint.shape[2]), np.float32)  # The first is the level.
        at = 1
        for term in self.terms:
            term.table.T.take(
                term.codes[rows], axis=1, out=separate[at : at + len(term.shares)], mode="clip"
            )
            at += len(term.shares)
        if (lasting := self.lasting(rows)) is not None:
            # Where a walk in time ended says less about its future than where it was on average.
            in_time = np.isin(self.prior[0], ["time", "stretch in time"])
            for columns, of_time in ((joint, in_time), (separate, in_time[len(joint) :])):
                columns *= lasting
                columns[of_time[: len(columns)]] *= np.where(lasting < 1, _WALK_LASTS, 1)
        return Columns(joint, separate, self.units)

    def lasting(self, rows: Integers | slice) -> Singles | None:
        """How much of what early public rows show still holds for each later row."""
        if self.board.beyond is None or not self.is_later:
            return None
        beyond = self.board.beyond[rows]
        return np.where(beyond > 0, _LASTS * 0.5 ** (beyond / _HALF_LIFE), 1).astype(np.float32)
