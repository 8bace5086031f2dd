"""The state of the queue as a whole, for those who run the service."""

from dataclasses import dataclass

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from app.core.queue import Lane
from app.db.base import now
from app.db.models import Heartbeat, Job, JobState


@dataclass(frozen=True)
class Workload:
    workers: int
    jobs: dict[tuple[str, str], int]
    """By lane and state."""
    longest_waits: dict[str, float]
    """Of the queued jobs, in seconds, by lane."""


def live_workers(session: Session, grace_seconds: float) -> int:
    beating = Heartbeat.at > now().timestamp() - grace_seconds
    return session.scalar(select(func.count()).where(beating)) or 0


def read(session: Session, grace_seconds: float) -> Workload:
    jobs = {(lane.value, state.value): 0 for lane in Lane for state in JobState}
    waits = dict.fromkeys((lane.value for lane in Lane), 0.0)
    groups = select(Job.lane, Job.state, func.count(), func.min(Job.created_at))
    for lane, state, count, oldest in session.execute(groups.group_by(Job.lane, Job.state)):
        jobs[lane, state] = count
        if state == JobState.QUEUED:
            waits[lane] = (now() - oldest).total_seconds()
    return Workload(live_workers(session, grace_seconds), jobs, waits)
