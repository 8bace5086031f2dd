"""The Python client for Leadline. It loads no server code."""

from importlib import import_module
from typing import TYPE_CHECKING

from leadline.errors import ApiError, JobError, LeadlineError, UnreachableError

if TYPE_CHECKING:
    from leadline.client import Client
    from leadline.competition import Competition

__all__ = ["ApiError", "Client", "Competition", "JobError", "LeadlineError", "UnreachableError"]


def __getattr__(name: str) -> object:
    """Load the HTTP library only when it is needed, so that `leadline --help` is quick."""
    if name not in ("Client", "Competition"):
        raise AttributeError(f"module 'leadline' has no attribute {name!r}")
    return getattr(import_module(f"leadline.{name.lower()}"), name)
