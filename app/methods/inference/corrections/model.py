"""The team's best files, and corrections to them whose sizes are learnt from the scores."""

from copy import copy
from functools import cache
from typing import Self

import numpy as np

from app.methods.arrays import Floats, Integers, Singles
from app.methods.inference.beliefs import LOGISTIC_DEVIATION, Belief, ValueBelief
from app.methods.inference.board import Board, Pool
from app.methods.inference.corrections import unseen, variances
from app.methods.inference.corrections.basis import Basis
from app.methods.inference.corrections.signals import class_belief
from app.methods.inference.corrections.start import Start
from app.methods.inference.dataset import Dataset
from app.methods.inference.gaussian import Gaussian, Observations, posterior
from app.methods.inference.measurements import Measurements
from app.methods.inference.model import Linearised, Model
from app.methods.inference.posterior import Posterior
from app.methods.inference.readings import Expansion
from app.methods.inference.targets import Targets

_NOISE = "noise"
_NOISE_DRIFT, _NOISE_DRIFT_WHEN_LATER = 0.05, 0.6
_LEAST_NOISE, _SURE_NOISE = 1e-4, 0.7
_ODDS_UNIT, _ODDS_UNIT_WHEN_LATER = 2.1, 1.1
_LONGEST_STEP, _USUAL_STEPS = 1.0, 3
_MOST_CHOSEN = 200
_LUCKY_ROWS = 10
_ROWS_AT_ONCE = 20_000
_LENIENCY, _ANY_WEIGHT, _ANY_AMOUNT = 4, 0.5, 10
_WITHOUT_DRIFT = 0.97
"""The share of the validated error that is sure to be noise, where test rows do not come later."""
_SURE_GROUPS = {"validated": 0.6, "leader": 0.4, "beside the leader": 0.6, "others": 0.7}
"""The groups whose sizes are better known than the rest's."""
_LATER_ROWS = 300
"""Of later rows, validation tells no more than so many rows would."""


