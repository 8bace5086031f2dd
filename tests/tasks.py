"""Small learning tasks with a known signal."""

import numpy as np
import polars as pl

QUICK = {
    "bayes_linear": {"repeats": 1},
    "rfe_elastic_net": {"outer_resamples": 4, "inner_resamples": 2, "final_lambdas": [0.01, 0.1]},
    "tabular_forest": {"trees": 60},
    "boosting": {"leaves": 6, "rounds": 60},
}
TOPICS = {
    "code": ["std::vector<int>", "C++", "null", "pointer", "<div>", "segfault", "compile"],
    "food": ["寿司", "ラーメン", "recipe", "борщ", "salt", "bake", "🍕"],
    "sport": ["goal", "match", "كرة", "team", "score", "league", "coach"],
}


def mixed_table(rows, seed=0):
    """Numbers, gaps, words and codes, of which `size` and `colour` carry the noisy signal."""
    random = np.random.default_rng(seed)
    size, colour = random.normal(size=rows), random.integers(4, size=rows)
    table = {
        "id": np.arange(rows) + 1000,
        "size": (50 + 10 * size).round(2),
        "colour": np.array(["red", "green", "blue", "grey"])[colour],
        "code": random.choice([10_115, 20_457, 80_331, 99_084], rows),
        "gappy": pl.Series(
            np.where(random.random(rows) < 0.3, np.nan, random.random(rows))
        ).fill_nan(None),
        "constant": np.ones(rows),
    }
    signal = 1.5 * size + np.array([1, -1, 0.5, -0.5])[colour] + random.normal(0, 0.7, rows)
    return pl.DataFrame(table), signal


def posts(rows, shares=(0.6, 0.3, 0.1), seed=0, telling=0.15):
    """Dated posts in several scripts, with a few words that tell their topic."""
    random = np.random.default_rng(seed)
    topics, filler = random.choice(list(TOPICS), rows, p=shares), [f"w{at}" for at in range(80)]

    def text(topic, words):
        kinds = random.choice(
            [topic, *TOPICS, None], words, p=[telling, 0.05, 0.05, 0.05, 0.85 - telling]
        )
        return " ".join(random.choice(TOPICS.get(kind, filler)) for kind in kinds)

    return pl.DataFrame(
        {
            "id": np.arange(rows),
            "day": np.datetime64("2024-01-01") + np.timedelta64(1, "D") * (np.arange(rows) // 5),
            "title": [text(topic, 4) for topic in topics],
            "body": [text(topic, 14) if at % 17 else None for at, topic in enumerate(topics)],
            "target": topics,
        }
    )


def upload_split(api, table, train_rows):
    train, test = table[:train_rows], table[train_rows:]
    api.upload(train=train, test=test.drop("target"))
    return train, test
