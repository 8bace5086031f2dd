"""Starting the service's processes."""

import socket
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pydantic import ValidationError
from sqlalchemy.exc import ArgumentError, DBAPIError

from app import logs
from app.core import tokens
from app.core.backend import Backend
from app.core.housekeeping import keep_tidy
from app.core.sign_ins import SignIns
from app.errors import InvalidInputError
from app.jobs.supervisor import Part, supervise
from app.operations import backups, moving, upgrades
from app.settings import Settings


@contextmanager
def _settings() -> Iterator[Settings]:
    """The settings, with logging set up and a one-line message for a bad one."""
    try:
        settings = Settings()
    except ValidationError as error:
        first = error.errors()[0]
        raise InvalidInputError(
            f"LEADLINE_{first['loc'][0]}".upper() + f": {first['msg']}."
        ) from error
    logs.set_up(settings.log_format)
    try:
        yield settings
    except (ArgumentError, DBAPIError) as error:
        cause = str(getattr(error, "orig", error)).splitlines()[0]
        raise InvalidInputError(f"The database cannot be opened: {cause}") from error


@contextmanager
def _backend() -> Iterator[Backend]:
    with _settings() as settings:
        backend = Backend(settings)
        backend.require_migrated()
        backend.require_ready()
        yield backend


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        raise InvalidInputError(
            f"Cannot listen on {host}:{port} ({error.strerror}). Try another --port or --host."
        ) from error


def _url(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def _announce(listener: socket.socket, settings: Settings) -> None:
    token = "LEADLINE_ADMIN_TOKEN" if settings.admin_token else settings.admin_token_file
    print(
        f"Leadline is at {_url(listener)} (API: /docs). The admin token is in {token}", flush=True
    )


def sign_in_link(backend: Backend, url: str) -> str:
    with backend.db.write() as session:
        code = SignIns(tokens.admin_digest(backend.settings)).new_link(session)
    return f"{url.rstrip('/')}/sign-in?code={code}"


def sign_in(url: str) -> None:
    with _backend() as backend:
        print(sign_in_link(backend, url))


def migrate() -> None:
    with _settings() as settings:
        upgrades.upgrade(Backend(settings))


def serve(host: str, port: int, workers: int) -> None:
    # The socket is ours, so requests wait in its backlog while the API starts or restarts.
    with _settings() as settings, _listen(host, port) as listener:
        backend = Backend(settings)
        upgrades.upgrade(backend)
        backend.require_ready()
        link = sign_in_link(backend, _url(listener))
        backend.db.engine.dispose()
        _announce(listener, settings)
        if settings.log_format == "text":  # JSON logs go to a collector, where others read them.
            print(f"Open the dashboard with this link, which works once: {link}", flush=True)
        descriptor = listener.fileno()
        api_part = Part(["api", "--descriptor", str(descriptor)], [descriptor])
        supervise([api_part, *(Part(["worker"]) for _ in range(workers))])


def api(host: str, port: int, descriptor: int | None) -> None:
    from app.server import create_app, run_app
    from app.web.main import add_dashboard

    with _backend() as backend:
        if descriptor is None:
            listener = _listen(host, port)
            _announce(listener, backend.settings)
        else:
            listener = socket.socket(fileno=descriptor)
        app = create_app(backend)
        add_dashboard(app)
        keep_tidy(backend)
        run_app(app, listener)


def worker() -> None:
    from app.handlers import HANDLERS
    from app.jobs.worker import run_worker

    with _backend() as backend:
        run_worker(backend, HANDLERS)


def back_up(file: Path) -> None:
    with _settings() as settings:
        backups.back_up(settings, file)
    print(f"Wrote {file} ({file.stat().st_size / 1e6:,.1f} MB)")


def move_database(url: str) -> None:
    with _settings() as settings:
        rows = moving.move_database(settings, url)
    print(f"Copied {rows:,} rows. Set LEADLINE_DATABASE_URL to that URL, and start the service.")


def restore(file: Path) -> None:
    with _settings() as settings:
        backups.restore(settings, file)
    print(f"Restored {settings.data_dir}. Start it with `leadline serve`.")
