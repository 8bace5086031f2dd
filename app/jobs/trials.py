"""A search's trials, as the job's row records them: claimed by a worker, and then kept as a file.

Every process that takes part runs the whole search, and asks before each trial. So a search needs
no state but its trials' results, whether it is resumed after a kill or shared among workers.
"""

from dataclasses import dataclass, field
from pathlib import Path

from sqlalchemy import select
from sqlalchemy.orm import Session

from app.core.backend import Access
from app.db.models import Heartbeat, Job, JobState
from app.methods.search.driver import Claim


@dataclass(frozen=True)
class Claiming:
    key: str


@dataclass(frozen=True)
class Keeping:
    key: str
    path: Path


@dataclass(frozen=True)
class TrialRecord:
    """It answers one child's questions, from its worker's process."""

    access: Access
    job_id: int
    worker: str
    in_hand: set[str] = field(default_factory=set)

    def answer(self, question: Claiming | Keeping) -> Path | Claim | None:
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

    def release(self) -> None:
        """Let others run the trials that this worker had begun."""
        with self.access.write() as scope:
            if (job := scope.session.get(Job, self.job_id, with_for_update=True)) and job.trials:
                mine = {"worker": self.worker}
                job.trials = {key: each for key, each in job.trials.items() if each != mine}
