"""A little of the data folder's disk, set aside so that deleting works when the rest is full."""

import os
import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path

from app.errors import is_disk_full

RESERVE_BYTES = 4 << 20
_LEAST_FREE_BYTES = 1 << 20


def has_room(folder: Path, size: int = _LEAST_FREE_BYTES) -> bool:
    if shutil.disk_usage(folder).free < size:
        return False
    try:
        # A user's quota can be spent on a disk that has room, and only a write shows that.
        with tempfile.TemporaryFile(dir=folder, buffering=0) as file:
            file.write(b"?")
    except OSError as error:
        if is_disk_full(error):
            return False
        raise
    return True


@dataclass(frozen=True)
class Reserve:
    path: Path

    @property
    def is_held(self) -> bool:
        return self.path.exists()

    def hold(self) -> None:
        """Set the space aside, unless that would leave the disk nearly full."""
        if not self.is_held and has_room(self.path.parent, 2 * RESERVE_BYTES):
            # Some file systems would compress zeros away.
            self.path.write_bytes(os.urandom(RESERVE_BYTES))

    def release(self) -> None:
        self.path.unlink(missing_ok=True)
