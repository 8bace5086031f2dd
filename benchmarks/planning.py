"""Rounds of five planned probes through HTTP: the time of each, and the largest process."""

import statistics
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
from scipy.special import expit

from app.methods.probing.simulation import Simulation, World, simulate
from app.methods.scoring.auc import auc
from benchmarks.measure import (
    MB,
    Stopwatch,
    competition_of,
    idle_service,
    option_parser,
    timed,
    watch_memory,
)
from leadline import Client, Competition

SHAPES = {
    "usual": (19_750, 300),
    "tall": (197_500, 300),
    "wide": (19_750, 3000),
    "taller": (500_000, 50),
}
NONLINEAR_SHAPES = {"nonlinear": (20_000, 300), "nonlinear-tall": (500_000, 50)}
PROBES = 150


def play_round(client: Client, simulation: Simulation, count: int, watch: Stopwatch) -> None:
    competition, public = Competition(client, "planning"), simulation.public
    with watch.step("round"):
        result = competition.probes(count=count)
    files = {
        each: pl.read_csv(competition.download(each))["target"].to_numpy()
        for each in result["submissions"]
    }
    competition.post_scores(
        {
            each: round(auc(simulation.test_labels[public], file[public]), 3)
            for each, file in files.items()
        }
    )


def run_shape(name: str, seed: int, folder: Path) -> None:
    rows, features = SHAPES[name]
    simulation, watch = simulate(World(test_rows=rows, features=features), seed), Stopwatch()
    with idle_service(folder) as (service, client):
        competition = client.create_competition(
            slug="planning",
            metric="auc",
            public_fraction=0.1,
            score_decimals=3,
            score_rounding="round",
        )
        for table, columns in simulation.tables().items():
            pl.DataFrame(columns).write_csv(folder / table)
            competition.upload_table(table, folder / table)
        # The large shapes reach their 150 scores in bigger steps.
        counts = [5] * (PROBES // 5 + 1) if name == "usual" else [5, 45, 50, 50, 5]
        for count in counts:
            play_round(client, simulation, count, watch)
        with watch_memory(service) as memory:
            play_round(client, simulation, 5, Stopwatch())
    laps = watch.laps["round"]
    spread = f", median {statistics.median(laps):.2f} s, slowest {max(laps):.2f} s" * (
        name == "usual"
    )
    print(
        f"{rows:,} x {features:,}: first {laps[0]:.2f} s, after {PROBES} scores {laps[-1]:.2f} s"
        f"{spread}; largest process {memory.largest / MB:.0f} MB"
    )


def run_nonlinear(rows: int, features: int, seed: int, folder: Path) -> None:
    """As many training rows as test rows, and a team that has a model's file."""
    random = np.random.default_rng(seed)
    columns = random.standard_normal((features, 2 * rows)).round(3)
    signal = columns[0] * columns[1] + np.sin(2 * columns[2]) + columns[3:23].sum(axis=0) / 4
    labels, public = signal + random.logistic(size=2 * rows) > 0, random.random(rows) < 0.3
    table = pl.DataFrame(columns.T).with_row_index("id")
    tables = {"train": table[rows:].with_columns(target=labels[rows:]), "test": table[:rows]}
    with idle_service(folder) as (service, client):
        competition = competition_of(client, folder, tables, metric="auc", public_fraction=0.3)

        def score(submissions):
            for each in submissions:
                file = pl.read_csv(competition.download(each))["target"].to_numpy()
                competition.post_scores({each: round(auc(labels[:rows][public], file[public]), 5)})

        own = table[:rows].select("id", target=expit(signal[:rows] + random.normal(0, 0.5, rows)))
        score([competition.submit(own)["id"]])
        laps = []
        with watch_memory(service, every=0.2) as memory:
            for _ in range(5):
                result, seconds = timed(competition.probes, count=5)
                score(result["submissions"])
                laps.append(seconds)
            _, blending = timed(competition.blend)
    print(
        f"{rows:,} x {features:,}, nonlinear: first {laps[0]:.1f} s, with the quick models; then"
        f" {min(laps[1:]):.2f} to {max(laps[1:]):.2f} s; a blend {blending:.2f} s; largest process"
        f" {memory.largest / MB:.0f} MB"
    )


def main() -> None:
    parser = option_parser(__doc__)
    parser.add_argument("--shape", action="append", choices=SHAPES | NONLINEAR_SHAPES)
    options = parser.parse_args()
    print(f"Seed {options.seed}")
    for name in options.shape or SHAPES | NONLINEAR_SHAPES:
        with tempfile.TemporaryDirectory() as folder:
            if name in SHAPES:
                run_shape(name, options.seed, Path(folder))
            else:
                run_nonlinear(*NONLINEAR_SHAPES[name], options.seed, Path(folder))


if __name__ == "__main__":
    main()
