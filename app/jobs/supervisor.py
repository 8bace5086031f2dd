"""Keeping a set of Leadline commands running, and stopping them all together."""

import logging
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass

logger = logging.getLogger(__name__)

_POLL_SECONDS = 0.2
_STOP_SECONDS = 10
_HEALTHY_SECONDS = 10
_LONGEST_PAUSE_SECONDS = 10


@dataclass
class Part:
    arguments: Sequence[str]
    descriptors: Sequence[int] = ()
    process: subprocess.Popen[bytes] | None = None
    started_at: float = 0
    pause: float = 0

    def start(self) -> None:
        # -P: the user's working folder may have an `app` of its own.
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-m", "app", "--supervised", *self.arguments],
            stdin=subprocess.PIPE,
            pass_fds=self.descriptors,
            start_new_session=True,
        )
        self.started_at = time.monotonic()

    def keep_running(self) -> None:
        """Start it again if it has died, after a growing pause if it keeps dying young."""
        if self.process is None:
            if time.monotonic() >= self.started_at + self.pause:
                self.start()
        elif (code := self.process.poll()) is not None:
            logger.warning("The %s process ended (code %s); restarting it", self.arguments[0], code)
            young = time.monotonic() - self.started_at < _HEALTHY_SECONDS
            self.pause = min(2 * self.pause + 0.5, _LONGEST_PAUSE_SECONDS) if young else 0
            self.process.communicate()
            self.process = None


def supervise(parts: Sequence[Part]) -> None:
    """Returns after SIGINT, SIGTERM or SIGHUP, once every part has stopped."""
    stopping = threading.Event()
    for stop_signal in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if stop_signal != signal.SIGHUP or signal.getsignal(stop_signal) != signal.SIG_IGN:  # nohup
            signal.signal(stop_signal, lambda *_: stopping.set())
    while not stopping.is_set():
        for part in parts:
            part.keep_running()
        stopping.wait(_POLL_SECONDS)

    running = [part.process for part in parts if part.process]
    for process in running:
        process.terminate()
    for process in running:
        try:
            process.wait(_STOP_SECONDS)
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()
