"""A prefix in an S3-compatible store. The usual AWS_* variables give its address and keys."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from app.errors import InvalidInputError, UnavailableError

# S3 expects its clients to try again after a 500 or a 503, which only botocore's retries do.
_CLIENT = {"connect_timeout": 5, "retries": {"mode": "standard", "total_max_attempts": 4}}


@contextmanager
def _store() -> Iterator[Any]:
    try:
        from botocore.exceptions import BotoCoreError, ClientError
        from s3fs import S3FileSystem
    except ImportError as error:
        raise InvalidInputError("An s3:// storage URL needs Leadline's `s3` extra.") from error
    # fsspec keeps one instance for each process and thread.
    store = S3FileSystem(use_listings_cache=False, config_kwargs=_CLIENT)
    store.retries = 1  # Its own would multiply botocore's.
    try:
        yield store
    except (OSError, BotoCoreError, ClientError) as error:
        if isinstance(error, FileNotFoundError) or getattr(error, "errno", 0) == errno.ENOSPC:
            raise
        raise UnavailableError(f"The file store cannot be used ({error}).") from error


@dataclass(frozen=True)
class Bucket:
    prefix: str
    """The bucket's name, and perhaps a path in it."""

    def within(self, name: str) -> Bucket:
        return Bucket(self._key(name))

    def _key(self, name: str) -> str:
        return f"{self.prefix}/{name}"

    def check(self) -> None:
        name = self.prefix.partition("/")[0]
        try:
            with _store() as store:
                store.call_s3("head_bucket", Bucket=name)
        except FileNotFoundError as error:
            raise UnavailableError(f"The file store has no bucket `{name}`. Make it.") from error

    def has(self, name: str) -> bool:
        with _store() as store, suppress(FileNotFoundError):
            store.info(self._key(name))
            return True
        return False

    def get(self, name: str, target: Path) -> None:
        with _store() as store:
            store.get_file(self._key(name), str(target))

    def put(self, name: str, source: Path) -> None:
        with _store() as store:
            store.put_file(str(source), self._key(name))

    def remove(self, name: str) -> None:
        with _store() as store, suppress(FileNotFoundError):
            store.rm_file(self._key(name))

    def written_before(self, moment: float) -> set[str]:
        with _store() as store:
            found = store.find(self.prefix, detail=True)
        return {
            key.rpartition("/")[2]
            for key, about in found.items()
            if about["LastModified"].timestamp() < moment
        }

    def clear(self) -> None:
        with _store() as store:
            if keys := store.find(self.prefix):
                store.rm(keys)
