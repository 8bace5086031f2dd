"""The learners that a search can try. A candidate is one with its settings, and is plain data."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from typing import ClassVar, Literal, Self

import numpy as np

from app.methods.arrays import Progress, Singles
from app.methods.effort import in_parallel
from app.methods.estimators.additive import fit_additive
from app.methods.estimators.boosted_trees import BoostingParameters, Growing, Sample, boost_in_step
from app.methods.estimators.extra_trees import fit_extra_trees
from app.methods.options import Options
from app.methods.search.models import Boosted, Constant, Model, OfLogarithms, Viewed
from app.methods.search.table import EncodedRows
from app.methods.search.views import Categories, View
from app.methods.transforms import Logarithm
from app.methods.validation.folds import Split

_FEWEST_ROWS = 4
_LINEAR_CELLS, _FEWEST_LINEAR_ROWS = 1_000_000, 8000
_HEADROOM = 0.5
_MORE_ROUNDS = 1.3


class Candidate(Options):
    """The same settings give the same models of the same rows, on any number of threads."""

    extrapolates: ClassVar[bool] = False

    learner: str
    seed: int = 0
    logarithm: bool = False
    """Whether it learns the target's logarithm, so that effects multiply."""
    columns: tuple[str, ...] = ()
    """The only ones that it uses, if any are named."""
    paired: tuple[str, ...] = ()
    """Categories of which each pair gets a mean target."""
    timeless: bool = False
    """Whether it does without the columns that rise with time, and so goes by the season."""
    half_life: float | None = None
    """Of a row's weight, as a share of the time that the rows span."""

    def fit(
        self, table: EncodedRows, splits: Sequence[Split], progress: Progress
    ) -> tuple[Self, list[Model]]:
        """Fit a model to each split's training rows.

        Also give the candidate with whatever the held-out rows chose, which then needs none.
        """
        if not self.logarithm:
            return self._fit(table, splits, progress)
        transform = Logarithm(offset=float(table.rows.targets.min() == 0))
        rows = replace(table.rows, targets=transform.of_targets(table.rows.targets))
        settled, models = self._fit(replace(table, rows=rows), splits, progress)
        ceiling = rows.targets.max() + _HEADROOM
        if rows.times is not None and np.ptp(rows.times):  # Growth may go on at the same pace.
            ceiling += np.ptp(rows.targets) * rows.horizon / np.ptp(rows.times)
        return settled, [OfLogarithms(each, transform, ceiling) for each in models]

    def fit_to_all(self, table: EncodedRows, progress: Progress) -> Model:
        """Fit a settled candidate to all the rows."""
        everything = np.arange(len(table.rows))
        return self.fit(table, [Split(everything, everything[:0])], progress)[1][0]

    @abstractmethod
    def _fit(
        self, table: EncodedRows, splits: Sequence[Split], progress: Progress
    ) -> tuple[Self, list[Model]]: ...

    def _training(self, table: EncodedRows, split: Split) -> EncodedRows:
        counted = table.rows.weights_of(split.train)
        table = table.take(
            split.train if counted is None or not counted.any() else split.train[counted > 0]
        )
        if self.half_life is None or (times := table.rows.times) is None or not np.ptp(times):
            return table
        weights = 0.5 ** ((times.max() - times) / (self.half_life * np.ptp(times)))
        weights *= 1 if table.rows.weights is None else table.rows.weights
        return replace(table, rows=replace(table.rows, weights=weights))

    def _view(
        self, table: EncodedRows, seed: int, categories: Categories, *, filled: bool
    ) -> tuple[View, Singles]:
        return View.learn(
            table,
            seed,
            categories,
            columns=self.columns,
            paired=self.paired,
            timeless=self.timeless,
            filled=filled,
        )


def _usual(table: EncodedRows) -> Constant:
    rows = table.rows
    if rows.task.is_regression:
        return Constant(np.average(rows.targets, weights=rows.relative_weights, keepdims=True))
    return Constant(rows.task.baseline(rows.targets))


def _can_learn(table: EncodedRows, matrix: Singles) -> bool:
    varies = len(matrix) >= _FEWEST_ROWS and np.ptp(table.rows.targets) > 0
    return bool(varies and (matrix != matrix[0]).any())


