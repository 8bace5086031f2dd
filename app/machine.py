"""The cores and the memory that a process may use, which in a container are not the machine's."""

from contextlib import suppress
from pathlib import Path

import joblib
import psutil

_CONTROL_GROUPS = Path("/sys/fs/cgroup")
_LIMIT_FILES = ("memory.max", "memory/memory.limit_in_bytes")
"""Those of cgroups version 2 and version 1. psutil reads neither."""


def cores() -> int:
    return int(joblib.cpu_count())


def memory_bytes() -> int:
    sizes = [psutil.virtual_memory().total]
    for name in _LIMIT_FILES:
        with suppress(OSError, ValueError):  # With no limit, the file is absent or says "max".
            sizes.append(int((_CONTROL_GROUPS / name).read_text()))
    return min(sizes)


def share_of_memory_in_use() -> float:
    """In a container, the processes in sight are those that count against its limit."""
    whole = psutil.virtual_memory()
    if (limit := memory_bytes()) == whole.total:
        return whole.percent / 100
    sizes = (each.info["memory_info"] for each in psutil.process_iter(["memory_info"]))
    return max(sum(size.rss for size in sizes if size) / limit, whole.percent / 100)
