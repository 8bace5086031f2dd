"""Jobs as users see them, and every change of a job's state."""

import logging
from collections.abc import Collection, Sequence
from typing import Any

from pydantic import BaseModel
from sqlalchemy import ColumnElement, func, select, true, update
from sqlalchemy.orm import Session

from app.competitions.catalog import Catalog, load_catalog
from app.core.backend import Scope
from app.core.identity import Identity
from app.core.paging import Order, Paging, mentions, page
from app.core.queue import Lane
from app.core.schemas import Page
from app.db.base import Json, now
from app.db.models import OPEN_STATES, Job, JobState
from app.errors import ForbiddenError, NotFoundError, OverQuotaError
from app.jobs.kinds import Inputs, JobKind
from app.jobs.schemas import JobRead

logger = logging.getLogger(__name__)

MAX_OPEN_JOBS = 1000
_WAITING_LANES = select(Job.lane).filter_by(state=JobState.QUEUED).distinct()
_ENDED_STATES = [state for state in JobState if state not in OPEN_STATES]


def may_run_jobs(scope: Scope) -> bool:
    return not scope.competition.hosted or scope.is_admin or scope.competition.team_jobs


def catalog_for_job(scope: Scope) -> Catalog:
    """The tables that a new job would pin, if this team may run jobs."""
    if not may_run_jobs(scope):
        raise ForbiddenError("The host has not turned on `team_jobs` for this competition.")
    return load_catalog(scope)


def enqueue[OptionsT: BaseModel, InputsT: Inputs](
    scope: Scope,
    catalog: Catalog,
    kind: JobKind[OptionsT, InputsT, Any],
    options: OptionsT,
    inputs: InputsT,
    lane: Lane | None = None,
    *,
    reads_solution: bool = False,
) -> JobRead:
    """Pin the catalog's tables and the inputs, and queue a job in its kind's lane or another."""
    lane = lane or kind.lane
    waiting = select(func.count()).where(scope.own(Job), Job.state.in_(OPEN_STATES))
    if (scope.session.scalar(waiting) or 0) >= MAX_OPEN_JOBS:
        raise OverQuotaError(
            f"Your team has {MAX_OPEN_JOBS:,} unfinished jobs. Wait for some, or cancel them.",
            retry_after=10,
        )
    job = Job(
        competition_id=scope.competition.id,
        team_id=scope.team.id,
        member=scope.identity.member,
        reads_solution=reads_solution,
        kind=kind.name,
        lane=lane,
        turn=_next_turn(scope, lane),
        options=options.model_dump(mode="json"),
        tables=catalog.versions,
        inputs=inputs.model_dump(mode="json"),
        files=sorted(set(inputs.stored_files())),
    )
    scope.session.add(job)
    scope.session.flush()
    scope.backend.queue.enqueue(scope.session, job.id, lane, job.turn)
    logger.info("Queueing job %s", job.id, extra={"job_id": job.id})
    return JobRead.model_validate(job)


def _next_turn(scope: Scope, lane: Lane) -> int:
    """Place a job after its team's others and level with the next to start, so teams alternate."""
    turns = select(
        func.max(Job.turn).filter(Job.team_id == scope.team.id),
        func.min(Job.turn).filter(Job.state == JobState.QUEUED),
        func.max(Job.turn),
    ).where(Job.state.in_(OPEN_STATES), Job.lane == lane)
    own_last, next_to_start, last = scope.session.execute(turns).one()
    return int(max((own_last or 0) + 1, next_to_start or last or 0))


def _seen_by(identity: Identity) -> ColumnElement[bool]:
    if identity.is_admin:
        return true()
    is_own = (Job.team_id == identity.team_id) & (Job.competition_id == identity.competition_id)
    return is_own & ~Job.reads_solution


def read(session: Session, identity: Identity, job_id: int) -> JobRead:
    if (job := session.scalar(select(Job).where(Job.id == job_id, _seen_by(identity)))) is None:
        raise NotFoundError(f"Your team has no job {job_id}.")
    return JobRead.model_validate(job)


def find(scope: Scope, job_id: int) -> JobRead:
    query = scope.visible(Job).where(Job.id == job_id, _seen_by(scope.identity))
    if (job := scope.session.scalar(query)) is None:
        raise NotFoundError(f"Your team has no job {job_id} in this competition.")
    return JobRead.model_validate(job)


