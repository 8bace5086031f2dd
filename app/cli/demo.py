"""`leadline demo`: the main job, end to end, with this process playing the outside leaderboard."""

import signal
import tempfile
import threading
from contextlib import suppress
from functools import partial
from itertools import count
from pathlib import Path

import polars as pl
from rich.console import Console
from rich.progress import Progress, TaskID
from rich.table import Table

from app.cli.demo_drift import improve_a_model
from app.cli.demo_extras import fill_dashboard
from app.cli.local import local_service
from app.methods.probing.simulation import Simulation, World, simulate
from app.methods.scoring.auc import auc
from app.methods.scoring.display import shown_score
from leadline import Client, Competition
from leadline.competition import ProbeKind

_DECIMALS = 3
_BLENDS = ("raw", "cap", "curve_300", "curve_50", "curve_50_late", "calibrated", "posterior")
_DAILY_LIMIT = 5
_PLANNED = 100


def run_demo(seed: int, output: Path | None, *, keep: bool) -> None:
    console, world = Console(highlight=False, markup=False, soft_wrap=True), World()
    simulation = simulate(world, seed)
    # Leaving by an exception stops the service and removes its folder.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with (
        tempfile.TemporaryDirectory() as folder,
        local_service(Path(folder)) as service,
        Client(service.url, service.token, progress=False) as client,
    ):
        improve_a_model(client, console, seed)
        console.print(
            f"One like Don't Overfit! II: {world.train_rows} training rows, {world.test_rows:,}"
            f" test rows and {world.features} features, of which {world.active_features} matter."
        )
        with console.status(f"Uploading it to {service.url}"):
            one_by_one, planned = (
                _set_up(client, slug, simulation) for slug in ("feature-probes", "planned-probes")
            )
        with Progress(console=console) as progress:
            play = partial(_play, simulation, progress)
            play(one_by_one, progress.add_task("Feature probes", total=world.features), "feature")
            task = progress.add_task("Planned probes", total=_PLANNED)
            for _ in range(_PLANNED // _DAILY_LIMIT):
                if keep:  # The dashboard plots the forecast of each day's blend.
                    planned.blend()
                play(planned, task, "planned", count=_DAILY_LIMIT)
        with console.status("Blending"):
            table, best = _compare(simulation, one_by_one, planned)
        console.print(table)
        path = output or _free_name(best)
        path.write_bytes(best)
        console.print(f"Wrote the last of these to {path}")
        if keep:
            with console.status("Training models and hosting a competition, for the dashboard"):
                fill_dashboard(client, planned, simulation, partial(_scores, simulation))
            console.print(f"Open the dashboard with this link: {service.sign_in_link}")
            console.print(f"Or sign in with the token {service.token}. Ctrl-C deletes it all.")
            with suppress(KeyboardInterrupt):
                threading.Event().wait()


def _compare(
    simulation: Simulation, one_by_one: Competition, planned: Competition
) -> tuple[Table, bytes]:
    """The blends' scores, and the file of the last."""

    def file(competition: Competition, method: str, **options: object) -> bytes:
        return competition.download(competition.blend(method, **options)["submission"])

    rows = [("train only", 0, file(one_by_one, "raw", train_weight=1))]
    rows += [(method, len(simulation.weights), file(one_by_one, method)) for method in _BLENDS]
    rows += [("posterior, planned probes", _PLANNED, last := file(planned, "posterior"))]
    table = Table("Blend", "Probes", "Public AUC", "Private AUC")
    for name, probes, content in rows:
        table.add_row(name, str(probes), *(f"{each:.3f}" for each in _scores(simulation, content)))
    return table, last


def _set_up(client: Client, slug: str, simulation: Simulation) -> Competition:
    competition = client.create_competition(
        slug=slug,
        metric="auc",
        public_fraction=simulation.public.mean(),
        score_decimals=_DECIMALS,
    )
    tables = simulation.tables()
    for name in ("train", "test", "sample_submission"):
        competition.upload_table(name, pl.DataFrame(tables[name]))
    return competition


def _play(
    simulation: Simulation,
    progress: Progress,
    competition: Competition,
    task: TaskID,
    kind: ProbeKind,
    **options: object,
) -> None:
    for probe, file in competition.files(competition.probes(kind, **options)["submissions"]):
        competition.post_scores({probe["id"]: _scores(simulation, file)[0]})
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
