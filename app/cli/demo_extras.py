"""What `leadline demo --keep` adds, so that every page of the dashboard has something to show."""

from collections.abc import Callable
from datetime import UTC, datetime

import numpy as np
import polars as pl

from app.methods.probing.simulation import Simulation
from leadline import Client, Competition

_TEAMS = 8
_ENTRIES = 4
_HOSTED_ROWS = 2000


def fill_dashboard(
    client: Client,
    planned: Competition,
    simulation: Simulation,
    scores: Callable[[bytes], list[float]],
) -> None:
    for recipe in ("bayes_linear", "rfe_elastic_net", "boosting"):
        submission = planned.train(recipe)["submission"]
        planned.post_scores({submission: scores(planned.download(submission))[0]})
    planned.blend()
    planned.rehearse(probes=20)
    planned.probes()
    _host(client, simulation)


def _host(client: Client, simulation: Simulation) -> None:
    """A closed competition among simulated teams. Its public part is small, so the ranks shake."""
    random, rows = np.random.default_rng(0), slice(_HOSTED_ROWS)
    ids = pl.DataFrame({"id": range(_HOSTED_ROWS)})
    hosted = client.create_competition(slug="hosted", metric="auc", public_fraction=0.1, seed=0)
    hosted.upload_table("test", ids)
    hosted.upload_table("solution", ids.with_columns(target=simulation.test_labels[rows]))
    signal = simulation.test[rows] @ simulation.weights
    for number in range(1, _TEAMS + 1):
        token = hosted.create_team(f"Simulated team {number}")["token"]
        with Client(client.url, token) as team:
            for entry in range(1, _ENTRIES + 1):
                guess = signal + random.normal(0, random.uniform(0.6, 1), _HOSTED_ROWS)
                team.competition("hosted").submit(ids.with_columns(target=guess), f"Try {entry}")
    hosted.change_rules(deadline=datetime.now(UTC).isoformat(), confirm=True)
