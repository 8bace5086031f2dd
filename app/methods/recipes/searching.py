"""Recipes that are a search: rounds of trials, and a blend of those that help."""

import hashlib
import math
import time
from abc import abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import count
from typing import Any

import polars as pl

from app.errors import InvalidInputError
from app.methods.arrays import Progress
from app.methods.effort import in_parallel, steps, unreported
from app.methods.options import Options
from app.methods.recipes.options import TakesEvents
from app.methods.recipes.recipe import NothingToLearnError, Recipe
from app.methods.recipes.search_report import (
    Score,
    member_rows,
    read_candidate,
    tuning_row,
    written,
)
from app.methods.search.blending import Blender
from app.methods.search.candidates import Candidate
from app.methods.search.driver import Driver, Outcome, Results, Unshared
from app.methods.search.models import Model
from app.methods.search.portfolio import Portfolio
from app.methods.search.predictor import BlendedPredictor
from app.methods.search.seasons import may_trend
from app.methods.search.table import EncodedRows
from app.methods.search.trials import Trial, run_trial
from app.methods.validation.cross import Fit, Validated, mean_importances
from app.methods.validation.deciding import score_outputs
from app.methods.validation.folds import Folds
from app.methods.validation.rows import Rows

Trying = Sequence[Candidate | Recipe]

MOST_TRIALS = 500
_TRIALS_A_ROUND = 6
_HOPELESS = 20
"""After so many trials that all failed, no more are run."""
_REFIT_SHARE = 0.25
"""What a fit to all the rows takes of a trial's time, with the cores shared as they were then."""


@dataclass(frozen=True)
class Circumstances:
    """What the job around a search gives it."""

    results: Results = field(default_factory=Unshared)
    prefix: str = ""
    """It sets this search's keys apart from those of the job's other searches."""
    deadline: float = math.inf
    """By `time.monotonic`, for the test rows' predictions."""
    test_rows: int = 0
    chosen: Sequence[Mapping[str, Any]] = ()
    """The members that an earlier run chose. If there are any, only they are fitted."""


class Searching(Recipe, TakesEvents):
    fits_weights = True

    @abstractmethod
    def plan(self, search: Search) -> Iterator[Trying]:
        """Give each round's trials. By the next, the search has their results."""

    def most_trials(self, folds: Folds) -> int:
        return MOST_TRIALS

    def member(self, settings: Mapping[str, Any]) -> Candidate | Recipe:
        """Read back one of the members that a report lists under `chosen`."""
        return read_candidate(settings)

    def report(self, search: Search, kept: Blender) -> dict[str, object]:
        """Give what it adds to `chosen`."""
        return {}

    def validate_on(self, rows: Rows, folds: Folds, progress: Progress) -> Validated:
        return Search(self, rows, folds, Circumstances(), partial(score_outputs, rows)).run(
            progress
        )


