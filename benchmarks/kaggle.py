"""The default model on hold-outs of Kaggle's training tables, beside an untuned LightGBM.

LightGBM is the mean of five folds' models at their default settings, with native categories, the
parts of dates, and the usual help for the metric: logarithms for RMSLE, and for kappa a regression
whose cut-points are fitted to its out-of-fold predictions.
"""

import io
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
from lightgbm import LGBMRegressor
from scipy.optimize import minimize
from sklearn.model_selection import KFold

from benchmarks.measure import DATA, competition_of, idle_service, option_parser, print_row, timed
from tests.references import REFERENCES

HELD_OUT = 0.3


@dataclass(frozen=True)
class Competition:
    folder: str
    metric: str
    id_column: str
    target: str
    unknown: tuple[str, ...] = ()
    """Other columns that the test table lacks."""


COMPETITIONS = {
    "house-prices": Competition(
        "house-prices-advanced-regression-techniques", "rmsle", "Id", "SalePrice"
    ),
    "bike-sharing": Competition(
        "bike-sharing-demand", "rmsle", "datetime", "count", ("casual", "registered")
    ),
    "s3e5": Competition("playground-series-s3e5", "quadratic_kappa", "Id", "quality"),
}


def features_of(table, competition):
    features = table.drop(columns=[competition.id_column, competition.target, *competition.unknown])
    if competition.id_column == "datetime":
        times = pd.to_datetime(table["datetime"]).dt
        parts = {"year": times.year, "month": times.month, "hour": times.hour}
        features = features.assign(**parts, weekday=times.day_of_week)
    return features.astype(dict.fromkeys(features.select_dtypes(exclude="number"), "category"))


def lightgbm(table, held_out, competition, seed):
    features, targets = features_of(table, competition), table[competition.target].to_numpy()
    known, new, targets = features[~held_out], features[held_out], targets[~held_out]
    learnt = np.log1p(targets) if competition.metric == "rmsle" else targets
    validated, predicted = np.zeros(len(known)), np.zeros(len(new))
    for train, rest in KFold(5, shuffle=True, random_state=seed).split(known):
        model = LGBMRegressor(verbose=-1).fit(known.iloc[train], learnt[train])
        validated[rest] = model.predict(known.iloc[rest])
        predicted += model.predict(new) / 5
    if competition.metric == "rmsle":
        return np.expm1(predicted).clip(0)

    def grades(values, cuts):
        return targets.min() + np.digitize(values, np.sort(cuts))

    def loss(cuts):
        return -REFERENCES[competition.metric](targets, grades(validated, cuts))

    halves = np.arange(targets.min(), targets.max()) + 0.5
    return grades(predicted, minimize(loss, halves, method="Nelder-Mead").x)


def leadline(client, folder, table, held_out, competition):
    frame, hidden = pl.from_pandas(table), [competition.target, *competition.unknown]
    tables = {"train": frame.filter(~held_out), "test": frame.filter(held_out).drop(hidden)}
    rules = {name: getattr(competition, name) for name in ("metric", "id_column", "target")}
    made = competition_of(client, folder, tables, **rules)
    file = made.download(made.train()["submission"])
    return pl.read_csv(io.BytesIO(file))[competition.target].to_numpy()


def compare(client, folder, name, draws, random):
    competition, results = COMPETITIONS[name], []
    table = pd.read_csv(DATA / "kaggle" / competition.folder / "train.csv")
    for _ in range(1 if name == "bike-sharing" else draws):
        if name == "bike-sharing":  # As on Kaggle, the test rows are each month's last days.
            held_out = (pd.to_datetime(table["datetime"]).dt.day >= 15).to_numpy()
        else:
            held_out = random.permutation(len(table)) < HELD_OUT * len(table)
        ours, our_time = timed(leadline, client, folder, table, held_out, competition)
        theirs, their_time = timed(lightgbm, table, held_out, competition, random.integers(2**31))
        truth, score = (
            table[competition.target].to_numpy()[held_out],
            REFERENCES[competition.metric],
        )
        results.append([score(truth, ours), score(truth, theirs), our_time, their_time])
    ours, theirs, our_time, their_time = np.mean(results, axis=0)
    gaps = [each[0] - each[1] for each in results]
    error = f" ± {np.std(gaps, ddof=1) / np.sqrt(len(gaps)):.4f}" if len(gaps) > 1 else ""
    scores = (f"{ours:.4f}", f"{theirs:.4f}", f"{ours - theirs:+.4f}{error}")
    print_row(name, competition.metric, *scores, f"{our_time:.0f}", f"{their_time:.1f}")


def main():
    parser = option_parser(__doc__)
    parser.add_argument("--only", action="append", choices=COMPETITIONS)
    parser.add_argument("--draws", type=int, default=5)
    options = parser.parse_args()
    print(f"Seed {options.seed}")
    print_row(
        "Table", "Metric", "Leadline", "LightGBM", "Difference", "Leadline (s)", "LightGBM (s)"
    )
    random = np.random.default_rng(options.seed)
    with tempfile.TemporaryDirectory() as name, idle_service(folder := Path(name)) as (_, client):
        for each in options.only or COMPETITIONS:
            compare(client, folder, each, options.draws, random)


if __name__ == "__main__":
    main()
