"""Running a round of trials: each once, whatever fails, until the time is up."""

import logging
import math
import time
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import partial
from itertools import count
from typing import Any, Protocol

import polars as pl

from app.errors import LeadlineError
from app.methods.arrays import Progress
from app.methods.effort import OutOfTimeError

logger = logging.getLogger(__name__)

_WAIT_SECONDS, _LONGEST_WAIT_SECONDS = 0.03, 2
_USUAL_FOLDS = 5


class Claim(Enum):
    GRANTED = auto()
    TAKEN = auto()
    """Another process is at work on it."""


class Results(Protocol):
    """Where the processes that run one search meet, and where a killed one's results survive."""

    @property
    def worker(self) -> str: ...

    def claim(self, key: str) -> Outcome[Any] | Claim:
        """Give the result that was kept under this key, or else a `Claim`."""

    def keep(self, key: str, result: Outcome[Any]) -> None: ...


class Unshared:
    worker = ""

    def claim(self, key: str) -> Claim:
        return Claim.GRANTED

    def keep(self, key: str, result: object) -> None:
        """Nobody will ask for it."""


@dataclass(frozen=True)
class Outcome[Result]:
    result: Result | None
    error: str | None
    seconds: float
    worker: str


@dataclass
class Driver[Result]:
    results: Results = field(default_factory=Unshared)
    deadline: float = math.inf
    """By `time.monotonic`. It does not hold until some trial has succeeded."""
    _has_result: bool = False

    @property
    def is_out_of_time(self) -> bool:
        return self._has_result and time.monotonic() > self.deadline

    def run(
        self, trials: Mapping[str, Callable[[Progress], Result]], progress: Progress
    ) -> dict[str, Outcome[Result]]:
        """Give the outcomes in the order of the trials, but for those that had no time."""
        shares, outcomes = dict.fromkeys(trials, 0.0), dict[str, Outcome[Result]]()

        def advance(key: str, share: float) -> None:
            shares[key] = share
            progress(sum(shares.values()) / len(shares))
            if share < 1 and self.is_out_of_time:
                raise OutOfTimeError

        def attempt(key: str) -> None:
            if outcome := self._outcome(key, partial(trials[key], partial(advance, key))):
                outcomes[key], shares[key] = outcome, 1
                self._has_result |= outcome.error is None

        # Each trial spreads its folds over the cores. Another fills the gaps that this leaves.
        with ThreadPoolExecutor(2 + pl.thread_pool_size() // _USUAL_FOLDS) as pool:
            for turn in count(1):
                list(pool.map(attempt, [key for key in trials if key not in outcomes]))
                if len(outcomes) == len(trials) or self.is_out_of_time:
                    break
                time.sleep(min(turn * _WAIT_SECONDS, _LONGEST_WAIT_SECONDS))
        return {key: outcomes[key] for key in trials if key in outcomes}

    def _outcome(self, key: str, trial: Callable[[], Result]) -> Outcome[Result] | None:
        """None if another process is at work on it, or if the time is up."""
        if isinstance(found := self.results.claim(key), Outcome):
            return found
        if found is Claim.TAKEN or self.is_out_of_time:
            return None
        start, result, error = time.monotonic(), None, None
        try:
            result = trial()
        except OutOfTimeError:
            return None
        except MemoryError, OSError:  # They are the machine's faults, and may pass.
            raise
        except LeadlineError as refusal:
            error = str(refusal)
        except Exception as failure:
            logger.exception("A trial failed")
            error = f"It hit an internal error ({type(failure).__name__})."
        outcome = Outcome(result, error, time.monotonic() - start, self.results.worker)
        self.results.keep(key, outcome)
        return outcome
