"""Backups of the embedded database and its files, as one tar file."""

import json
import shutil
import sqlite3
import tarfile
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path

from sqlalchemy import select, text
from sqlalchemy.exc import DatabaseError
from sqlalchemy.orm import Session

from app.core.backend import Backend
from app.core.housekeeping import needed_files, pinned_files
from app.db import migrate
from app.db.engine import open_engine
from app.db.models import Competition
from app.errors import ConflictError, InvalidInputError
from app.settings import DATABASE_FILE, Settings, sqlite_url
from app.storage.folder import file_digest, sync
from app.tables.isolation import read_apart
from app.tables.predictions import Predictions

_CHECKSUMS = "checksums.json"
_NEVER = datetime.max.replace(tzinfo=UTC)


def _require_embedded(settings: Settings) -> None:
    if settings.database_url or settings.storage_url:
        raise InvalidInputError(
            "This is for the default set-up, with everything in the data folder. With"
            " LEADLINE_DATABASE_URL or LEADLINE_STORAGE_URL, use those stores' own tools."
        )


@contextmanager
def _opened(database: Path) -> Iterator[Session]:
    engine = open_engine(sqlite_url(database))
    try:
        with Session(engine) as session:
            yield session
    finally:
        engine.dispose()


def _files(session: Session) -> Iterator[tuple[str, bool]]:
    """Each file's path in the data folder, and whether it must exist."""
    for competition in session.scalars(select(Competition)).all():
        needed = needed_files(session, competition.id, _NEVER)
        for digest in sorted(needed | pinned_files(session, competition.id)):
            yield f"files/{competition.folder}/{digest}", digest in needed


def _sound_checksum(folder: Path, path: str) -> str:
    """The file's SHA-256, if its content is still the one that it is named after."""
    file = folder / path
    checksum = file_digest(file)
    if checksum != file.name:
        # Predictions are named after their values, and not after the bytes that hold them.
        with suppress(InvalidInputError):
            if read_apart(_predictions_digest, file) == file.name:
                return checksum
        raise InvalidInputError(f"{path} is damaged. Take it from an earlier backup.")
    return checksum


def _predictions_digest(path: Path) -> str:
    return Predictions.load([path])[0].digest()


def _verify(folder: Path) -> None:
    """Check an unpacked backup, and bring its database up to date."""
    database, listing = folder / DATABASE_FILE, folder / _CHECKSUMS
    # Release 0.1.0 wrote no checksums, so there the files' names must do.
    checksums = json.loads(listing.read_text()) if listing.exists() else {}
    for path, checksum in checksums.items():
        if file_digest(folder / path) != checksum:
            raise InvalidInputError(f"The backup is damaged: {path} is not as it was written.")
    with _opened(database) as session:
        session.scalar(select(Competition.id).limit(1))
        if session.scalar(text("PRAGMA integrity_check")) != "ok":
            raise InvalidInputError("The backup's database is damaged.")
    migrate.upgrade(sqlite_url(database))
    with _opened(database) as session:
        files = list(_files(session))
    for path, needed in files:
        if path not in checksums and (needed or (folder / path).exists()):
            _sound_checksum(folder, path)


def back_up(settings: Settings, target: Path) -> None:
    """Safe while serving: files never change, and outlive the rows that name them by a day."""
    _require_embedded(settings)
    live = settings.data_dir / DATABASE_FILE
    if not live.exists():
        raise InvalidInputError(f"{settings.data_dir} has no database. Set LEADLINE_DATA_DIR.")
    if target.exists():
        raise ConflictError(f"{target} exists. Choose another name.")
    Backend(settings).require_migrated()
    with tempfile.TemporaryDirectory(dir=target.parent, prefix=".leadline-") as name:
        snapshot, partial = Path(name, DATABASE_FILE), Path(name, "backup.tar")
        with closing(sqlite3.connect(live)) as source, closing(sqlite3.connect(snapshot)) as copy:
            source.backup(copy)
        with _opened(snapshot) as session:
            files = list(_files(session))
        partial.touch(mode=0o600)
        with tarfile.open(partial, "w", dereference=True) as archive:
            archive.add(snapshot, DATABASE_FILE)
            checksums = {DATABASE_FILE: file_digest(snapshot)}
            for path, needed in files:
                try:
                    checksums[path] = _sound_checksum(settings.data_dir, path)
                    archive.add(settings.data_dir / path, path)
                except FileNotFoundError as error:
                    if needed:
                        raise ConflictError(
                            f"{path} has gone. If something was just deleted, try again."
                        ) from error
                    checksums.pop(path, None)
            (listing := Path(name, _CHECKSUMS)).write_text(json.dumps(checksums))
            archive.add(listing, _CHECKSUMS)
        sync(partial)
        partial.replace(target)


def restore(settings: Settings, backup: Path) -> None:
    _require_embedded(settings)
    folder = settings.data_dir
    if any(folder.glob("*")):
        raise ConflictError(f"{folder} is not empty. Move it away, or set LEADLINE_DATA_DIR.")
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder) as name:
        unpacked = Path(name)
        try:
            with tarfile.open(backup) as archive:
                archive.extractall(unpacked, filter="data")
            _verify(unpacked)
        except (tarfile.TarError, DatabaseError, EOFError, FileNotFoundError, ValueError) as error:
            raise InvalidInputError(f"{backup} is not a whole backup of Leadline.") from error
        for path in unpacked.rglob("*"):
            sync(path)
        for part in ("files", DATABASE_FILE):
            if (unpacked / part).exists():
                shutil.move(unpacked / part, folder / part)
    sync(folder)