def list_page(
    scope: Scope,
    paging: Paging,
    *,
    ended: bool | None = None,
    team: int | None = None,
    search: str = "",
) -> Page[JobRead]:
    method = (Job.options[name].as_string() for name in ("recipe", "method"))
    query = scope.visible(Job).where(
        _seen_by(scope.identity), mentions(search, Job.kind, Job.state, *method)
    )
    if team is not None:
        query = query.where(Job.team_id == team)
    if ended is not None:
        query = query.where(Job.state.in_(_ENDED_STATES if ended else OPEN_STATES))
    return page(scope.session, query, paging, JobRead.model_validate, Order(descending=True))


def latest_of(scope: Scope, kind: JobKind[Any, Any, Any]) -> Job | None:
    """Find the team's last job of this kind that succeeded."""
    query = select(Job).where(
        scope.own(Job), Job.kind == kind.name, Job.state == JobState.SUCCEEDED
    )
    return scope.session.scalar(query.order_by(Job.id.desc()).limit(1))


def waiting_lanes(session: Session) -> Sequence[str]:
    return session.connection().scalars(_WAITING_LANES).all()


def still_open(session: Session, job_ids: Collection[int]) -> set[int]:
    return set(
        session.scalars(select(Job.id).where(Job.id.in_(job_ids), Job.state.in_(OPEN_STATES)))
    )


def cancel(session: Session, identity: Identity, job_id: int) -> JobRead:
    """The worker sees the new state and kills the computation. An ended job stays as it is."""
    read(session, identity, job_id)
    _end(session, Job.id == job_id, JobState.CANCELLED)
    return read(session, identity, job_id)


def start_attempt(session: Session, job_id: int, max_attempts: int, machine: str) -> Job | None:
    """Start the job, or give None if it has ended or its attempts are spent."""
    job = session.get(Job, job_id, with_for_update=True)
    if job is None or job.state not in OPEN_STATES:
        return None
    if job.attempt - job.handed_back >= max_attempts:
        error = (
            f"The job was cut off in each of its {job.attempt} attempts. The usual cause is too"
            " little memory; otherwise its worker was killed. Free some memory and ask again."
        )
        _end(session, Job.id == job_id, JobState.FAILED, error=error)
        return None
    job.state, job.attempt, job.progress = JobState.RUNNING, job.attempt + 1, 0.0
    job.started_at, job.machine = job.started_at or now(), machine
    return job


def _attempt(job: Job) -> ColumnElement[bool]:
    """A job can run twice. Only the latest attempt may write."""
    return (Job.id == job.id) & (Job.attempt == job.attempt) & (Job.state == JobState.RUNNING)


def to_help(session: Session, job_id: int) -> Job | None:
    """Give a running job, unless another is waiting in its lane. Help must not hold that up."""
    job = session.get(Job, job_id)
    is_wanted = job and job.state == JobState.RUNNING and job.lane not in waiting_lanes(session)
    return job if is_wanted else None


def is_current(session: Session, job: Job, *, lock: bool = False) -> bool:
    query = select(Job.id).where(_attempt(job))
    return session.scalar(query.with_for_update() if lock else query) is not None


def running_count(session: Session, machine: str) -> int:
    running = select(func.count()).where(Job.state == JobState.RUNNING, Job.machine == machine)
    return session.scalar(running) or 0


def set_progress(session: Session, job: Job, progress: float) -> None:
    session.execute(update(Job).where(_attempt(job)).values(progress=progress))


def hand_back(session: Session, job: Job) -> None:
    waiting = {"state": JobState.QUEUED, "progress": 0.0, "handed_back": Job.handed_back + 1}
    session.execute(update(Job).where(_attempt(job)).values(waiting))


def succeed(session: Session, job: Job, result: Json) -> None:
    _end(session, _attempt(job), JobState.SUCCEEDED, result=result, progress=1.0)


def fail(session: Session, job: Job, error: str) -> None:
    _end(session, _attempt(job), JobState.FAILED, error=error)


def fail_abandoned(session: Session, job_ids: Collection[int]) -> None:
    error = "The job's worker could not finish it; the service's log says why. Ask again."
    _end(session, Job.id.in_(job_ids), JobState.FAILED, error=error)


def _end(session: Session, which: ColumnElement[bool], state: JobState, **values: object) -> None:
    still = Job.state.in_(OPEN_STATES)
    session.execute(
        update(Job).where(which, still).values(state=state, ended_at=now(), files=None, **values)
    )
