# /// script
# requires-python = ">=3.14"
# dependencies = ["featuretools==1.31.0", "pandas<3", "pyarrow", "setuptools<80"]
# ///
"""Featuretools on the event features that it shares with Leadline. It needs an older pandas.

Takes a Parquet log, a file to write and primitives. Prints the seconds that the features took.
"""

import sys
import time
import warnings

warnings.simplefilter("ignore")

import featuretools as ft  # noqa: E402
import pandas as pd  # noqa: E402

VALUES = ["auction", "merchandise", "device", "country", "ip", "url"]


def main(source, target, *primitives):
    log = pd.read_parquet(source, columns=["bidder_id", *VALUES])
    start = time.perf_counter()
    tables = ft.EntitySet()
    kinds = dict.fromkeys(["bidder_id", *VALUES], "Categorical")
    tables.add_dataframe(log, "bids", index="bid", make_index=True, logical_types=kinds)
    tables.normalize_dataframe("bids", "bidders", "bidder_id", make_time_index=False)
    features, _ = ft.dfs(
        entityset=tables,
        target_dataframe_name="bidders",
        agg_primitives=list(primitives),
        trans_primitives=[],
        max_depth=1,
    )
    print(time.perf_counter() - start)
    names = {"COUNT(bids)": "count of events"}
    for name in VALUES:
        names[f"NUM_UNIQUE(bids.{name})"] = f"distinct {name}"
        names[f"ENTROPY(bids.{name})"] = f"entropy of {name}"
    features.filter(names).rename(columns=names).reset_index().to_csv(target, index=False)


if __name__ == "__main__":
    main(*sys.argv[1:])
