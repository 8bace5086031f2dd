"""Keys for results that are only a cache, and that other code or libraries might not reproduce."""

import hashlib
import json
import sys
from functools import cache
from importlib.metadata import distributions
from pathlib import Path

from app import methods

_LIBRARIES = ("numpy", "polars", "scikit-learn", "scipy", "vowpalwabbit", "xgboost", "xgboost-cpu")


def _digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()


@cache
def library_key() -> str:
    """No library promises to read what another of its versions pickled."""
    versions = [each.version for name in _LIBRARIES for each in distributions(name=name)]
    return _digest(sys.version_info[:2], versions)


@cache
def code_key(package: str = "") -> str:
    """For the libraries, and for one package of the methods or for all."""
    sources = sorted((Path(methods.__file__).parent / package).rglob("*.py"))
    return _digest(library_key(), [each.read_bytes().hex() for each in sources])


def input_key(*inputs: object) -> str:
    return _digest(code_key("features/events"), inputs)


def model_key() -> str:
    """A model under another key is still worth loading, if that starts with `library_key`."""
    return library_key() + code_key()
