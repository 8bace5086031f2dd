"""Immutable files, named by their content within a competition's folder.

A file is written and synced in a scratch folder first. Keeping it is then a rename, which is
quick enough to happen inside the transaction that commits the row that names it.
"""

import hashlib
import os
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote, urlsplit

from app.errors import InvalidInputError
from app.settings import Settings


@dataclass(frozen=True)
class StagedFile:
    path: Path
    digest: str


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def stage(path: Path, digest: str | None = None) -> StagedFile:
    """Make a finished scratch file durable."""
    with path.open("rb") as file:
        os.fsync(file.fileno())
    return StagedFile(path, digest or file_digest(path))


class Storage:
    def __init__(self, settings: Settings) -> None:
        root = _root(settings).resolve()
        self._files, self._scratch = root / "files", root / "scratch"
        for folder in (self._files, self._scratch):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)

    def folder(self, name: str) -> Path:
        return self._files / name

    def keep(self, folder: str, file: StagedFile) -> None:
        target = self.folder(folder)
        if not target.exists():
            target.mkdir(exist_ok=True)
            _sync_folder(self._files)
        file.path.replace(target / file.digest)
        _sync_folder(target)

    def delete_folder(self, name: str) -> None:
        with suppress(FileNotFoundError):
            shutil.rmtree(self.folder(name))

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        with tempfile.TemporaryDirectory(dir=self._scratch, ignore_cleanup_errors=True) as folder:
            yield Path(folder)

    def clear_scratch(self, older_than_seconds: float) -> None:
        """Remove what killed processes left behind."""
        for folder in self._scratch.iterdir():
            with suppress(FileNotFoundError):
                if folder.stat().st_mtime < time.time() - older_than_seconds:
                    shutil.rmtree(folder)


def _root(settings: Settings) -> Path:
    if settings.storage_url is None:
        return settings.data_dir
    url = urlsplit(settings.storage_url)
    if url.scheme not in ("", "file") or url.netloc:
        raise InvalidInputError(
            "LEADLINE_STORAGE_URL must be a folder, as in file:///srv/leadline."
        )
    return Path(unquote(url.path) if url.scheme else settings.storage_url)


def _sync_folder(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
