"""One competition's files.

A file is written and synced in a scratch folder first. Keeping it is then a rename, which is
quick enough to happen inside the transaction that commits the row that names it. With a bucket,
the bucket has the files, and the local folder is a cache.
"""

import hashlib
import os
import shutil
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from uuid import uuid4

from app.storage.bucket import Bucket


@dataclass(frozen=True)
class StagedFile:
    path: Path
    digest: str


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def stage(path: Path, digest: str | None = None) -> StagedFile:
    """Make a finished scratch file durable."""
    sync(path)
    return StagedFile(path, digest or file_digest(path))


def sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


@dataclass(frozen=True)
class Folder:
    local: Path
    bucket: Bucket | None = None

    def file(self, digest: str) -> LazyFile:
        return LazyFile(self, digest)

    def fetch(self, digest: str) -> Path:
        path = self.local / digest
        if self.bucket:
            try:
                os.utime(path)  # The cache drops what has not been used for long.
            except FileNotFoundError:
                self._download(self.bucket, path)
        return path

    def _download(self, bucket: Bucket, path: Path) -> None:
        self.local.mkdir(exist_ok=True)
        partial = self.local / f"partial-{uuid4().hex}"
        try:
            bucket.get(path.name, partial)
            sync(partial)
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)

    def stage(self, path: Path, digest: str | None = None) -> StagedFile:
        """Stage a file that may be large, so that its way to the bucket holds no lock."""
        staged = stage(path, digest)
        if self.bucket and not self.bucket.has(staged.digest):
            self.bucket.put(staged.digest, path)
        return staged

    def keep(self, file: StagedFile) -> None:
        """Put a file in its place, unless one has that name already: a kept file never changes.

        Call it under the competition's lock, which the clean-up takes too.
        """
        target = self.local / file.digest
        if self.bucket and not self.bucket.has(file.digest):
            self.bucket.put(file.digest, target if target.exists() else file.path)
        if target.exists():
            return
        if not self.local.exists():
            self.local.mkdir(exist_ok=True)
            sync(self.local.parent)
        file.path.replace(target)
        sync(self.local)

    def written_before(self, moment: float) -> set[str]:
        if self.bucket:
            return self.bucket.written_before(moment)
        return {path.name for path in untouched_since(self.local, moment)}

    def remove(self, digest: str) -> None:
        if self.bucket:
            self.bucket.remove(digest)
        (self.local / digest).unlink(missing_ok=True)

    def delete(self) -> None:
        shutil.rmtree(self.local, ignore_errors=True)
        if self.bucket:
            self.bucket.clear()


@dataclass(frozen=True)
class LazyFile:
    """It is fetched only when its path is asked for."""

    folder: Folder
    name: str

    def __fspath__(self) -> str:
        return str(self.folder.fetch(self.name))


def untouched_since(folder: Path, moment: float) -> list[Path]:
    found = []
    for path in folder.glob("*"):
        with suppress(FileNotFoundError):
            if path.stat().st_mtime < moment:
                found.append(path)
    return found
