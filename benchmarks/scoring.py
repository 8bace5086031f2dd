"""From upload to score through HTTP, beside a pandas and scikit-learn scorer in this process.

The peer holds its solution in memory, indexed by id, and stores nothing. Every run scores a fresh
file with its rows shuffled, and the two must agree.
"""

import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
from rich.console import Console
from rich.table import Table
from sklearn.metrics import log_loss, roc_auc_score

from benchmarks.measure import MB, Stopwatch, idle_service, option_parser, watch_memory
from leadline import Client


@dataclass(frozen=True)
class Case:
    rows: int
    text_ids: bool = False
    classes: int = 2


CASES = {
    "20k": Case(20_000),
    "1M": Case(1_000_000),
    "1M-text": Case(1_000_000, text_ids=True),
    "10M": Case(10_000_000),
    "100k-99-classes": Case(100_000, classes=99),
}


def make_solution(case: Case, random: np.random.Generator) -> pl.DataFrame:
    ids = pl.Series(np.arange(case.rows) + 1000)
    if case.text_ids:
        ids = pl.Series([f"{value:016x}" for value in random.integers(2**63, size=case.rows)])
    usage = np.where(random.random(case.rows) < 0.3, "Public", "Private")
    target = random.integers(case.classes, size=case.rows)
    return pl.DataFrame({"id": ids, "target": target, "Usage": usage})


def write_submission(
    solution: pl.DataFrame, case: Case, random: np.random.Generator, path: Path
) -> None:
    target = solution["target"].to_numpy()
    if case.classes == 2:
        columns = {"target": 1 / (1 + np.exp(random.standard_normal(case.rows) - target))}
    else:
        chances = random.random((case.rows, case.classes)) + 3 * np.eye(case.classes)[target]
        chances /= chances.sum(axis=1, keepdims=True)
        columns = {str(label): chances[:, label] for label in range(case.classes)}
    pl.DataFrame({"id": solution["id"], **columns})[random.permutation(case.rows)].write_csv(path)


class PandasScorer:
    def __init__(self, solution_file: Path, metric: Callable[..., float]) -> None:
        self._metric = metric
        solution = pd.read_csv(solution_file, index_col="id")
        self._ids, self._truth = solution.index, solution["target"].to_numpy()
        self._public = (solution["Usage"] == "Public").to_numpy()

    def score(self, path: Path) -> list[float]:
        submission = pd.read_csv(path, index_col="id")
        if submission.dtypes.iloc[0] == "str":
            submission = submission["target"].str.split(expand=True).astype(int)
        rows = self._ids.get_indexer(submission.index)
        values = np.full(submission.shape, np.nan)
        values[rows] = submission.to_numpy()
        if len(rows) != len(self._ids) or rows.min() < 0 or not np.isfinite(values).all():
            raise ValueError("The submission is invalid.")
        values = values[:, 0] if values.shape[1] == 1 else values
        parts = (self._public, ~self._public)
        return [self._metric(self._truth[part], values[part]) for part in parts]


def upload(client: Client, file: Path) -> list[float]:
    return list(client.competition("scoring").submit(file)["exact_scores"].values())


def run_case(name: str, runs: int, seed: int, folder: Path) -> list[str]:
    case, random, watch = CASES[name], np.random.default_rng(seed), Stopwatch()
    solution, file = make_solution(case, random), folder / "submission.csv"
    solution.write_csv(folder / "solution.csv")
    solution.select("id").write_csv(folder / "test.csv")
    peer = PandasScorer(folder / "solution.csv", roc_auc_score if case.classes == 2 else log_loss)

    with idle_service(folder) as (_, client):
        metric = "auc" if case.classes == 2 else "log_loss"
        competition = client.create_competition(slug="scoring", metric=metric)
        for table in ("test", "solution"):
            competition.upload_table(table, folder / f"{table}.csv")
        for _ in range(runs):
            write_submission(solution, case, random, file)
            with watch.step("leadline"):
                ours = upload(client, file)
            with watch.step("pandas"):
                theirs = peer.score(file)
            np.testing.assert_allclose(ours, theirs, rtol=1e-9)

    # A service that has just started holds no memory from earlier work, and must fill its caches.
    with idle_service(folder) as (service, client), watch_memory(service) as memory:
        upload(client, file)
    size, mine, theirs = file.stat().st_size, watch.median("leadline"), watch.median("pandas")
    rise = memory.largest_rise
    return [
        name,
        f"{size / MB:.1f}",
        f"{watch.laps['leadline'][0]:.3f}",
        f"{mine:.3f}",
        f"{theirs:.3f}",
        f"{theirs / mine:.2f}x",
        f"{rise / MB:.0f} ({rise / size:.1f}x)",
    ]


def main() -> None:
    parser = option_parser(__doc__)
    parser.add_argument("--case", action="append", choices=CASES)
    parser.add_argument("--runs", type=int, default=7)
    options = parser.parse_args()
    table = Table("Case", "MB", "First (s)", "Leadline (s)", "pandas (s)", "Ratio", "MB above idle")
    for name in options.case or CASES:
        with tempfile.TemporaryDirectory() as folder:
            table.add_row(*run_case(name, options.runs, options.seed, Path(folder)))
    Console(highlight=False, width=100).print(f"Seed {options.seed}", table)


if __name__ == "__main__":
    main()
