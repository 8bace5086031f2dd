"""Where files are kept, by the settings, and this machine's scratch space."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import unquote, urlsplit

from app.errors import InvalidInputError, UnavailableError
from app.settings import Settings
from app.storage.bucket import Bucket
from app.storage.folder import Folder, untouched_since
from app.storage.reserve import has_room


class Storage:
    def __init__(self, settings: Settings) -> None:
        root, self._bucket = _places(settings)
        self._files = root.resolve() / ("cache" if self._bucket else "files")
        self._scratch = root.resolve() / "scratch"
        for folder in (self._files, self._scratch):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)

    def folder(self, name: str) -> Folder:
        return Folder(self._files / name, self._bucket and self._bucket.within(name))

    def check(self) -> None:
        if not (self._files.is_dir() and self._scratch.is_dir()):
            raise UnavailableError("The folder for files has gone.")
        if self._bucket:
            self._bucket.check()

    def has_room(self) -> bool:
        return has_room(self._scratch)

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        with tempfile.TemporaryDirectory(dir=self._scratch, ignore_cleanup_errors=True) as folder:
            yield Path(folder)

    def clear_local(self, unused_since: float) -> None:
        """Remove what killed processes left behind, and copies of the bucket's files."""
        for folder in untouched_since(self._scratch, unused_since):
            shutil.rmtree(folder, ignore_errors=True)
        for folder in self._files.glob("*") if self._bucket else ():
            for copy in untouched_since(folder, unused_since):
                copy.unlink(missing_ok=True)


def _places(settings: Settings) -> tuple[Path, Bucket | None]:
    if settings.storage_url is None:
        return settings.data_dir, None
    url = urlsplit(settings.storage_url)
    if url.scheme == "s3" and url.netloc and "@" not in url.netloc:
        return settings.data_dir, Bucket(f"{url.netloc}{url.path}".rstrip("/"))
    if url.scheme not in ("", "file") or url.netloc:
        raise InvalidInputError(
            "LEADLINE_STORAGE_URL must be a folder, as in file:///srv/leadline, or a bucket,"
            " as in s3://name/prefix."
        )
    return Path(unquote(url.path) if url.scheme else settings.storage_url), None
