"""The forest and the target encoder beside scikit-learn's, on Amazon's employee access requests.

A part of our own is worth keeping only while it wins here. `text` does the same for counting words.
"""

import numpy as np
import polars as pl
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.metrics import roc_auc_score
from sklearn.preprocessing import TargetEncoder

from app.methods.estimators.forest import ForestParameters, grow_forest
from app.methods.features.bins import Bins
from app.methods.features.categories import Levels
from app.methods.features.target_means import Outcomes, TargetMeans
from app.methods.scoring.auc import Auc
from app.methods.task import Task
from app.methods.validation.rows import Rows
from benchmarks.measure import DATA, option_parser, print_row, timed

TREES, FEATURES_PER_SPLIT = 200, 3


def our_encoder(rows, new):
    outcomes, known, encoded = Outcomes.of(rows, 0), [], []
    for name in new.columns:
        levels = Levels.learn(rows.features, name, [name], fewest=1)
        means, own = TargetMeans.learn(levels.codes(rows.features), outcomes)
        known.append(own)
        encoded.append(means.encode(levels.codes(new)))
    return np.vstack(known).T, np.vstack(encoded).T


def their_encoder(rows, new):
    encoder = TargetEncoder(target_type="binary")
    return encoder.fit_transform(rows.features, rows.targets), encoder.transform(new)


def our_forest(rows, known, new):
    bins, parameters = Bins.learn(known), ForestParameters(TREES, FEATURES_PER_SPLIT)
    forest = grow_forest(bins.apply(known), rows.targets, rows.task, parameters, 0)
    return forest.predict(bins.apply(new))[:, 1]


def their_forest(rows, known, new):
    forest = RandomForestClassifier(TREES, max_features=FEATURES_PER_SPLIT, n_jobs=-1)
    return forest.fit(known, rows.targets).predict_proba(new)[:, 1]


def one_draw(table, random):
    held_out, results = random.random(table.height) < 0.3, {}
    features, targets = table.drop("ACTION").cast(pl.String), table["ACTION"].to_numpy() * 1.0
    rows = Rows(features.filter(~held_out), targets[~held_out], Task(Auc(), 2))
    for encoder in (our_encoder, their_encoder):
        (known, new), seconds = timed(encoder, rows, features.filter(held_out))
        scores = HistGradientBoostingClassifier().fit(known, rows.targets).predict_proba(new)[:, 1]
        results[encoder.__name__] = roc_auc_score(targets[held_out], scores), seconds
    for forest in (our_forest, their_forest):
        scores, seconds = timed(forest, rows, known.astype(np.float32), new.astype(np.float32))
        results[forest.__name__] = roc_auc_score(targets[held_out], scores), seconds
    return results


def main():
    options = option_parser(__doc__).parse_args()
    print(f"Seed {options.seed}")
    table = pl.read_csv(DATA / "kaggle" / "amazon-employee-access-challenge" / "train.csv")
    random = np.random.default_rng(options.seed)
    draws = [one_draw(table, random) for _ in range(5)]
    print_row("Part", "AUC", "Seconds")
    for name in draws[0]:
        auc, seconds = np.mean([each[name] for each in draws], axis=0)
        print_row(name.replace("_", " "), f"{auc:.4f}", f"{seconds:.2f}")


if __name__ == "__main__":
    main()
