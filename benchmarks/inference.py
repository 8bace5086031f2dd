"""How much each way of probing learns, as private scores over many seeds, with paired errors."""

import argparse
import secrets
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np
from pydantic import TypeAdapter

from app.methods.arrays import Floats
from app.methods.inference.data import Files
from app.methods.inference.dataset import Dataset
from app.methods.inference.forecast import forecast
from app.methods.probing import fitting
from app.methods.probing.blends.method import BlendMethod
from app.methods.probing.knowledge import Knowledge
from app.methods.probing.rehearsal import Rehearsal, Truth
from app.methods.probing.simulation import World
from app.probing.schemas.blends import BlendRequest
from benchmarks import worlds
from benchmarks.chart import draw_curves
from benchmarks.worlds import mean_and_error, over_seeds

PUBLISHED = ("cap", "curve_300", "curve_50", "curve_50_late")
CHECKPOINTS = (0, 30, 50, 60, 70, 80, 100, 150)


def blend(name: str, **options: object) -> BlendMethod:
    return TypeAdapter(BlendRequest).validate_python({"method": name, **options})


def file_of(knowledge: Knowledge, name: str, **options: object) -> Floats:
    return blend(name, **options).fit(knowledge, lambda _: None).predictions


def private_score(game: Rehearsal, name: str) -> float:
    return game.scores(file_of(game.knowledge, name))[1]


def with_public_labels(dataset: Dataset, truth: Truth, game: Rehearsal) -> float:
    """The limit of all probing: the same fit, had the public rows been training rows."""
    train, test = dataset.numbers(dataset.names)
    targets = np.r_[dataset.targets, truth.targets[truth.public]]
    more = Dataset.of(np.r_[train, test[truth.public]], targets, test)
    knowledge = replace(game.knowledge, dataset=more, scored=[], files=Files.of([]))
    return game.scores(fitting.fit(knowledge).predictions())[1]


def covered(game: Rehearsal, seed: int) -> list[list[bool]]:
    """Whether the public and private intervals hold, for a good, a fair and a random file."""
    knowledge = game.prepared()
    posterior, features = (
        fitting.fit(knowledge),
        knowledge.dataset.features,
    )
    direction = features.combine(np.random.default_rng(seed).standard_normal(len(features.mean)))
    files = [
        posterior.predictions(),
        file_of(knowledge, "posterior", train_weight=1),
        posterior.predictions(direction[None] / direction.std()),
    ]
    found, actual = (
        forecast(posterior, Files.of(files)),
        np.transpose(list(map(game.scores, files))),
    )
    return [
        ((part.ends[0] <= scores) & (scores <= part.ends[1])).tolist()
        for part, scores in zip((found.public, found.private), actual, strict=True)
    ]


def feature_run(world: World, seed: int) -> dict[str, object]:
    """One feature at a time, in order of train AUC."""
    dataset, truth, game = worlds.simulated_game(world, seed)
    probes, curve, coverage = game.feature_probes(), [], []
    for before, after in zip((0, *CHECKPOINTS), (*CHECKPOINTS, 300), strict=True):
        for probe in islice(probes, after - before):
            game.submit(*probe)
        curve.append(private_score(game, "posterior"))
        if after in (0, 100, 300):
            coverage.append(covered(game, seed))
    blends = {name: private_score(game, name) for name in (*PUBLISHED, "calibrated")}
    limit = with_public_labels(dataset, truth, game)
    return blends | {"posterior": curve.pop(), "curve": curve, "limit": limit, "coverage": coverage}


def planned_run(world: World, metric: str, seed: int) -> dict[str, object]:
    dataset, truth, game = worlds.simulated_game(world, seed, metric)
    curve, coverage = [], []
    for point in game.play("planned", blend("posterior"), CHECKPOINTS[-1], 5, seed):
        if point.probes in CHECKPOINTS:
            curve.append(point.private)
        if point.probes in (30, 150):
            coverage.append(covered(game, seed))
    return {"curve": curve, "coverage": coverage, "limit": with_public_labels(dataset, truth, game)}


