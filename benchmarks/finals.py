"""Choosing a final among a team's models, through HTTP: the regret of three ways to do it.

The team has six models of a real table, each with out-of-fold predictions and a public score, and
spends no probe. Regret is the chosen file's private loss over the best file's, less one.
"""

import tempfile
from concurrent.futures import ThreadPoolExecutor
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
    {"learning_rate": 0.2, "bagging_fraction": 0.6, "bagging_freq": 1},
)


def play(client, folder, name, seed):
    draw = Draw.of(TABLES[name], seed)
    game, files = Game(client, folder, draw, draw.public()), {}
    for options in MODELS:
        outputs, validated = draw.lightgbm(**{"learning_rate": 0.1} | options)
        files[game.upload(outputs, validated)] = game.private(draw.as_file(outputs))
    result, sign = game.competition.recommend_finals(), METRICS[draw.table.metric]().sign
    listed = [each for each in game.competition.submissions() if each["id"] in files]
    chosen = [result["submissions"][0]] + [
        max(listed, key=lambda each: sign * each[score])["id"]
        for score in ("public_score", "cv_score")
    ]
    losses = {key: draw.loss(score) for key, score in files.items()}
    intervals = [(each["private"], files[each["submission"]]) for each in result["ranking"]]
    held = np.mean([each["low"] <= score <= each["high"] for each, score in intervals])
    return [*(losses[each] / min(losses.values()) - 1 for each in chosen), held]


def main():
    parser = option_parser(__doc__)
    parser.add_argument("--only", action="append", choices=TABLES)
    parser.add_argument("--draws", type=int, default=2)
    options = parser.parse_args()
    print(f"Seeds from {options.seed}")
    print_row("Table", "Recommended", "Best public", "Best validation", "Intervals that held")
    with (
        tempfile.TemporaryDirectory() as folder,
        idle_service(Path(folder)) as (_, client),
        ThreadPoolExecutor(2) as pool,
    ):
        seeds, results = range(options.seed, options.seed + options.draws), []
        runs = {
            name: [pool.submit(play, client, folder, name, seed) for seed in seeds]
            for name in options.only or UNSEEN
        }
        for name, own in runs.items():
            results += (draws := [each.result() for each in own])
            print_row(name, *(f"{each:.2%}" for each in np.mean(draws, axis=0)))
    errors = np.std(results, axis=0, ddof=1) / np.sqrt(len(results))
    means = zip(np.mean(results, axis=0), errors, strict=True)
    print_row("Mean", *(f"{mean:.2%} ± {error:.2%}" for mean, error in means))


if __name__ == "__main__":
    main()
