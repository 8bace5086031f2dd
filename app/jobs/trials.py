"""A search's trials, as the job's row records them: claimed by a worker, and then kept as a file.

Every process that takes part runs the whole search, and asks before each trial. So a search needs
no state but its trials' results, whether it is resumed after a kill or shared among workers.
"""

from dataclasses import dataclass, field
from pathlib import Path

from sqlalchemy import select
from sqlalchemy.orm import Session

from app.core.backend import Access
from app.core.housekeeping import remove_unused
from app.db.base import now
from app.db.models import OPEN_STATES, Heartbeat, Job, JobState
from app.methods.search.driver import Claim


@dataclass(frozen=True)
class Claiming:
    key: str


@dataclass(frozen=True)
class Keeping:
    key: str
    path: Path


@dataclass
class TrialRecord:
    """It answers one child's questions, from its worker's process."""

    access: Access
    job_id: int
    worker: str
    in_hand: set[str] = field(default_factory=set)
    is_used: bool = False

    def answer(self, question: Claiming | Keeping) -> Path | Claim | None:
        self.is_used = True
        if isinstance(question, Claiming):
            return self._claim(question.key)
        self._keep(question)
        return None

    def _job(self, session: Session) -> Job | None:
        job = session.get(Job, self.job_id, with_for_update=True)
        return job if job and job.state == JobState.RUNNING else None

    def _claim(self, key: str) -> Path | Claim:
        with self.access.write() as scope:
            if (job := self._job(scope.session)) is None:
                return Claim.TAKEN  # The child is about to be stopped.
            trials, folder = job.trials or {}, scope.folder
            found = trials.get(key, {})
            if "digest" not in found:
                holder = select(Heartbeat.worker).filter_by(worker=found.get("worker"))
                if scope.session.scalar(holder) not in (None, self.worker):
                    return Claim.TAKEN
                job.trials = trials | {key: {"worker": self.worker}}
                self.in_hand.add(key)
                return Claim.GRANTED
        return folder.fetch(found["digest"])

    def _keep(self, kept: Keeping) -> None:
        with self.access.read() as scope:
            folder = scope.folder
        file = folder.stage(kept.path)
        with self.access.write() as scope:
            if job := self._job(scope.session):
                folder.keep(file)
                job.trials = (job.trials or {}) | {kept.key: {"digest": file.digest}}
                job.files = [*(job.files or []), file.digest]
        self.in_hand.discard(kept.key)

    def close(self) -> None:
        """Let others run the trials that this worker had begun. If the job has ended, drop all."""
        with self.access.write() as scope:
            if not (
                (job := scope.session.get(Job, self.job_id, with_for_update=True)) and job.trials
            ):
                return
            if job.state in OPEN_STATES:
                mine = {"worker": self.worker}
                job.trials = {key: each for key, each in job.trials.items() if each != mine}
            else:
                digests = (each["digest"] for each in job.trials.values() if "digest" in each)
                remove_unused(scope, digests, now())
                job.trials = None
