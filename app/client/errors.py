"""What the client raises."""

from typing import Any


class ClientError(Exception):
    """The base of the others. By itself it means that the service could not be reached."""


class ApiError(ClientError):
    """The service refused a request. The message is its explanation."""

    def __init__(self, status: int, detail: str, faults: list[dict[str, Any]]) -> None:
        super().__init__(detail)
        self.status = status
        self.faults = faults


class JobError(ClientError):
    """A job failed or was cancelled."""

    def __init__(self, job: dict[str, Any]) -> None:
        super().__init__(job["error"] or f"Job {job['id']} was {job['state']}.")
        self.job = job