class _FoldByFold(Candidate):
    @abstractmethod
    def learn(self, table: EncodedRows, seed: int) -> Model: ...

    def _fit(
        self, table: EncodedRows, splits: Sequence[Split], progress: Progress
    ) -> tuple[Self, list[Model]]:
        def one(at: int) -> Model:
            return self.learn(self._training(table, splits[at]), self.seed + at)

        return self, in_parallel(one, range(len(splits)), progress)


class Additive(_FoldByFold):
    extrapolates = True

    learner: Literal["additive"] = "additive"
    curved: bool = True
    landmarks: int = 0
    bandwidth: float = 1

    def learn(self, table: EncodedRows, seed: int) -> Model:
        most = max(_LINEAR_CELLS // (table.width + 20), _FEWEST_LINEAR_ROWS)
        if len(table.rows) > most:  # So few coefficients have little to learn from more.
            table = table.take(np.random.default_rng(seed).permutation(len(table.rows))[:most])
        view, matrix = self._view(table, seed, "indicators", filled=True)
        if not _can_learn(table, matrix):
            return _usual(table)
        shape = self.landmarks, self.bandwidth
        return Viewed(
            view, fit_additive(matrix, table.rows, view.in_time, *shape, curved=self.curved)
        )


class ExtraTrees(_FoldByFold):
    learner: Literal["extra_trees"] = "extra_trees"
    trees: int = 16
    """In each fold."""
    feature_share: float = 0.4
    rows_a_leaf: int = 3

    def fit_to_all(self, table: EncodedRows, progress: Progress) -> Model:
        return Candidate.fit_to_all(
            self.model_copy(update={"trees": max(self.trees, 50)}), table, progress
        )

    def learn(self, table: EncodedRows, seed: int) -> Model:
        view, matrix = self._view(table, seed, "means", filled=True)
        if not _can_learn(table, matrix):
            return _usual(table)
        shape = self.trees, self.feature_share, self.rows_a_leaf
        return Viewed(view, fit_extra_trees(matrix, table.rows, *shape, seed))


class Boosting(Candidate):
    learner: Literal["boosting"] = "boosting"
    trees: BoostingParameters
    stop_early: bool = True
    more_rounds_for_all: bool = False
    """Whether the rounds were chosen on folds, which have fewer rows than the whole table."""
    categories: Categories = "native"
    start: Literal["constant", "line", "curves"] = "constant"
    """Trees cannot carry a trend forward, but they can learn what an additive model leaves."""
    aims_at_mean: bool = False
    """Even if the metric asks for a quantile."""

    def with_trees(self, **changes: float) -> Self:
        return self.model_copy(update={"trees": replace(self.trees, **changes)})  # type: ignore[arg-type]

    def fit_to_all(self, table: EncodedRows, progress: Progress) -> Model:
        rounds = round(self.trees.rounds * (_MORE_ROUNDS if self.more_rounds_for_all else 1))
        return Candidate.fit_to_all(self.with_trees(rounds=rounds), table, progress)

    def _fit(
        self, table: EncodedRows, splits: Sequence[Split], progress: Progress
    ) -> tuple[Self, list[Model]]:
        planted = in_parallel(
            lambda at: self._plant(table, splits[at], self.seed + at), range(len(splits))
        )
        growing = [each for *_, each in planted if each]
        rounds = boost_in_step(growing, self.trees, progress, stop_early=self.stop_early)
        settled = self.with_trees(rounds=rounds)
        if self.stop_early:
            settled = settled.model_copy(update={"stop_early": False, "more_rounds_for_all": True})
        return settled, [
            Boosted(view, start, each.trees(rounds)) if each else start
            for view, start, each in planted
        ]

    def _plant(
        self, table: EncodedRows, split: Split, seed: int
    ) -> tuple[View, Model, Growing | None]:
        train = self._training(table, split)
        view, matrix = self._view(train, seed, self.categories, filled=False)
        start: Model = _usual(train)
        if not _can_learn(train, matrix):
            return view, start, None
        if self.start != "constant":
            additive = Additive(
                curved=self.start == "curves", timeless=self.timeless, columns=self.columns
            )
            start = additive.learn(train, seed)
        watched = None
        if self.stop_early:
            rest = table.take(split.held_out)
            watched = Sample(view.matrix(rest.encoded), rest.rows, start.predict(rest.encoded))
        sample = Sample(matrix, train.rows, start.predict(train.encoded))
        quantile = None if self.aims_at_mean else table.rows.task.metric.quantile
        return view, start, Growing(sample, watched, view.code_columns, self.trees, quantile, seed)
