"""The job engine, DBOS. It claims, orders and owns jobs; what users see is in our own rows."""

from collections.abc import Callable, Collection
from enum import StrEnum

from dbos import DBOS, DBOSClient, DBOSPortableJSONSerializer
from sqlalchemy import Engine
from sqlalchemy.orm import Session

_APPLICATION = "leadline"
# DBOS would use a hash of the source, and jobs queued before an upgrade would never run.
_APPLICATION_VERSION = "1"
_WORKFLOW = "job"
_HELP = "help"
_LAST_TURN = 2**31 - 1
_POLL_SECONDS = 1.0
_ENDED = ["SUCCESS", "ERROR", "CANCELLED", "MAX_RECOVERY_ATTEMPTS_EXCEEDED"]


class Lane(StrEnum):
    """A worker runs one job from each lane at a time, so quick jobs never wait for long ones."""

    QUICK = "quick"
    LONG = "long"


def migrate_queue(database_url: str) -> None:
    DBOS.migrate(database_url)


class Queue:
    """Usable from any process. It runs nothing."""

    def __init__(self, engine: Engine) -> None:
        self._client = DBOSClient(
            system_database_engine=engine,
            application_name=_APPLICATION,
            serializer=DBOSPortableJSONSerializer(),
            retry_connection_errors=False,
            lazy=True,
        )

    def register_lanes(self) -> None:
        for lane in Lane:
            self._client.register_queue(
                lane.value, worker_concurrency=1, polling_interval_sec=_POLL_SECONDS
            )

    def enqueue(self, session: Session, job_id: int, lane: Lane, turn: int) -> None:
        """The job is queued if, and only if, the session commits."""
        self._client.enqueue_in_transaction(
            session,
            {
                "workflow_name": _WORKFLOW,
                "workflow_id": str(job_id),
                "queue_name": lane.value,
                "priority": turn,
                "app_version": _APPLICATION_VERSION,
            },
            job_id,
        )

    def ask_for_help(self, job_id: int, lane: str, helpers: int) -> None:
        """Have so many workers help with the job, as soon as no other job waits in the lane."""
        for number in range(helpers):
            self._client.enqueue(
                {
                    "workflow_name": _HELP,
                    "deduplication_id": f"{job_id}-{number}",
                    "duplication_policy": "return-existing",
                    "queue_name": lane,
                    "priority": _LAST_TURN,
                    "app_version": _APPLICATION_VERSION,
                },
                job_id,
            )


class Executor:
    """This process as a runner of jobs. There can be one, and its id must never have been used."""

    def __init__(
        self,
        database_url: str,
        executor_id: str,
        run_job: Callable[[int], None],
        help_with_job: Callable[[int], None],
    ) -> None:
        DBOS(
            config={
                "name": _APPLICATION,
                "system_database_url": database_url,
                "application_version": _APPLICATION_VERSION,
                "executor_id": executor_id,
                "serializer": DBOSPortableJSONSerializer(),
                "run_migrations": False,
                "log_level": "WARNING",
            }
        )

        # Attempts are counted, and capped, in our own row.
        @DBOS.workflow(name=_WORKFLOW, max_recovery_attempts=None)
        def workflow(job_id: int) -> None:
            run_job(job_id)

        @DBOS.workflow(name=_HELP, max_recovery_attempts=None)
        def helping(job_id: int) -> None:
            help_with_job(job_id)

        DBOS.launch()

    def wake(self, lane: str) -> None:
        """Poll the lane now."""
        DBOS.wake_queue(lane)

    def owners(self) -> set[str]:
        """The executors that hold a job."""
        pending = DBOS.list_workflows(status="PENDING", load_input=False, load_output=False)
        return {workflow.executor_id for workflow in pending if workflow.executor_id}

    def recover(self, executor_ids: Collection[str]) -> None:
        """Put dead executors' jobs back in the queue."""
        DBOS.recover_workflows(list(executor_ids))

    def forget_ended(self, close: Callable[[list[int]], None]) -> None:
        """Drop what the engine will not run again, once `close` has seen to the jobs among it."""
        ended = DBOS.list_workflows(status=_ENDED, load_input=False, load_output=False, limit=500)
        if ended:
            close([int(each.workflow_id) for each in ended if each.name == _WORKFLOW])
            DBOS.delete_workflows([each.workflow_id for each in ended])