class CorrectedModel(Model):
    """The coefficients are the basis's, and then one for each value's total error.

    That is the relative change in the validated members' mean squared error. What the corrections
    explain comes out of it, so a squared error is exactly linear in all the coefficients.
    """

    is_sparse = False
    harder: float | None
    """At least how many times the expected error every scored file has, once that is seen."""

    def __init__(
        self, targets: Targets, dataset: Dataset | None, board: Board, start: Start
    ) -> None:
        self.targets, self.board, self.start = targets, board, start
        self.everything = Pool.whole(start.signals.shape[2])
        self._is_later = dataset is not None and dataset.test_is_later
        self.is_validated = dataset is not None and not self._is_later
        self._start, self._totals = start.signal, np.array([each.variance for each in start.noises])
        if self._is_later and start.noises:
            # Members that part ways cannot all be as good as they were.
            self._totals += np.square(self._start - start.validated).mean(axis=1)
        of_odds = _ODDS_UNIT_WHEN_LATER if self._is_later else _ODDS_UNIT
        units = np.sqrt(self._totals) if start.noises else np.full(targets.outputs, of_odds)
        self.basis = Basis(start, dataset, board, units)
        self._columns = cache(lambda pool: self.basis.columns(pool.rows))

        groups, medians = self.basis.prior
        drift = _NOISE_DRIFT_WHEN_LATER if self._is_later else _NOISE_DRIFT
        of_noise = [each.relative_deviation**2 + drift**2 for each in start.noises]
        self._size, self._medians = len(medians), np.r_[medians, of_noise]
        names, self._groups = np.unique(groups + [_NOISE] * len(start.noises), return_inverse=True)
        sure = _SURE_GROUPS | {_NOISE: 1 if self._is_later else 0.5}
        self._spreads = np.array([sure.get(name, 1) for name in names])
        self._is_member = np.isin(names, list(start.directions))[self._groups]
        self._usual_error, self._unsure = self._usual_score()

    def fresh(self) -> Self:
        model = copy(self)
        model._least_noise, model.harder = _LEAST_NOISE, None
        model._learn(Observations(np.zeros((0, len(self._medians))), np.zeros(0)))
        return model

    @property
    def gaussian(self) -> Gaussian:
        return self._gaussian

    @property
    def weights(self) -> Floats:
        """The members'."""
        directions = self.basis.member_directions
        lasting = self.basis.lasting(self.board.private.pool.rows)
        moved = directions @ self.gaussian.mean[: directions.shape[1]]
        return np.asarray(self.start.weights + moved * (1 if lasting is None else lasting.mean()))

    def _learn(self, observations: Observations, before: Floats | None = None) -> None:
        mean, self._variances = variances.average(
            observations, self._medians, self._groups, self._spreads
        )
        public = self.board.public.pool
        if before is not None and self.targets.reading_type.error_power != 2:
            # The scores are linear only near where they were expanded.
            step = self.changes((mean - before)[:, None], public)[:, :, 0]
            units = (
                [[belief.unit] for belief in self.beliefs(public)]
                if self.start.noises
                else LOGISTIC_DEVIATION
            )
            mean = before + (mean - before) / max(
                np.sqrt(np.square(step / units).mean()) / _LONGEST_STEP, 1
            )
        self._gaussian = self.given(observations)
        self._gaussian.mean = mean
        start = self._start
        if self._is_later and self.board.beyond is not None:
            start = start + unseen.against_negative_trends(self.start, self.board, self.weights)
        self._signal = cache(
            lambda pool: start[:, pool.rows] + self.changes(mean[:, None], pool)[:, :, 0]
        )
        self._learn_noise()

    def _learn_noise(self) -> None:
        """Work out each value's unexplained variance, and its slopes by the coefficients."""
        pool, noises, totals = self.board.public.pool, self.start.noises, self._totals
        if not noises:
            self._unexplained = totals
            return
        explained = self._signal(pool) - self.start.validated[:, pool.rows]
        left = totals * (1 + self.gaussian.mean[self._size :]) - np.square(explained).mean(axis=1)
        self._unexplained = np.maximum(left, self._least_noise * totals)
        self._shortfall = left - self._unexplained
        apart = np.eye(len(noises), dtype=np.float32)[:, :, None] * explained.astype(np.float32)
        of_basis = -2 * self._columns(pool).project(apart.reshape(len(noises), -1))
        self._noise_slopes = np.hstack([of_basis, np.diag(totals)])

    def _allow_for_harder_rows(self, posterior: Posterior) -> None:
        """If all the files do badly, the test rows are hard. No correction should explain that."""
        expected = posterior.measurements.expected[posterior.trusted] - self.targets.perfect
        excess = (np.sign(expected) * posterior.residuals[posterior.trusted]).min().clip(0)
        self.harder = float(1 + excess / max(self._usual_error, 1e-300))
        if self.start.noises:
            is_squared = self.targets.reading_type.error_power == 2 and len(self.start.noises) == 1
            growth = self.harder ** (1 if is_squared else 2) - 1
            self._medians = self._medians.copy()
            self._medians[self._size :] += growth**2 / 2
        else:
            self._unsure = float(np.hypot(self._unsure, excess / 2))

    def update(self, posterior: Posterior) -> None:
        if self.harder is None and posterior.trusted.any():
            unsure = self._unsure
            self._allow_for_harder_rows(posterior)
            if self._unsure > 2 * unsure:  # The scores must first be expanded with that noise.
                return
        if self.start.noises and posterior.trusted.any():
            # Less noise would let the fit explain more, and so leave less noise again. The best
            # score so far is a measurement that no fit can flatter.
            seen = self.targets.measured(posterior.scores.centres[posterior.trusted])
            error = np.abs(seen - self.targets.perfect).min() / self._usual_error
            power = self.targets.reading_type.error_power if len(self.start.noises) == 1 else 1
            self._least_noise = max(_SURE_NOISE * min(error, 1) ** (2 / power), _LEAST_NOISE)
        self._learn(posterior.observations(), posterior.expanded_at)

    def given(self, observations: Observations) -> Gaussian:
        return posterior([observations], 1 / self._variances, np.zeros(len(self._medians)))

    def lenient(self, observations: Observations) -> Gaussian:
        # A correction can be no larger than the error that the scores leave room for.
        room = (self.harder or 1) - (0 if self._is_later else _WITHOUT_DRIFT)
        shares = self._medians / np.bincount(self._groups, self._medians)[self._groups]
        allowed = np.maximum(room * shares, _LENIENCY * self._medians)
        # A model's file may know anything, and the test rows may be easier or harder by any amount.
        whole = np.square(self.basis.member_directions).sum(axis=0)
        allowed[self._is_member] = np.maximum(
            allowed[self._is_member], _ANY_WEIGHT / (whole + 1e-12)
        )
        allowed[self._size :] += _ANY_AMOUNT
        return posterior([observations], 1 / allowed, np.zeros(len(allowed)))

    def beliefs(self, pool: Pool) -> list[Belief]:
        return self._beliefs(self._signal(pool), self._unexplained, pool)

    def first_beliefs(self) -> list[Belief]:
        """Those of the start, before any score, for all the test rows."""
        return self._beliefs(self._start, self._totals, self.everything)

    def towards(self, member: int, share: float) -> list[Belief]:
        """Give beliefs that go a share of the way from a member's own file to the posterior's."""
        signal, theirs = (
            self._signal(self.everything),
            self.start.signals[member].astype(np.float64),
        )
        if (quantile := self.targets.metric.quantile) is not None:  # Its file is of that quantile.
            beliefs = self.beliefs(self.everything)
            theirs -= [
                each.deviations * each.errors.at(quantile)
                for each in beliefs
                if isinstance(each, ValueBelief)
            ]
        step = self._without_freaks(signal - theirs)
        return self._beliefs(theirs + share * step, self._unexplained, self.everything)

    def _without_freaks(self, step: Floats) -> Floats:
        """Shorten a value's step on the few rows where it is far longer than on the rest.

        Scores vouch for the usual rows, and a freak one can cost all that those gain.
        A file that is much worse than the posterior has more to gain than to lose.
        """
        if not self.start.noises or self._is_later:
            return step
        squared = np.square(step).mean(axis=1, keepdims=True)
        reach = (
            _USUAL_STEPS
            * np.sqrt(squared)
            * np.maximum(2 * squared / self._unexplained[:, None], 1)
        )
        return step.clip(-reach, reach)

    def measured_share(self, member: int) -> float:
        """Find how much of the step from a member's file the public rows can vouch for.

        After early public rows, the members may part ways, and no score shows which is right.
        """
        if self.board.beyond is None:
            return 1
        seen, unseen = (
            np.square(self._signal(pool) - self.start.signals[member][:, pool.rows]).mean()
            for pool in (self.board.public.pool, self.board.private.pool)
        )
        share = float(np.sqrt(seen / unseen)) if seen < unseen else 1
        if not self.start.noises:
            return share
        # A step that explains only a few rows' worth of noise may be the early rows' luck.
        rows = float(seen * self.board.public.scored / self._unexplained.mean())
        return share * rows / (rows + _LUCKY_ROWS)

    def _beliefs(self, signal: Floats, unexplained: Floats, pool: Pool) -> list[Belief]:
        if not self.start.noises:
            return [class_belief(signal[own]) for own in self.targets.slices]
        return [
            ValueBelief(signal[at, None], unexplained[at], noise.shape[pool.rows], noise.errors)
            for at, noise in enumerate(self.start.noises)
        ]

    def _usual_score(self) -> tuple[float, float]:
        """Give the start's error, and for classes how far it can be from what its odds promise."""
        targets, pool = self.targets, self.board.public.pool
        beliefs = self._beliefs(self._start[:, pool.rows], self._totals, pool)
        best = targets.file(beliefs, targets.rules(beliefs))
        found = targets.expand(targets.readings([best], 1, Pool.whole(pool.size)), beliefs)
        variance = (np.square(found.labels).sum() + np.square(found.luck).sum()) / pool.size
        rows = min(len(self.start.rows), _LATER_ROWS if self._is_later else np.inf)
        error = abs(found.expected[0] - targets.perfect)
        if self.start.noises:
            return error, 0.0
        return error, float(np.hypot(np.sqrt(variance / rows), _NOISE_DRIFT * error))

    def linearise(self, expansion: Expansion, pool: Pool, strangeness: Floats) -> Linearised:
        slopes, expected = self._columns(pool).project(expansion.slopes), expansion.expected
        if self.start.noises:
            slopes = np.pad(slopes, [(0, 0), (0, len(self.start.noises))])
            slopes += expansion.drift @ self._noise_slopes
            expected = expected + expansion.drift @ self._shortfall
        drift = np.full((len(slopes), 1), self._unsure)
        return Linearised(expected, slopes, drift, expansion.luck[:, :0].copy())

    def changes(self, coefficients: Floats, pool: Pool) -> Singles:
        own = coefficients[: self._size]
        if pool in (self.board.public.pool, self.board.private.pool):
            return self._columns(pool).changes(own)
        starts = range(0, pool.size, _ROWS_AT_ONCE)
        parts = (self.basis.columns(slice(at, at + _ROWS_AT_ONCE)).changes(own) for at in starts)
        return np.concatenate(list(parts), axis=1)

    def columns(self, chosen: Integers, pool: Pool) -> Singles:
        return self._columns(pool).chosen(chosen)

    def least_known(self, gaussian: Gaussian) -> Integers:
        return np.sort(np.argsort(-gaussian.variances[: self._size], kind="stable")[:_MOST_CHOSEN])

    def private_error(self, posterior: Posterior, private: Measurements) -> tuple[Floats, Floats]:
        """After early public rows, the drift goes on unseen."""
        if self.basis.lasting(self.board.private.pool.rows) is None:
            return np.zeros(len(private.slopes)), np.zeros((len(private.slopes), 0))
        own, of_noise = np.split(private.slopes, [self._size], axis=1)
        if self.start.noises:
            correction = (
                self._signal(self.board.public.pool) - self._start[:, self.board.public.pool.rows]
            )
            growth = (
                unseen.more_error(self.start, self.board, self._unexplained, correction)
                / self._totals
            )
            bias, size = of_noise @ growth, float(growth.mean())
        else:
            bias, size = own @ unseen.fading(self.basis), unseen.OF_ODDS
        mean, variances = self.gaussian.mean[: self._size], self._variances[: self._size]
        elsewhere = own * np.sqrt(size * variances / variances.sum())
        return bias, np.column_stack([bias, unseen.GOES_ON * own @ mean, elsewhere])
