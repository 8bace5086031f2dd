"""What the client raises."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from leadline.types import FaultRead, JobRead


class LeadlineError(Exception):
    """The base of the others."""


class UnreachableError(LeadlineError):
    """The service does not answer."""


class ApiError(LeadlineError):
    """The service refused a request. The message is its explanation."""

    def __init__(
        self,
        status: int,
        detail: str,
        faults: Sequence[FaultRead] = (),
        retry_after: float | None = None,
    ) -> None:
        super().__init__(status, detail, faults, retry_after)
        self.status, self.detail = status, detail
        self.faults, self.retry_after = faults, retry_after

    def __str__(self) -> str:
        return self.detail


class JobError(LeadlineError):
    """A job failed or was cancelled."""

    def __init__(self, job: JobRead) -> None:
        super().__init__(job)
        self.job = job

    def __str__(self) -> str:
        return self.job["error"] or f"Job {self.job['id']} was {self.job['state']}."
