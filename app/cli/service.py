"""Starting the service's processes."""

import logging
import socket
from collections.abc import Iterator
from contextlib import contextmanager

from pydantic import ValidationError
from sqlalchemy.exc import ArgumentError, DBAPIError

from app.errors import InvalidInputError
from app.services import tokens
from app.services.backend import Backend
from app.settings import Settings
from app.worker.supervisor import Part, supervise

_QUIET_LOGGERS = ("alembic", "dbos", "uvicorn")


@contextmanager
def _settings() -> Iterator[Settings]:
    """The settings, with logging set up and a one-line message for a bad one."""
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(levelname)s %(message)s")
    for name in _QUIET_LOGGERS:
        logging.getLogger(name).setLevel(logging.WARNING)
    try:
        settings = Settings()
    except ValidationError as error:
        first = error.errors()[0]
        raise InvalidInputError(
            f"LEADLINE_{first['loc'][0]}".upper() + f": {first['msg']}."
        ) from error
    try:
        yield settings
    except (ArgumentError, DBAPIError) as error:
        cause = str(getattr(error, "orig", error)).splitlines()[0]
        raise InvalidInputError(f"The database cannot be opened: {cause}") from error


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        raise InvalidInputError(
            f"Cannot listen on {host}:{port} ({error.strerror}). Try another --port or --host."
        ) from error


def _announce(listener: socket.socket, settings: Settings) -> None:
    host, port = listener.getsockname()[:2]
    url = f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
    token = "LEADLINE_ADMIN_TOKEN" if settings.admin_token else settings.admin_token_file
    print(f"Leadline is at {url} (docs: /docs). The admin token is in {token}", flush=True)


def migrate() -> None:
    with _settings() as settings:
        Backend(settings).migrate()


def serve(host: str, port: int, workers: int) -> None:
    # The socket is ours, so requests wait in its backlog while the API starts or restarts.
    with _settings() as settings, _listen(host, port) as listener:
        backend = Backend(settings)
        backend.migrate()
        backend.db.engine.dispose()
        tokens.admin_digest(settings)
        _announce(listener, settings)
        descriptor = listener.fileno()
        api_part = Part(["api", "--descriptor", str(descriptor)], [descriptor])
        supervise([api_part, *(Part(["worker"]) for _ in range(workers))])


def api(host: str, port: int, descriptor: int | None) -> None:
    from app.api.main import run_api

    with _settings() as settings:
        if descriptor is None:
            listener = _listen(host, port)
            _announce(listener, settings)
        else:
            listener = socket.socket(fileno=descriptor)
        run_api(settings, listener)


def worker() -> None:
    from app.worker.main import run_worker

    with _settings() as settings:
        run_worker(settings)
