"""The Python client. It loads no server code."""

from app.client.client import Client, Competition
from app.client.errors import ApiError, ClientError, JobError

__all__ = ["ApiError", "Client", "ClientError", "Competition", "JobError"]
