"""Every metric, from upload to score through HTTP, beside pandas with scikit-learn or SciPy.

The peer is that of the scoring benchmark. Where those libraries lack a metric, it uses NumPy, or
for MAP@k the usual loop.
"""

import tempfile
from pathlib import Path

import numpy as np
import polars as pl

from app.methods.scoring.registry import METRICS
from benchmarks.measure import Stopwatch, competition_of, idle_service, option_parser, print_row
from benchmarks.scoring import PandasScorer
from tests.references import COMPUTED, draw_predictions, draw_truth, reference_of, usual_classes


def write_submission(metric, solution, classes, random, path):
    predictions = draw_predictions(metric, solution["target"].to_numpy(), classes, random)
    if metric.task_type == "ranked_labels":
        column = pl.Series(predictions.astype(int)).cast(pl.List(pl.String)).list.join(" ")
    elif metric.task_type in ("labels", "ordinal"):
        column = predictions.astype(int)
    else:  # A model writes all of a number's digits.
        column = predictions * random.uniform(0.999, 1, len(predictions))
    solution.select("id", target=pl.Series(column))[random.permutation(len(column))].write_csv(path)


def run_metric(client, name, rows, runs, random, folder):
    metric, watch, file = METRICS[name](), Stopwatch(), folder / "submission.csv"
    classes = 2 if metric.task_type == "probabilities" else usual_classes(metric)
    truth = draw_truth(classes, rows, random)
    solution = pl.DataFrame(
        {
            "id": np.arange(rows) + 1000,
            "target": truth.astype(int) if classes else truth,
            "Usage": np.where(random.random(rows) < 0.3, "Public", "Private"),
        }
    )
    tables = {"test": solution.select("id"), "solution": solution}
    competition = competition_of(client, folder, tables, metric=name)
    peer = PandasScorer(folder / "solution.csv", reference_of(metric))
    for _ in range(runs):
        write_submission(metric, solution, classes, random, file)
        with watch.step("leadline"):
            ours = competition.submit(file)["exact_scores"]
        with watch.step("pandas"):
            theirs = peer.score(file)
        np.testing.assert_allclose(list(ours.values()), theirs, rtol=1e-9)
        arrays = truth, draw_predictions(metric, truth, classes, random)
        given = [each.astype(int) if (each % 1 == 0).all() else each for each in arrays]
        with watch.step("our metric"):
            metric.score(*arrays)
        with watch.step("their metric"):
            reference_of(metric)(*given)
    competition.delete()
    mine, theirs = watch.median("leadline"), watch.median("pandas")
    alone = watch.median("their metric") / watch.median("our metric")
    print_row(f"`{name}`", f"{mine:.2f}", f"{theirs:.2f}", f"{theirs / mine:.1f}x", f"{alone:.1f}x")


def main():
    parser = option_parser(__doc__)
    parser.add_argument("--metric", action="append", choices=COMPUTED)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--runs", type=int, default=5)
    options = parser.parse_args()
    print(f"Seed {options.seed}")
    print_row("Metric", "Leadline (s)", "pandas (s)", "Ratio", "The metric alone")
    random = np.random.default_rng(options.seed)
    with tempfile.TemporaryDirectory() as name, idle_service(folder := Path(name)) as (_, client):
        for metric in options.metric or COMPUTED:
            run_metric(client, metric, options.rows, options.runs, random, folder)


if __name__ == "__main__":
    main()
