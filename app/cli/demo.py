"""`leadline demo`: the main job, end to end, with this process playing the outside leaderboard."""

import tempfile
from itertools import count
from pathlib import Path

import polars as pl
from rich.console import Console
from rich.progress import track
from rich.table import Table

from app.cli.local import local_service
from app.client import Client, Competition
from app.methods.probing.simulation import Simulation, World, simulate
from app.methods.scoring.auc import auc
from app.methods.scoring.display import shown_score

_DECIMALS = 3
_BLENDS = ("raw", "cap", "curve_300", "curve_50", "curve_50_late")
_SAVED = "curve_50"


def run_demo(seed: int, output: Path | None) -> None:
    console, world = Console(highlight=False), World()
    simulation = simulate(world, seed)
    console.print(
        f"A simulated competition: {world.train_rows} training rows, {world.test_rows:,} test rows"
        f" and {world.features} features, of which {world.active_features} matter."
    )
    with (
        tempfile.TemporaryDirectory() as folder,
        local_service(Path(folder)) as service,
        Client(service.url, service.token) as client,
    ):
        with console.status(f"Uploading it to {service.url}"):
            competition = client.create_competition(
                "demo",
                metric="auc",
                public_fraction=world.public_fraction,
                score_decimals=_DECIMALS,
            )
            _upload(competition, simulation, Path(folder))
            probes = competition.probes()
        for submission, file in track(probes.items(), "Submitting probes", console=console):
            competition.post_scores({submission: _scores(simulation, file)[0]})

        blends = {"train only": competition.blend("raw", train_weight=1)}
        blends |= {method: competition.blend(method) for method in _BLENDS}
        files = {name: competition.download(blend["submission"]) for name, blend in blends.items()}

    table = Table("Blend", "Probes", "Public AUC", "Private AUC")
    for name, file in files.items():
        public, private = _scores(simulation, file)
        used = 0 if name == "train only" else len(probes)
        table.add_row(name, str(used), f"{public:.3f}", f"{private:.3f}")
    console.print(table)
    path = output or _free_name(files[_SAVED])
    path.write_bytes(files[_SAVED])
    console.print(f"Wrote the {_SAVED} blend to {path}", markup=False)


def _upload(competition: Competition, simulation: Simulation, folder: Path) -> None:
    for name, columns in simulation.tables().items():
        pl.DataFrame(columns).write_csv(folder / name)
        competition.upload_table(name, folder / name)


def _scores(simulation: Simulation, file: bytes) -> list[float]:
    """Public and private, as the outside leaderboard would show them."""
    predictions = pl.read_csv(file).sort("id")["target"].to_numpy()
    return [
        shown_score(auc(simulation.test_labels[rows], predictions[rows]), _DECIMALS, "truncate")
        for rows in (simulation.public, ~simulation.public)
    ]


def _free_name(content: bytes) -> Path:
    """The user may keep a real submission.csv in this folder."""
    paths = (Path(f"submission{f'-{number}' * (number > 1)}.csv") for number in count(1))
    return next(path for path in paths if not path.exists() or path.read_bytes() == content)
