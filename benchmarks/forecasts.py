"""Forecasts of the published scores of Don't Overfit II, from its real training set and probes."""

import secrets

import numpy as np

from app.methods.inference.data import Files
from app.methods.inference.forecast import forecast
from app.methods.probing import fitting
from benchmarks.inference import file_of
from benchmarks.worlds import over_seeds, real_probes

# The cap's public score is that of an entrant who made the same file.
PUBLISHED = {
    "public AUCs - 0.5": ({"name": "raw", "train_weight": 0}, 0.926, 0.853),
    "raw": ({"name": "raw"}, None, 0.856),
    "cap": ({"name": "cap"}, 0.903, 0.877),
    "curve_300": ({"name": "curve_300"}, 0.930, 0.880),
    "curve_50": ({"name": "curve_50"}, 0.923, 0.886),
    "train AUCs - 0.5": ({"name": "raw", "train_weight": 1}, 0.739, None),
    "row sum": (None, 0.433, None),
}


def run(seed: int) -> list[list[float]]:
    knowledge = real_probes(seed)
    files = [
        file_of(knowledge, **options)
        if options
        else knowledge.dataset.features.combine(np.ones(300))
        for options, _, _ in PUBLISHED.values()
    ]
    found = forecast(fitting.fit(knowledge), Files.of(files))
    return np.transpose([*found.public.ends, found.private.mean]).tolist()


def main() -> None:
    first = 1000 + secrets.randbelow(10**6)
    runs = np.array(over_seeds(run, range(first, first + 20)))
    print(f"The test table's 285 unknown columns are drawn with the seeds {first} to {first + 19}")
    for (name, (_, public, private)), (low, high, mean) in zip(
        PUBLISHED.items(), runs.transpose(1, 2, 0), strict=True
    ):
        print(name)
        if public:
            holds = np.mean((low <= public) & (public <= high))
            print(f"  public {public}: {low.mean():.3f} to {high.mean():.3f}, holds in {holds:.0%}")
        if private:
            near = np.mean(np.abs(mean - private) <= 0.015)
            print(f"  private {private}: {mean.mean():.3f}, within 0.015 in {near:.0%} of draws")


if __name__ == "__main__":
    main()
