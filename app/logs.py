"""Logs as text or as JSON lines, each with the ids of its request or job."""

import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from types import MappingProxyType

from pythonjsonlogger.json import JsonFormatter

_QUIET_LOGGERS = ("aiobotocore", "alembic", "botocore", "dbos", "uvicorn")
_IDS: ContextVar[Mapping[str, object]] = ContextVar("ids", default=MappingProxyType({}))


@contextmanager
def about(**more: object) -> Iterator[None]:
    token = _IDS.set(ids() | more)
    try:
        yield
    finally:
        _IDS.reset(token)


def ids() -> dict[str, object]:
    return dict(_IDS.get())


def _add_ids(record: logging.LogRecord) -> bool:
    vars(record).update(_IDS.get())
    return True


class _TextFormatter(logging.Formatter):
    def formatMessage(self, record: logging.LogRecord) -> str:  # noqa: N802
        marks = (f" {name}={value}" for name, value in ids().items())
        return super().formatMessage(record) + "".join(marks)


def set_up(log_format: str) -> None:
    handler = logging.StreamHandler()
    handler.addFilter(_add_ids)
    handler.setFormatter(
        JsonFormatter(
            "%(levelname)s %(name)s %(message)s",
            rename_fields={"levelname": "level", "name": "logger"},
            timestamp="time",
        )
        if log_format == "json"
        else _TextFormatter("%(asctime)s %(levelname)s %(message)s")
    )
    logging.basicConfig(level=logging.INFO, handlers=[handler], force=True)
    for name in _QUIET_LOGGERS:
        logging.getLogger(name).setLevel(logging.WARNING)