def real_table_run(features: Floats, labels: Floats, seed: int) -> dict[str, float]:
    game = worlds.real_game(features, labels, seed)
    for probe in game.feature_probes():
        game.submit(*probe)
    return {name: private_score(game, name) for name in (*PUBLISHED, "posterior")}


def stacked(runs: Sequence[dict[str, object]]) -> dict[str, Floats]:
    return {key: np.array([run[key] for run in runs]) for key in runs[0]}


def best_of(runs: dict[str, Floats], names: Sequence[str]) -> str:
    return max(names, key=lambda name: runs[name].mean())


def report_coverage(*coverages: Floats) -> None:
    public, private = np.concatenate(coverages, axis=1).mean(axis=(0, 1, 3))
    print(f"  90% intervals cover: public {public:.0%}, private {private:.0%}")


def simulated(seeds: Sequence[int], only: Sequence[str] | None, chart: Path | None) -> None:
    panels = {}
    known = worlds.all_worlds()
    for name in only or known:
        world = known[name]
        single = stacked(over_seeds(partial(feature_run, world), seeds))
        planned = stacked(over_seeds(partial(planned_run, world, "auc"), seeds))
        rival, best = best_of(single, ("cap", "curve_50")), best_of(single, PUBLISHED)
        print(f"\n{name}: limit {single['limit'].mean():.4f}; planned gaps are to {rival}")
        for method in (*PUBLISHED, "calibrated", "posterior"):
            gap = mean_and_error(single[method] - single[best], "+")
            print(f"  300 features, {method}: {single[method].mean():.4f} ({gap} on {best})")
        for count, ours, theirs in zip(
            CHECKPOINTS, planned["curve"].T, single["curve"].T, strict=True
        ):
            gap = mean_and_error(ours - single[rival], "+")
            print(f"  {count}: planned {ours.mean():.4f} ({gap}), single {theirs.mean():.4f}")
        report_coverage(single["coverage"], planned["coverage"])
        panels[name] = (
            planned["curve"].mean(axis=0),
            single["curve"].mean(axis=0),
            single[rival].mean(),
        )
    if chart:
        draw_curves(CHECKPOINTS, panels, chart)


def other_metrics(seeds: Sequence[int]) -> None:
    for metric in ("log_loss", "rmse"):
        runs = stacked(
            over_seeds(partial(planned_run, worlds.WORLDS["20 features"], metric), seeds)
        )
        first, last, limit = runs["curve"][:, 0], runs["curve"][:, -1], runs["limit"]
        print(f"\n{metric}: {first.mean():.4f} to {last.mean():.4f}, limit {limit.mean():.4f}")
        print(
            f"  share of the gap closed: {mean_and_error((first - last) / (first - limit).mean())}"
        )
        report_coverage(runs["coverage"])


def real(seeds: Sequence[int]) -> None:
    print()
    for name, table in worlds.real_tables().items():
        runs = stacked(over_seeds(partial(real_table_run, *table), seeds))
        best = best_of(runs, PUBLISHED)
        gap = mean_and_error(runs["posterior"] - runs[best], "+")
        print(
            f"{name} {table[0].shape}: posterior {runs['posterior'].mean():.4f} ({gap} on {best})"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--part", action="append", choices=["simulated", "metrics", "real"])
    parser.add_argument(
        "--world", action="append", choices=[*worlds.WORLDS, worlds.LIKE_THE_REAL_PROBES]
    )
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--first-seed", type=int, default=1000 + secrets.randbelow(10**6))
    parser.add_argument("--chart", type=Path, help="Where to draw the curves, as SVG.")
    options = parser.parse_args()
    seeds = range(options.first_seed, options.first_seed + options.seeds)
    print(f"Seeds {seeds[0]} to {seeds[-1]}")
    parts = {
        "simulated": partial(simulated, only=options.world, chart=options.chart),
        "metrics": other_metrics,
        "real": real,
    }
    for name in options.part or parts:
        parts[name](seeds)


if __name__ == "__main__":
    main()
