"""The few shapes that a competition's routes come in."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, Literal, TypedDict
from urllib.parse import quote

from leadline.files import Place, Table
from leadline.jobs import FIRST_WAIT_SECONDS, Jobs
from leadline.types import JobRead


class Reading(TypedDict, total=False):
    """What settles a file that could be read in more than one way."""

    header: list[str]
    column_types: Mapping[str, Literal["number", "date", "text"]]
    date_order: Literal["day_first", "month_first"]
    decimal: Literal["point", "comma"]


def _listed(names: list[str]) -> list[str]:
    """The service splits each at its commas, unless it is quoted."""
    return ['"{}"'.format(name.replace('"', '""')) for name in names]


def as_query(reading: Reading) -> dict[str, Any]:
    types = [f"{name}:{kind}" for name, kind in reading.get("column_types", {}).items()]
    return {**reading, "header": _listed(reading.get("header", [])), "column_types": _listed(types)}


class Routes:
    def __init__(self, client: Jobs, slug: str) -> None:
        self._client, self.slug = client, slug
        self.path = f"/v1/competitions/{quote(slug, safe='')}"

    def __repr__(self) -> str:
        return f"<Competition {self.slug!r} at {self._client.url}>"

    def _call(self, method: str, route: str, json: object = None, **options: Any) -> Any:
        response = self._client.request(method, f"{self.path}/{route}".rstrip("/"), json, **options)
        return response.json() if method != "DELETE" else None

    def _pages(self, route: str, **query: Any) -> Iterator[Any]:
        return self._client.pages(f"{self.path}/{route}", **query)

    def _content(self, route: str, **query: Any) -> bytes:
        return self._client.request("GET", f"{self.path}/{route}", **query).content

    def _save(self, route: str, target: Place, **query: Any) -> Path:
        return self._client.save(f"{self.path}/{route}", target, **query)

    def start(self, route: str, **body: object) -> JobRead:
        """Start any job, as in `start("models", recipe="boosting")`, and do not wait for it."""
        job: JobRead = self._call("POST", route, body)
        return job

    def _run(self, route: str, body: object = None, file: Table | None = None, **query: Any) -> Any:
        job = self._call("POST", route, body, file=file, wait=FIRST_WAIT_SECONDS, **query)
        return self._client.wait(job)
