"""The way in."""

from __future__ import annotations

from collections.abc import Iterator

from typing_extensions import Unpack

from leadline.competition import Competition
from leadline.jobs import Jobs
from leadline.types import CompetitionCreate, CompetitionRead, MetricRead


class Client(Jobs):
    """By default it reads LEADLINE_URL and LEADLINE_TOKEN, or else the local admin token.

    `patience` is how many seconds it keeps trying while the service restarts. `progress` turns the
    bars on or off; by default they show in a terminal or a notebook.
    """

    def __init__(
        self,
        url: str | None = None,
        token: str | None = None,
        *,
        patience: float = 60,
        progress: bool | None = None,
    ) -> None:
        super().__init__(url, token, patience, progress)

    def competitions(self) -> Iterator[CompetitionRead]:
        return self.pages("/v1/competitions")

    def metrics(self) -> Iterator[MetricRead]:
        return self.pages("/v1/metrics")

    def competition(self, slug: str) -> Competition:
        return Competition(self, slug)

    def create_competition(self, **rules: Unpack[CompetitionCreate]) -> Competition:
        """Admin only."""
        self.request("POST", "/v1/competitions", rules)
        return Competition(self, rules["slug"])
