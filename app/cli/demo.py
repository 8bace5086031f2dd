"""`leadline demo`: the main job, end to end, with this process playing the outside leaderboard."""

import tempfile
from functools import partial
from itertools import count
from pathlib import Path

import polars as pl
from rich.console import Console
from rich.progress import Progress, TaskID
from rich.table import Table

from app.cli.local import local_service
from app.client import Client, Competition
from app.methods.probing.simulation import Simulation, World, simulate
from app.methods.scoring.auc import auc
from app.methods.scoring.display import shown_score

_DECIMALS = 3
_BLENDS = ("raw", "cap", "curve_300", "curve_50", "curve_50_late", "calibrated", "posterior")
_DAILY_LIMIT = 5
_PLANNED = 100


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
            one_by_one, planned = (
                _set_up(client, slug, simulation, Path(folder)) for slug in ("features", "planned")
            )
        with Progress(console=console) as progress:
            play = partial(_play, simulation, progress)
            play(one_by_one, progress.add_task("Feature probes", total=world.features))
            task = progress.add_task("Planned probes", total=_PLANNED)
            for _ in range(_PLANNED // _DAILY_LIMIT):
                play(planned, task, kind="planned")

        def file(competition: Competition, method: str, **options: object) -> bytes:
            return competition.download(competition.blend(method, **options)["submission"])

        with console.status("Blending"):
            rows = [("train only", 0, file(one_by_one, "raw", train_weight=1))]
            rows += [(method, world.features, file(one_by_one, method)) for method in _BLENDS]
            rows += [("posterior, planned probes", _PLANNED, saved := file(planned, "posterior"))]

    table = Table("Blend", "Probes", "Public AUC", "Private AUC")
    for name, probes, content in rows:
        table.add_row(
            name, str(probes), *(f"{score:.3f}" for score in _scores(simulation, content))
        )
    console.print(table)
    path = output or _free_name(saved)
    path.write_bytes(saved)
    console.print(f"Wrote the last of these to {path}", markup=False)


def _set_up(client: Client, slug: str, simulation: Simulation, folder: Path) -> Competition:
    competition = client.create_competition(
        slug,
        metric="auc",
        public_fraction=simulation.public.mean(),
        score_decimals=_DECIMALS,
        daily_limit=_DAILY_LIMIT,
    )
    for name, columns in simulation.tables().items():
        pl.DataFrame(columns).write_csv(folder / name)
        competition.upload_table(name, folder / name)
    return competition


def _play(
    simulation: Simulation,
    progress: Progress,
    competition: Competition,
    task: TaskID,
    kind: str = "feature",
) -> None:
    for submission, file in competition.probes(kind).items():
        competition.post_scores({submission: _scores(simulation, file)[0]})
        progress.advance(task)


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
