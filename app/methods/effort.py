"""Sharing work among a job's cores, and its progress among its steps."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import accumulate, pairwise

import polars as pl
from threadpoolctl import ThreadpoolController

from app.methods.arrays import Progress

_thread = threading.local()


class OutOfTimeError(Exception):
    """A progress callback raises it to end the work that it watches."""


def unreported(_share: float) -> None:
    """Ignore the progress of work that nobody watches."""


def steps(progress: Progress, costs: Sequence[float]) -> list[Progress]:
    """One callback for each step, which gets a part of the whole in proportion to its cost."""
    edges = [total / (sum(costs) or 1) for total in accumulate(costs, initial=0.0)]

    def between(start: float, end: float) -> Progress:
        return lambda share: progress(start + share * (end - start))

    return [between(start, end) for start, end in pairwise(edges)]


@cache
def _openmp() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="openmp")


def _join_pool() -> None:
    """The pool has taken the cores, so its threads start no more. OpenMP's limit is per thread."""
    _thread.pooled = True
    _openmp().limit(limits=1)


def in_parallel[Item, Result](
    function: Callable[[Item], Result], items: Sequence[Item], progress: Progress = unreported
) -> list[Result]:
    """The results in order, so that they do not depend on the number of threads."""
    # A job's process gives Polars its share of the cores. An outer loop has taken them already.
    threads = 1 if hasattr(_thread, "pooled") else min(pl.thread_pool_size(), len(items))
    results = []
    with ThreadPoolExecutor(threads or 1, initializer=_join_pool) as pool:
        for result in pool.map(function, items) if threads > 1 else map(function, items):
            results.append(result)
            progress(len(results) / len(items))
    return results
