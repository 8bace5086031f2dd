"""Running a round of trials: each once, whatever fails, until the time is up."""

import logging
import math
import time
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any, Protocol

import polars as pl

from app.errors import LeadlineError
from app.methods.arrays import Progress
from app.methods.effort import OutOfTimeError

logger = logging.getLogger(__name__)

_WAIT_SECONDS = 0.1
_USUAL_FOLDS = 5


class Claim(Enum):
    GRANTED = auto()
    TAKEN = auto()
    """Another process is at work on it."""


class Results(Protocol):
    """Where the processes that run one search meet, and where a killed one's results survive."""

    @property
    def worker(self) -> str: ...

    def claim(self, key: str) -> Any:
        """Give the result that was kept under this key, or else a `Claim`."""

    def keep(self, key: str, result: object) -> None: ...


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
        shares, outcomes = dict.fromkeys(trials, 0.0), dict[str, Outcome[Result] | Claim | None]()

        def attempt(key: str) -> Outcome[Result] | Claim | None:
            def advance(share: float) -> None:
                shares[key] = share
                progress(sum(shares.values()) / len(shares))
                if time.monotonic() > self.deadline and self._has_result:
                    raise OutOfTimeError

            found = self.results.claim(key)
            if found is Claim.GRANTED:
                found = None if self.is_out_of_time else self._outcome(trials[key], advance)
                if found:
                    self.results.keep(key, found)
            if isinstance(found, Outcome):
                shares[key] = 1
                self._has_result |= found.error is None
            return found  # type: ignore[no-any-return]

        # Each trial spreads its folds over the cores. Another fills the gaps that this leaves.
        with ThreadPoolExecutor(2 + pl.thread_pool_size() // _USUAL_FOLDS) as pool:
            waiting = list(trials)
            while waiting:
                outcomes |= zip(waiting, pool.map(attempt, waiting), strict=True)
                waiting = [key for key in waiting if outcomes[key] is Claim.TAKEN]
                if self.is_out_of_time:
                    break
                time.sleep(_WAIT_SECONDS * bool(waiting))
        return {key: each for key, each in outcomes.items() if isinstance(each, Outcome)}

    def _outcome(
        self, trial: Callable[[Progress], Result], progress: Progress
    ) -> Outcome[Result] | None:
        start, result, error = time.monotonic(), None, None
        try:
            result = trial(progress)
        except OutOfTimeError:
            return None
        except LeadlineError as refusal:
            error = str(refusal)
        except Exception as failure:
            logger.exception("A trial failed")
            error = f"It hit an internal error ({type(failure).__name__})."
        return Outcome(result, error, time.monotonic() - start, self.results.worker)
