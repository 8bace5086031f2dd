"""`auto` beside AutoGluon's tree models, from CSV files to a submission file.

Figures are Leadline's loss and time over AutoGluon's. Leadline's time is through HTTP, from the
first upload to the download. AutoGluon's leaves out its imports.
"""

import json
import subprocess
import tempfile
from pathlib import Path

import numpy as np

from app.methods.scoring.registry import METRICS
from benchmarks.measure import UV, idle_service, option_parser, print_row, timed
from benchmarks.real_probing import Game
from benchmarks.real_tables import INFORMED_THE_DESIGN, ONLY_FOR_MODELS, TABLES, Draw

ENVIRONMENT = UV.parents[1] / "autogluon"
PACKAGE = "autogluon.tabular[lightgbm,catboost,xgboost]==1.6.3"
ALSO_INFORMED = ("births", "colleges")
RUNS = {
    "default": ({}, {}),
    "best": ({"time_limit": 30}, {"presets": "best", "time_limit": 60}),
}


def install_autogluon():
    """It has no build for the Python that Leadline needs."""
    if not ENVIRONMENT.exists():
        subprocess.run([UV, "venv", "--python", "<3.14", ENVIRONMENT], check=True)
        subprocess.run([UV, "pip", "install", "--python", ENVIRONMENT, PACKAGE], check=True)


def autogluon(draw, folder, options):
    """Give its file for the tables in this folder, and its seconds."""
    task = {
        "metric": draw.table.metric,
        "targets": draw.table.targets.split(),
        "classes": draw.classes,
        "wants_labels": METRICS[draw.table.metric].task_type == "labels",
        "options": options,
    }
    script = Path(__file__).with_name("autogluon_run.py")
    command = [ENVIRONMENT / "bin" / "python", "-P", script, folder, json.dumps(task)]
    printed = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    return np.loadtxt(folder / "autogluon.csv", delimiter=","), float(printed.split()[-1])


def race(client, table, seed, run):
    """Give both losses, and both times."""
    draw, (ours, theirs) = Draw.of(table, seed), RUNS[run]
    with tempfile.TemporaryDirectory() as folder:

        def leadline():
            game = Game(client, folder, draw, draw.public())
            return game.file(game.competition.train(**ours)["submission"])

        results = timed(leadline), autogluon(draw, next(Path(folder).iterdir()), theirs)
    files, seconds = zip(*results, strict=True)
    return *(draw.loss(draw.score(each, slice(None))) for each in files), *seconds


def main():
    parser = option_parser(__doc__)
    parser.add_argument("--only", action="append", choices=TABLES | ONLY_FOR_MODELS)
    parser.add_argument("--run", choices=RUNS, default="default")
    options = parser.parse_args()
    install_autogluon()
    print(f"Seed {options.seed}. A star marks the tables that informed the design.")
    print_row("Table", "Metric", "Loss ratio", "Leadline (s)", "AutoGluon (s)", "Time ratio")
    ratios = {"Shuffled rows": [], "Later test rows": []}
    with tempfile.TemporaryDirectory() as folder, idle_service(Path(folder)) as (_, client):
        for name in options.only or TABLES | ONLY_FOR_MODELS:
            table = (TABLES | ONLY_FOR_MODELS)[name]
            ours, theirs, *seconds = race(client, table, options.seed, options.run)
            loss, time = ours / theirs, seconds[0] / seconds[1]
            ratios["Later test rows" if table.time else "Shuffled rows"].append((loss, time))
            print_row(
                f"`{name}`" + " *" * (name in INFORMED_THE_DESIGN or name in ALSO_INFORMED),
                f"`{table.metric}`",
                f"{loss:.3f}",
                *(f"{each:.1f}" for each in seconds),
                f"{time:.2f}",
            )
    for title, some in ratios.items():
        if some:
            loss, time = np.exp(np.log(some).mean(axis=0))
            print(f"{title}: loss {loss:.3f}, at worst {np.max(some, 0)[0]:.3f}; time {time:.2f}")


if __name__ == "__main__":
    main()
