"""What a search tries: cheap and diverse candidates, and then what their results favour.

Its choices follow from the table and the results alone, so every run of a search makes the same.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from app.methods.estimators.boosted_trees import BoostingParameters
from app.methods.search.blending import Blender
from app.methods.search.candidates import Additive, Boosting, Candidate, ExtraTrees
from app.methods.search.table import EncodedRows
from app.methods.search.trials import Trial
from app.methods.search.views import names_for

_USUAL_CELLS, _USUAL_ROUNDS = 400_000, 500
_CELLS_A_SECOND = 5e7
"""Roughly how many one core gets through, for a round of five folds."""
_USUAL_DISTANCE = 40
"""The learning rate times the rounds."""
_SKEWED = 1
_MOST_PAIRED, _PAIRED_CELLS = 7, 4_000_000
_CLOSE, _NEAR = 1.05, 1.5
_FAVOURED = 0.15
_HALF_LIFE = 0.25
_WIDE, _VERY_WIDE = 60, 100
_ROWS_TO_SELECT = 15
"""For each column. With fewer, a choice of columns that all the folds share would flatter them."""
_USEFUL_GAIN = 0.95
_LANDMARKS = 250
_SMALL_ROWS, _LARGE_ROWS = 3000, 100_000


@dataclass(frozen=True)
class Portfolio:
    table: EncodedRows
    seed: int
    time_limit: float | None = None
    may_trend: bool = True
    """Whether a rise among the training rows can be told from a season."""
    columns: tuple[str, ...] = ()
    """Those that a pilot found useful, or else none for all."""

    @property
    def _in_time(self) -> bool:
        return self.table.rows.times is not None

    @cached_property
    def _rounds(self) -> int:
        """The most that a trial gets. Its time grows a little slower than the table."""
        rows, width = self.table.rows, self.table.width
        outputs = rows.task.classes if rows.task.classes > 2 else 1
        cells = (len(rows) * (width + 10) + 3000 * width) * outputs
        rounds: float = _USUAL_ROUNDS * min((_USUAL_CELLS / cells) ** 0.2, 1)
        if self.time_limit:
            rounds = min(rounds, self.time_limit * _CELLS_A_SECOND / (2 * cells))
        return max(round(rounds), 30)

    @cached_property
    def is_skewed(self) -> bool:
        rows = self.table.rows
        if not rows.task.is_regression or rows.targets.min() < 0 or not np.ptp(rows.targets):
            return False
        centred = (rows.targets - rows.targets.mean()) / np.ptp(rows.targets)
        return bool(np.mean((centred / centred.std()) ** 3) > _SKEWED)

    def boosting(self, depth: int, **settings: Any) -> Boosting:
        """Larger tables get deeper trees than are asked for."""
        depth += max(round(math.log(len(self.table.rows) / 12_000, 3)), 0)
        own = {name: settings.pop(name) for name in Boosting.model_fields.keys() & settings}
        usual: dict[str, Any] = {
            "learning_rate": round(min(_USUAL_DISTANCE / self._rounds, 0.4), 3),
            "rounds": self._rounds,
            "bins": 256 if self.table.width < _WIDE else 64,
            "row_share": 0.8 if len(self.table.rows) < _LARGE_ROWS else 1,
        }
        trees = BoostingParameters(depth=depth, **usual | settings)
        return Boosting(trees=trees, seed=self.seed, columns=self.columns, **own)

    def additive(self, **settings: Any) -> Additive:
        is_positive = self.is_skewed and self.table.rows.targets.min() > 0
        usual = {"logarithm": bool(is_positive), "timeless": not self.may_trend}
        return Additive(seed=self.seed, columns=self.columns, **usual | settings)

    def pilot(self) -> list[Candidate]:
        """For a wide table: one trial, which shows the later ones what columns they can spare."""
        is_wide = _VERY_WIDE < self.table.width < len(self.table.rows) / _ROWS_TO_SELECT
        return [self._shallow()] if is_wide else []

    def narrowed(self, pilot: Trial) -> Portfolio:
        gains = np.cumsum(list(pilot.importances.values()))
        useful = set(list(pilot.importances)[: np.searchsorted(gains, _USEFUL_GAIN) + 1])
        encoder = self.table.encoder
        names = [name for name in encoder.numbers.names if name in useful]
        names += (each.name for each in encoder.categories if useful & {*names_for(each.name)})
        return replace(self, columns=tuple(names))

    def _shallow(self) -> Boosting:
        return self.boosting(4, categories="means", rows_a_leaf=5)

    def first(self) -> list[Candidate]:
        found: list[Candidate] = [] if self.columns else [self._shallow()]
        found.append(self.boosting(6))
        if self._in_time and not self.may_trend:
            found.append(self.boosting(6, timeless=True))
        elif self._in_time and self.table.rows.task.is_regression:
            found.append(self.boosting(6, start="line"))
        return [*found, self.additive(), self._extra_trees()]

    def _extra_trees(self, **settings: Any) -> ExtraTrees:
        return ExtraTrees(**{"seed": self.seed, "columns": self.columns} | settings)

    def second(self, results: Blender) -> list[Candidate]:
        found: list[Candidate] = []
        loss = dict(zip((each.name for each in results.trials), results.losses, strict=True))
        behind = loss.get("additive", np.inf) / (results.losses.min() + 1e-300)
        boosted = [
            (own, each.settings)
            for each, own in zip(results.trials, results.losses, strict=True)
            if isinstance(each.settings, Boosting) and each.settings.start == "constant"
        ]
        if boosted:
            found += self._more_boosting(min(boosted, key=lambda each: each[0])[1], results)
        half_life = _HALF_LIFE if self._in_time else None
        if self._in_time:
            found.append(self.boosting(6, half_life=half_life))
        is_small = len(self.table.rows) < _SMALL_ROWS and not self._in_time
        if is_small or (behind < _NEAR and len(self.table.rows) < _LARGE_ROWS):
            found.append(self.additive(landmarks=_LANDMARKS, half_life=half_life))
        if behind < (_NEAR if self._in_time and self.may_trend else _CLOSE):
            shape = {"categories": "means", "feature_share": 0.3, "bins": 64}
            logarithm = self.additive().logarithm
            found.append(
                self.boosting(
                    4, start="curves", logarithm=logarithm, timeless=not self.may_trend, **shape
                )
            )
        if results.share_of("extra_trees") > _FAVOURED:
            found.append(
                self._extra_trees(seed=self.seed + 100, trees=40, feature_share=0.6, rows_a_leaf=1)
            )
        return found

    def _more_boosting(self, best: Boosting, results: Blender) -> Iterator[Boosting]:
        """A fit that stopped soon can afford smaller steps. One that never did needs more."""
        used = best.trees.rounds / self._rounds
        pace = {"learning_rate": round(best.trees.learning_rate * np.clip(3 * used, 0.4, 1), 3)}
        is_deep = best.categories == "native"
        if len(paired := self._paired(results)) > 1:
            yield self.boosting(6, categories="means", paired=paired, feature_share=0.25, bins=64)
        if used > 0.5:
            yield self.boosting(8, rows_a_leaf=5, feature_share=0.35)
        else:
            yield self.boosting(
                7 if is_deep else 3, categories="means", feature_share=0.2, bins=48, **pace
            )
        if self.is_skewed:
            yield self.boosting(5, logarithm=True, feature_share=0.3, rows_a_leaf=5)
        if self.table.rows.task.metric.quantile == 0.5:
            yield self.boosting(5, aims_at_mean=True)

    def _paired(self, results: Blender) -> tuple[str, ...]:
        """The categories that mattered most so far, as many as there is room to pair."""
        rows = self.table.rows
        names = [each.name for each in self.table.encoder.categories if len(each.columns) == 1]

        def importance(name: str) -> float:
            forms = names_for(name)
            return sum(each.importances.get(form, 0) for each in results.trials for form in forms)

        room = math.sqrt(2 * _PAIRED_CELLS / (len(rows) * rows.task.width))
        most = int(np.clip(room, 4, _MOST_PAIRED if rows.task.classes <= 2 else 4))
        return tuple(sorted(names, key=importance, reverse=True)[:most])

    def variations(self, results: Blender, number: int, count: int) -> list[Candidate]:
        """Draw candidates like those that have weight in the blend."""
        random = np.random.default_rng([self.seed, number])
        parents = [
            (each.settings, share + 0.03)
            for each, share in zip(results.trials, results.blend.shares, strict=True)
            if isinstance(each.settings, Candidate)
        ]
        parents += [(each, 0.05) for each in (self.boosting(6), self.additive())]
        chances = np.array([share for _, share in parents])
        return [
            self._varied(parents[at][0], random).model_copy(
                update={"seed": int(random.integers(2**30))}
            )
            for at in random.choice(len(parents), count, p=chances / chances.sum())
        ]

    def _varied(self, parent: Candidate, random: np.random.Generator) -> Candidate:
        def near(value: float, low: float, high: float, spread: float = 0.5) -> float:
            return float(f"{np.clip(value * random.lognormal(0, spread), low, high):.2g}")

        if isinstance(parent, Additive):
            landmarks = round(near(1.3 * max(parent.landmarks, _LANDMARKS), 100, 1200))
            bandwidth = near(parent.bandwidth, 0.1, 10, 0.8)
            return parent.model_copy(update={"landmarks": landmarks, "bandwidth": bandwidth})
        if isinstance(parent, ExtraTrees):
            changes = {
                "trees": 60,
                "feature_share": near(parent.feature_share, 0.1, 1),
                "rows_a_leaf": round(near(parent.rows_a_leaf, 1, 30, 0.8)),
            }
            return parent.model_copy(update=changes)
        assert isinstance(parent, Boosting)
        trees, rounds = parent.trees, 2 * self._rounds
        varied = parent.with_trees(
            learning_rate=near(2.5 * trees.learning_rate * trees.rounds / rounds, 0.015, 0.3, 0.2),
            rounds=rounds,
            depth=int(np.clip(trees.depth + random.integers(-2, 3), 2, 14)),
            rows_a_leaf=near(trees.rows_a_leaf, 1, 200, 1),
            penalty=near(2 * trees.penalty, 0.3, 100, 1),
            feature_share=near(trees.feature_share, 0.05, 1),
            row_share=near(trees.row_share, 0.4, 1, 0.2),
            bins=int(random.choice([trees.bins, trees.bins, 16, 64, 256, 1024])),
        )
        categories = random.choice([parent.categories] * 2 + ["native", "means", "indicators"])
        return varied.model_copy(update={"stop_early": True, "categories": str(categories)})
