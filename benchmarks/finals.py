"""Choosing a final among a team's models, through HTTP: the regret of three ways to do it.

The team has six models of a real table, each with out-of-fold predictions and a public score, and
spends no probe. Regret is the chosen file's private loss over the best file's, less one.
"""

import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np

from app.methods.scoring.registry import METRICS
from benchmarks.measure import idle_service, option_parser, print_row
from benchmarks.real_probing import Game
from benchmarks.real_tables import TABLES, UNSEEN, Draw

MODELS = (
    {},
    {"num_leaves": 4},
    {"num_leaves": 12, "feature_fraction": 0.4},
    {"num_leaves": 80, "min_data_in_leaf": 5},
    {"extra_trees": True},
    {"learning_rate": 0.3, "bagging_fraction": 0.6, "bagging_freq": 1},
)


def play(client, folder, name, seed, boards):
    """The files stay, and their public rows are drawn anew for each board."""
    draw, files = Draw.of(TABLES[name], seed), {}
    game = Game(client, folder, draw, draw.public())
    for options in MODELS:
        outputs, validated = draw.lightgbm(**{"learning_rate": 0.15} | options)
        files[game.upload(outputs, validated)] = draw.as_file(outputs)
    return np.mean(
        [choose(game, files, replace(draw, seed=seed + at).public()) for at in range(boards)],
        axis=0,
    )


def choose(game, files, public):
    game.public, draw = public, game.draw
    game.score(files)
    result, sign = game.competition.recommend_finals(), METRICS[draw.table.metric]().sign
    listed = [each for each in game.competition.submissions() if each["id"] in files]
    chosen = [result["submissions"][0]] + [
        max(listed, key=lambda each: sign * each[score])["id"]
        for score in ("public_score", "cv_score")
    ]
    scores = {key: game.private(file) for key, file in files.items()}
    losses = {key: draw.loss(score) for key, score in scores.items()}
    intervals = [(each["private"], scores[each["submission"]]) for each in result["ranking"]]
    held = np.mean([each["low"] <= score <= each["high"] for each, score in intervals])
    return [*(losses[each] / min(losses.values()) - 1 for each in chosen), held]


def main():
    parser = option_parser(__doc__)
    parser.add_argument("--only", action="append", choices=TABLES)
    parser.add_argument("--boards", type=int, default=8)
    options = parser.parse_args()
    print(f"Seeds from {options.seed}")
    print_row("Table", "Recommended", "Best public", "Best validation", "Intervals that held")
    with (
        tempfile.TemporaryDirectory() as folder,
        idle_service(Path(folder)) as (_, client),
        ThreadPoolExecutor(2) as pool,
    ):
        runs = {
            name: pool.submit(play, client, folder, name, options.seed + 100 * at, options.boards)
            for at, name in enumerate(options.only or UNSEEN)
        }
        results = []
        for name, run in runs.items():
            results.append(run.result())
            print_row(name, *(f"{each:.2%}" for each in results[-1]))
    errors = np.std(results, axis=0, ddof=1) / np.sqrt(len(results))
    means = zip(np.mean(results, axis=0), errors, strict=True)
    print_row("Mean", *(f"{mean:.2%} ± {error:.2%}" for mean, error in means))


if __name__ == "__main__":
    main()