class Search:
    """One run of a searching recipe."""

    def __init__(
        self,
        recipe: Searching,
        rows: Rows,
        folds: Folds,
        circumstances: Circumstances,
        score: Score,
    ) -> None:
        self.recipe, self.rows, self.folds, self._given = recipe, rows, folds, circumstances
        self._table = EncodedRows.of(rows, recipe.survey_features, recipe.categorical_columns)
        self._splits = [each for at in range(folds.repeats) for each in folds.splits(at)]
        self._driver = Driver[Trial](circumstances.results, circumstances.deadline)
        self._score = score
        self._log: list[dict[str, object]] = []
        self._started = time.monotonic()
        self.portfolio = Portfolio(
            self._table,
            recipe.seed % 2**30,
            recipe.time_limit,
            may_trend(rows, recipe.time_column),
        )
        self.results = Blender([], self._table.rows, self._splits)

    @property
    def has_columns(self) -> bool:
        return self._table.width > 0

    @property
    def trials(self) -> int:
        return len(self._log)

    def first_rounds(self, beside: Trying = ()) -> Iterator[Trying]:
        if not self.has_columns:
            yield beside
            return
        if pilot := self.portfolio.pilot():
            yield pilot
            if found := [
                each for each in self.results.trials if isinstance(each.settings, Candidate)
            ]:
                self.portfolio = self.portfolio.narrowed(found[0])
        yield [*beside, *self.portfolio.first()]

    def variations(self) -> Iterator[Trying]:
        """Give rounds without end, and forget the trials that have fallen behind."""
        for number in count() if self.has_columns else ():
            if self.results.trials:
                self.results = self.results.thinned()
            yield self.portfolio.variations(self.results, number, _TRIALS_A_ROUND)

    def run(self, progress: Progress) -> Validated:
        if chosen := self._given.chosen:
            self._run_round(list(map(self.recipe.member, chosen)), progress)
        else:
            self._search(progress)
        if not self.results.trials:
            errors = [str(each["error"]) for each in self._log]
            raise (
                InvalidInputError(f"Every trial failed. {errors[0]}")
                if errors
                else NothingToLearnError
            )
        kept = self.results if chosen else self.results.thinned()
        return Validated(
            self.results.cross_blended()[None],
            partial(self._finish, kept),
            kept.blend.combine(kept.outputs),
        )

    def _search(self, progress: Progress) -> None:
        most, done, end = self.recipe.most_trials(self.folds), 0.0, self._given.deadline

        def advance(start: float, span: float, share: float) -> None:
            spent = (time.monotonic() - self._started) / max(end - self._started, 1e-9)
            progress(min(spent, 1) if end < math.inf else start + span * share)

        for trying in filter(None, self.recipe.plan(self)):
            trying = trying[: most - self.trials]
            span = (1 - done) * (len(trying) / (most - self.trials) if most < MOST_TRIALS else 0.6)
            has_ended = not self._run_round(trying, partial(advance, done, span))
            if (
                has_ended
                or self.trials >= most
                or (self.trials > _HOPELESS and not self.results.trials)
            ):
                return
            done += span
            if end < math.inf and self.results.trials:
                self._driver.deadline = end - self._seconds_to_finish()

    def _run_round(self, trying: Trying, progress: Progress) -> bool:
        """Say whether every trial had its turn."""
        named = {self._key(each): each for each in trying}
        outcomes = self._driver.run(
            {key: self._runner(each) for key, each in named.items()}, progress
        )
        trials = list(self.results.trials)
        for key, outcome in outcomes.items():
            self._record(named[key], outcome)
            if outcome.result:
                trials.append(replace(outcome.result, number=self.trials, seconds=outcome.seconds))
        for key, each in named.items():
            if isinstance(each, Recipe) and key not in outcomes:
                error = f"`{each.recipe}` needs a longer `time_limit`."
                self._record(each, Outcome(None, error, 0, ""))
        self.results = replace(self.results, trials=trials)
        return len(outcomes) == len(named)

    def _key(self, settings: Options) -> str:
        return hashlib.sha256(f"{self._given.prefix}{settings!r}".encode()).hexdigest()[:24]

    def _runner(self, settings: Candidate | Recipe) -> Callable[[Progress], Trial]:
        if isinstance(settings, Candidate):
            return partial(run_trial, settings, self._table, self._splits)

        def run(progress: Progress) -> Trial:
            validating, fitting = steps(progress, [4, 1])
            validated = settings.validate_on(self.rows, self.folds, validating)
            fit = validated.finish(fitting)
            return Trial(
                settings,
                settings.recipe,
                settings.extrapolates,
                validated.out_of_fold,
                fit.importances,
                fit,
            )

        return run

    def _record(self, settings: Options, outcome: Outcome[Trial]) -> None:
        self._log.append(tuning_row(self.trials + 1, settings, outcome, self._score))

    def _seconds_to_finish(self) -> float:
        kept = self.results.thinned().trials
        predicting = self._given.test_rows * sum(each.seconds_a_row for each in kept)
        refitting = sum(each.seconds for each in kept if not each.fitted)
        return predicting / min(pl.thread_pool_size(), 5) + _REFIT_SHARE * refitting

    def _finish(self, kept: Blender, progress: Progress) -> Fit:
        def fitted(trial: Trial) -> list[Model] | Fit:
            if trial.fitted or not isinstance(trial.settings, Candidate):
                return trial.fitted
            return [trial.settings.fit_to_all(self._table, unreported)]

        members, shares = in_parallel(fitted, kept.trials, progress), kept.blend.shares
        chosen = {
            "members": [written(each.settings) for each in kept.trials],
            "trials": self.trials,
        } | self.recipe.report(self, kept)
        usual = self.rows.task.baseline(self.rows.targets)
        class_shares = [
            each.class_shares if isinstance(each, Fit) and each.class_shares is not None else usual
            for each in members
        ]
        return Fit(
            BlendedPredictor(self._table.encoder, members, kept.blend),
            mean_importances([each.importances for each in kept.trials], shares.tolist()),
            {
                "chosen": chosen,
                "members": member_rows(self.results, kept, self._score),
                "tuning": self._log,
            }
            | self._table.encoder.found.report(),
            shares @ class_shares,
        )
