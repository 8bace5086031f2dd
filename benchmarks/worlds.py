"""The competitions that the inference benchmarks play: simulated worlds and real tables."""

from collections.abc import Callable, Sequence
from multiprocessing import get_context

import numpy as np
import polars as pl
from sklearn.datasets import load_breast_cancer, load_diabetes, load_digits
from sklearn.feature_extraction.text import CountVectorizer
from threadpoolctl import threadpool_limits

from app.methods.arrays import Floats
from app.methods.inference.data import Files
from app.methods.inference.dataset import Dataset
from app.methods.probing.calibration import calibrate
from app.methods.probing.knowledge import Knowledge, Scored
from app.methods.probing.rehearsal import BoardRules, Rehearsal, Truth
from app.methods.probing.simulation import World, simulate
from app.methods.scoring.registry import METRICS
from app.methods.task import Task
from benchmarks.measure import DATA

DECIMALS = 3
WORLDS = {
    "20 features": World(active_features=20),
    "50 features": World(active_features=50),
    "dense": World(active_features=300, weights="laplace"),
    "correlated": World(active_features=20, factors=15),
}
LIKE_THE_REAL_PROBES = "like the real probes"


def real_probes(seed: int) -> Knowledge:
    """Don't Overfit II. Only 15 of its test columns are public; the rest are drawn by the seed."""
    folder = DATA / "dont_overfit_ii"
    train, known = pl.read_csv(folder / "train.csv"), pl.read_csv(folder / "test_15cols.csv")
    test = np.random.default_rng(seed).standard_normal((300, known.height)).T
    for column in known.drop("id"):
        test[:, int(column.name)] = column.to_numpy()
    dataset = Dataset.of(train.drop("id", "target").to_numpy(), train["target"].to_numpy(), test)
    aucs = dict(pl.read_csv(folder / "probed_aucs.csv").rows())
    scored = [Scored(aucs[f"X{name}"], DECIMALS, "truncate", name) for name in dataset.names]
    return Knowledge(rules_of("auc").tasks, dataset, 1975, DECIMALS, scored, Files.of(list(test.T)))


def all_worlds() -> dict[str, World]:
    if not (DATA / "dont_overfit_ii").exists():
        return WORLDS
    return WORLDS | {LIKE_THE_REAL_PROBES: calibrate(real_probes(0), 0, lambda _: None).world}


def rules_of(metric: str) -> BoardRules:
    return BoardRules([Task(METRICS[metric](), 0 if metric == "rmse" else 2)], DECIMALS, "round")


def simulated_game(
    world: World, seed: int, metric: str = "auc"
) -> tuple[Dataset, Truth, Rehearsal]:
    drawn = simulate(world, seed, regression=metric == "rmse")
    dataset = Dataset.of(drawn.train, drawn.train_labels, drawn.test)
    truth = Truth(drawn.test_labels, drawn.public, ~drawn.public)
    return (
        dataset,
        truth,
        Rehearsal(dataset, truth, rules_of(metric)),
    )


def _grants() -> tuple[Floats, Floats]:
    table = pl.read_csv(DATA / "grants" / "unimelb_training.csv", infer_schema_length=None)
    numbers = table.drop("Grant.Application.ID", "Grant.Status").select(pl.selectors.numeric())
    return numbers.cast(pl.Float64).to_numpy(), table["Grant.Status"].to_numpy()


def _words(texts: pl.Series, count: int) -> Floats:
    return CountVectorizer(max_features=count, stop_words="english").fit_transform(texts).toarray()


def real_tables() -> dict[str, tuple[Floats, Floats]]:
    """Those marked with a star were looked at while the method was designed."""
    (pixels, digits), (patients, progression) = (
        load_digits(return_X_y=True),
        load_diabetes(return_X_y=True),
    )
    tables = {
        "digits, 5 to 9 *": (pixels, digits >= 5),
        "breast cancer *": load_breast_cancer(return_X_y=True),
        "digits, odd": (pixels, digits % 2),
        "diabetes": (patients, progression > np.median(progression)),
    }
    if DATA.exists():
        news = pl.read_csv(DATA / "reuters" / "reuters21578.csv.gz", infer_schema=False)
        news = news.drop_nulls(["topics", "title", "body"])
        posts = pl.read_csv(DATA / "stackoverflow" / "train-tiny.csv", infer_schema=False)
        tables |= {
            "grants *": _grants(),
            "Reuters bodies, acq *": (
                _words(news["body"], 300),
                news["topics"].str.contains("acq"),
            ),
            "Reuters titles, usa": (
                _words(news["title"], 300),
                news["places"].fill_null("").str.contains("usa"),
            ),
            "Stack Overflow, open": (
                _words(posts["BodyMarkdown"], 100),
                posts["OpenStatus"] == "open",
            ),
        }
    return {name: (np.asarray(x, float), np.asarray(y, float)) for name, (x, y) in tables.items()}


def real_game(features: Floats, labels: Floats, seed: int) -> Rehearsal:
    """A tenth of the rows, at most 250, to train on; 30% of the rest are public."""
    random = np.random.default_rng(seed)
    train, test = np.split(random.permutation(len(labels)), [min(len(labels) // 10, 250)])
    public = random.random(len(test)) < 0.3
    dataset = Dataset.of(features[train], labels[train], features[test])
    return Rehearsal(
        dataset,
        Truth(labels[test], public, ~public),
        rules_of("auc"),
    )


def over_seeds[Result](run: Callable[[int], Result], seeds: Sequence[int]) -> list[Result]:
    """One process per core, each with one thread, as the workers compute."""
    with get_context("spawn").Pool(initializer=threadpool_limits, initargs=(1,)) as pool:
        return pool.map(run, seeds, chunksize=1)


def mean_and_error(values: Floats, sign: str = "") -> str:
    return f"{np.mean(values):{sign}.4f} ± {np.std(values, ddof=1) / np.sqrt(len(values)):.4f}"
