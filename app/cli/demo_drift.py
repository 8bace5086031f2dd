"""The demo's first part: probes improve a team's best model, in a competition that drifts."""

from collections.abc import Sequence

import numpy as np
import polars as pl
from rich.console import Console
from rich.table import Table

from app.methods.probing.drift_simulation import simulate_drift
from app.methods.scoring.squared_errors import Rmse
from leadline import Client

_TRAIN_ROWS, _TEST_ROWS, _PUBLIC_FRACTION = 3000, 4000, 0.3
_DAILY_LIMIT, _DAYS = 5, 4


def improve_a_model(client: Client, console: Console, seed: int) -> None:
    world = simulate_drift(seed, _TRAIN_ROWS, _TEST_ROWS)
    public = np.random.default_rng(seed).permutation(_TEST_ROWS) < _PUBLIC_FRACTION * _TEST_ROWS
    console.print(
        f"A simulated competition of rents: {_TRAIN_ROWS:,} training rows, and {_TEST_ROWS:,} later"
        " test rows in which prices have moved."
    )
    competition = client.create_competition(
        slug="rents",
        metric="rmse",
        target="rent",
        public_fraction=_PUBLIC_FRACTION,
        daily_limit=_DAILY_LIMIT,
    )
    competition.upload_table(
        "train", world.train.with_columns(rent=world.train_prices).with_row_index("id")
    )
    competition.upload_table("test", world.test.with_row_index("id", _TRAIN_ROWS))

    def scores(submission: int) -> list[float]:
        rents = pl.read_csv(competition.download(submission)).sort("id")["rent"].to_numpy()
        return [
            round(Rmse().score(world.test_prices[rows], rents[rows]), 5)
            for rows in (public, ~public)
        ]

    def submit(submissions: Sequence[int]) -> None:
        competition.post_scores({each: scores(each)[0] for each in submissions})

    table = Table("File", "Probes", "Public RMSE", "Private RMSE")
    with console.status("Training the team's model"):
        submit([model := competition.train("boosting", rounds=200, leaves=16)["submission"]])
    table.add_row("the team's boosting", "0", *(f"{each:.1f}" for each in scores(model)))
    with console.status("Probing and blending"):
        for day in range(1, _DAYS + 1):
            submit(competition.probes(count=_DAILY_LIMIT)["submissions"])
            blend = competition.blend()
            if day in (1, _DAYS):
                shown = (f"{each:.1f}" for each in scores(blend["submission"]))
                table.add_row("blend", str(day * _DAILY_LIMIT), *shown)
    console.print(table)
    console.print(
        "The board corrected:", "; ".join(each["text"] for each in blend["corrections"][:4])
    )
    console.print()
