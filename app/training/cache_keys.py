"""Keys for results that may be used again only by the code that computed them."""

import hashlib
import json
import platform
from functools import cache
from importlib.metadata import version
from pathlib import Path

from app import methods

_LIBRARIES = ("numpy", "polars", "scikit-learn", "scipy", "vowpalwabbit")


@cache
def code_key() -> str:
    digest = hashlib.sha256(str([platform.python_version(), *map(version, _LIBRARIES)]).encode())
    for source in sorted(Path(methods.__file__).parent.rglob("*.py")):
        digest.update(source.read_bytes())
    return digest.hexdigest()


def input_key(*inputs: object) -> str:
    return hashlib.sha256(json.dumps([code_key(), *inputs], sort_keys=True).encode()).hexdigest()
