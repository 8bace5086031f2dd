"""AutoGluon from CSV files to a CSV file, in its own environment. It prints its seconds."""

import json
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
from autogluon.tabular import TabularPredictor

# The other models need PyTorch.
TREE_MODELS_ONLY = ["NN_TORCH", "FASTAI"]
METRICS = {
    "auc": "roc_auc",
    "gini": "roc_auc",
    "brier": "log_loss",
    "rmsle": "rmse",
}


def main():
    folder, task = Path(sys.argv[1]), json.loads(sys.argv[2])
    start, metric, targets = time.perf_counter(), task["metric"], task["targets"]
    train, test = (
        pd.read_csv(folder / f"{name}.csv", index_col="id") for name in ("train", "test")
    )
    if metric == "rmsle":
        train[targets] = np.log1p(train[targets])
    options, columns = task["options"], []
    if "time_limit" in options:
        options["time_limit"] /= len(targets)
    for at, target in enumerate(targets):
        predictor = TabularPredictor(
            target,
            {0: "regression", 2: "binary"}.get(task["classes"], "multiclass"),
            METRICS.get(metric, metric),
            path=str(folder / f"model-{at}"),
            verbosity=0,
        )
        own = train.drop(columns=[each for each in targets if each != target])
        predictor.fit(own, excluded_model_types=TREE_MODELS_ONLY, **options)
        if not task["classes"] or task["wants_labels"]:
            columns.append(predictor.predict(test))
        else:
            chances = predictor.predict_proba(test).sort_index(axis=1)
            columns.append(chances[1] if task["classes"] == 2 else chances)
    file = pd.concat(columns, axis=1)
    file = np.expm1(file).clip(lower=0) if metric == "rmsle" else file
    file.to_csv(folder / "autogluon.csv", index=False, header=False)
    print(time.perf_counter() - start)


if __name__ == "__main__":
    main()
