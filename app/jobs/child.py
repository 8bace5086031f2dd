"""A job's child process. Killing it is the one sure way to stop a computation."""

import logging
import multiprocessing
import os
import pickle
import signal
import threading
import time
from collections.abc import Callable, Iterator
from compression import zstd
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import psutil

from app import logs
from app.errors import LeadlineError, is_disk_full
from app.jobs.handler import Work
from app.jobs.trials import Claiming, Keeping
from app.methods.arrays import Progress

logger = logging.getLogger(__name__)

# Children fork from a server that has the imports loaded and has computed nothing.
_CONTEXT = multiprocessing.get_context("forkserver")
_PROGRESS_SECONDS = 0.25


@dataclass(frozen=True)
class Progressed:
    share: float


@dataclass(frozen=True)
class Finished:
    outcome: object


@dataclass(frozen=True)
class Failed:
    error: str


@dataclass(frozen=True)
class Died:
    """The child ended without a word, as when the kernel kills it for memory."""


Compute = Callable[[Work[Any, Any], Progress], object]
Message = Progressed | Claiming | Keeping | Finished | Failed | Died


def start_fork_server() -> None:
    """Returns once the server has done its imports, so that the first job is as quick as any."""
    # A child lives briefly. Letting glibc keep freed arrays spares it most of its page faults.
    os.environ.setdefault("MALLOC_MMAP_THRESHOLD_", str(32 << 20))
    os.environ.setdefault("MALLOC_TRIM_THRESHOLD_", str(256 << 20))
    _CONTEXT.set_forkserver_preload([__name__, "app.handlers", "app.jobs.libraries"])
    process = _CONTEXT.Process()
    process.start()
    process.join()


class Child:
    def __init__(self, pipe: Connection, pid: int) -> None:
        self._pipe, self._pid = pipe, pid

    def memory(self) -> int:
        """Resident bytes, without those that files back."""
        with suppress(psutil.Error):
            sizes = psutil.Process(self._pid).memory_info()
            return int(sizes.rss - getattr(sizes, "shared", 0))
        return 0

    def receive(self, timeout: float) -> Message | None:
        try:
            return self._pipe.recv() if self._pipe.poll(timeout) else None
        except EOFError, OSError:
            return Died()

    def answer(self, reply: object) -> None:
        with suppress(OSError):  # If it has died, the next `receive` says so.
            self._pipe.send(reply)


class _Line:
    """The child's end of the pipe, which its threads share."""

    def __init__(self, pipe: Connection, work: Work[Any, Any], worker: str) -> None:
        self._pipe, self._work, self.worker = pipe, work, worker
        self._lock, self._reported_at = threading.Lock(), time.monotonic()

    def tell(self, message: Message) -> None:
        with self._lock:
            self._pipe.send(message)

    def progress(self, share: float) -> None:
        if time.monotonic() - self._reported_at > _PROGRESS_SECONDS:
            self._reported_at = time.monotonic()
            self.tell(Progressed(float(share)))

    def _ask(self, question: Claiming | Keeping) -> object:
        with self._lock:
            self._pipe.send(question)
            return self._pipe.recv()

    def claim(self, key: str) -> Any:
        if not isinstance(found := self._ask(Claiming(key)), Path):
            return found
        with zstd.open(found) as file:
            return pickle.load(file)  # Only `keep` writes these.

    def keep(self, key: str, result: object) -> None:
        with zstd.open(path := self._work.scratch_file(), "wb", level=1) as file:
            pickle.dump(result, file, pickle.HIGHEST_PROTOCOL)
        self._ask(Keeping(key, path))


@contextmanager
def run_child(
    compute: Compute, work: Work[Any, Any], threads: int, log_format: str, worker: str
) -> Iterator[Child]:
    """Leaving the block kills the child and whatever it started."""
    ours, theirs = _CONTEXT.Pipe()
    process = _CONTEXT.Process(
        target=_main, args=(compute, work, threads, log_format, worker, logs.ids(), theirs)
    )
    with ours:
        with theirs:
            process.start()
        assert process.pid is not None
        try:
            yield Child(ours, process.pid)
        finally:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
            process.kill()  # It may not have made its own group yet.
            process.join()
            process.close()


def explain(error: Exception) -> str:
    """Why a job failed, in the user's terms."""
    if isinstance(error, LeadlineError):
        return str(error)
    if is_disk_full(error):
        return "The service's disk is full. Free some space and ask again."
    logger.error("A job failed", exc_info=error)
    if isinstance(error, MemoryError):
        return "The job ran out of memory. Use smaller tables, or give the worker more."
    if isinstance(error, FileNotFoundError):
        return "A stored table is missing. Check that the worker and the API share their storage."
    return f"The job hit an internal error ({type(error).__name__}). The service's log has more."


def _main(
    compute: Compute,
    work: Work[Any, Any],
    threads: int,
    log_format: str,
    worker: str,
    ids: dict[str, object],
    pipe: Connection,
) -> None:
    from app.jobs.libraries import THREAD_POOLS

    os.setsid()
    logs.set_up(log_format)
    for name in [name for name in os.environ if name.startswith(("LEADLINE_", "AWS_"))]:
        del os.environ[name]
    with suppress(OSError):  # If memory runs out, Linux should kill a job rather than the service.
        Path("/proc/self/oom_score_adj").write_text("1000")
    threading.Thread(target=_die_with_worker, daemon=True).start()
    os.environ["POLARS_MAX_THREADS"] = str(threads)
    # With more BLAS threads the last digits would depend on the load, and NumPy's and SciPy's
    # separate pools would fight for the cores.
    THREAD_POOLS.limit(limits={"openmp": threads, "blas": 1})
    line = _Line(pipe, work, worker)
    try:
        line.tell(Finished(compute(replace(work, results=line), line.progress)))
    except Exception as error:
        with logs.about(**ids):
            line.tell(Failed(explain(error)))


def _die_with_worker() -> None:
    worker = multiprocessing.parent_process()
    assert worker is not None
    worker.join()
    os.killpg(0, signal.SIGKILL)
