"""The text ensemble on dated news and Stack Overflow questions, its speed, and shifted shares."""

import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

from app.methods.features.text.words import Vocabulary
from benchmarks.measure import (
    DATA,
    MB,
    Stopwatch,
    competition_of,
    idle_service,
    option_parser,
    submission_of,
    watch_memory,
)

PARTS = ("reuters", "write_up", "shift", "questions", "counting", "large")
UNSPACED = r"\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff"
SAME_TOKENS = rf"[^\W{UNSPACED}]+[#+]*|\S"
QUESTION = {"metric": "log_loss", "id_column": "PostId", "target": "OpenStatus"}


def reuters(cut, end):
    """Dated stories with one topic: the four commonest, and `other`."""
    stories = pl.read_csv(DATA / "reuters" / "reuters21578.csv.gz", infer_schema=False)
    stories = stories.filter(~pl.col("topics").str.contains("|", literal=True)).drop_nulls("date")
    common = stories["topics"].value_counts(sort=True)["topics"].head(4).to_list()
    target = pl.when(pl.col("topics").is_in(common)).then("topics").otherwise(pl.lit("other"))
    stories = stories.select("id", "date", "title", "body", target=target).filter(
        pl.col("date") < end
    )
    return stories.filter(pl.col("date") < cut), stories.filter(pl.col("date") >= cut)


def loss_of(file, truth):
    classes = sorted(file.columns[1:])
    return log_loss(truth, file.select(classes).to_numpy(), labels=classes)


def tuned_logistic(train, test, columns, target):
    """Its C is tuned on the test rows, which flatters it."""
    texts = [
        each.select(pl.concat_str(columns, separator=" ", ignore_nulls=True)).to_series()
        for each in (train, test)
    ]
    words = TfidfVectorizer(sublinear_tf=True)
    matrices = words.fit_transform(texts[0]), words.transform(texts[1])
    models = (
        LogisticRegression(alpha=1 / cost, max_iter=1000).fit(matrices[0], train[target])
        for cost in (1, 3, 10, 30, 100, 300, 1000)
    )
    return min(
        log_loss(test[target], each.predict_proba(matrices[1]), labels=each.classes_)
        for each in models
    )


def run_model(service, competition, truth, peer, label, **options):
    start = time.perf_counter()
    with watch_memory(service, every=0.25) as memory:
        report = competition.train("text_ensemble", **options)
    seconds = time.perf_counter() - start
    file = submission_of(competition, report)
    loss = loss_of(file, truth)
    print(
        f"{label}: log loss {loss:.4f}, {loss / peer:.2f} of the peer's {peer:.4f}; validation"
        f" {report['cv_score']:.4f}; {file.width - 1} classes; {seconds:.0f} s,"
        f" {memory.largest / MB:.0f} MB; {report['chosen']}"
    )
    for each in report["members"]:
        print(
            f"  {each['name']}: loss {each['loss']:.4f}, contribution"
            f" {each['contribution']:.4f}, {each['chosen']}",
            flush=True,
        )


def shifted(client, folder, train, test, seed):
    """Rare topics become common. The service hosts the competition, so it scores the probes."""
    random = np.random.default_rng(seed)
    counts = dict(train["target"].value_counts().iter_rows())
    chances = 1 / test["target"].replace_strict(counts).to_numpy() ** 1.5
    rows = random.choice(test.height, 4000, p=chances / chances.sum())
    test = test[rows].drop("id").with_row_index("id", 10**6)
    tables = {"train": train, "test": test.drop("target"), "solution": test.select("id", "target")}
    competition = competition_of(client, folder, tables, metric="log_loss", public_fraction=0.3)

    def private_score(submission):
        return competition.enter(submission)["private_score"]

    def adjusted(**options):
        moved = competition.adjust(
            model["submission"], source_shares=model["class_shares"], **options
        )
        return private_score(moved["submission"])

    model = competition.train("text_ensemble", seed=seed)
    for probe in competition.probes("constant")["submissions"]:
        private_score(probe)
    plain, probed = private_score(model["submission"]), adjusted()
    true = adjusted(shares=dict(test["target"].value_counts().iter_rows()))
    print(
        f"Shifted shares: private log loss {plain:.4f} as trained, {probed:.4f} with the probed"
        f" shares and {true:.4f} with the true ones:"
        f" {(plain - probed) / (plain - true):.1%} of the gain"
    )


def questions():
    return pl.read_csv(DATA / "stackoverflow" / "train-tiny.csv", infer_schema=False)


def many_questions(count, seed):
    """Real rows with invented text: real words by class, and a long tail of rare ones."""
    random, real = np.random.default_rng(seed), questions().drop("PostClosedDate")
    picks = random.integers(real.height, size=count)
    posts = real[picks].with_columns(PostId=pl.int_range(count))
    statuses = real["OpenStatus"].to_numpy()
    for name in ("Title", "BodyMarkdown"):
        split = real[name].str.split(" ")
        words, owners = split.explode(), np.repeat(statuses, split.list.len())
        lengths = split.list.len().to_numpy()[random.integers(real.height, size=count)]
        rows = np.repeat(np.arange(count), lengths)
        drawn, telling = (
            random.integers(len(words), size=len(rows)),
            random.random(len(rows)) < 0.03,
        )
        for status in np.unique(statuses):
            places = telling & (statuses == status)[picks][rows]
            drawn[places] = random.choice(np.flatnonzero(owners == status), places.sum())
        rare = pl.Series(np.exp(random.uniform(0, 15, len(rows))).astype(int)).cast(pl.String)
        cells = ("w" + rare).zip_with(
            pl.Series(random.random(len(rows)) < 0.15), words.gather(drawn)
        )
        texts = (
            pl.DataFrame({"row": rows, name: cells})
            .group_by("row", maintain_order=True)
            .agg(pl.col(name).str.join(" "))
        )
        posts = posts.with_columns(texts[name])
    # Otherwise each real row's date, owner and tags would give its class away.
    others = posts.drop("PostId", "Title", "BodyMarkdown", "OpenStatus")
    return posts.with_columns(others[random.permutation(count)])


def counting(sets):
    for name, texts in sets.items():
        # Python's and Rust's ideas of a word differ on these rare characters.
        texts = texts.str.replace_all(r"[\p{No}\p{M}\p{Cf}\x1c-\x1f]", "")
        watch, as_list = Stopwatch(), texts.fill_null("").to_list()
        for _ in range(3):
            with watch.step("ours"):
                vocabulary, tokens = Vocabulary.learn(texts)
                ours = tokens.counts()
            with watch.step("peer"):
                peer = CountVectorizer(token_pattern=SAME_TOKENS)
                theirs = peer.fit_transform(as_list)
        columns = [peer.vocabulary_[word] for word in vocabulary.words]
        assert (theirs[:, columns] != ours).nnz == 0
        assert len(columns) == (theirs.sum(axis=0) > 1).sum()
        seconds = watch.median("ours"), watch.median("peer")
        print(
            f"Counting {name}: {seconds[0]:.3f} s against {seconds[1]:.3f} s,"
            f" {seconds[1] / seconds[0]:.1f}x"
        )


def main():
    parser = option_parser(__doc__)
    parser.add_argument("--part", action="append", choices=PARTS)
    parser.add_argument("--posts", type=int, default=140_000)
    parser.add_argument(
        "--earlier",
        action="store_true",
        help="Leave the test stories unseen. Use it while making changes.",
    )
    options = parser.parse_args()
    seed, parts = options.seed, options.part or PARTS
    print(f"Seed {seed}")
    train, test = reuters(
        *(("1987-03-27", "1987-04-08") if options.earlier else ("1987-04-08", "1988"))
    )
    if "counting" in parts:
        real = {"questions": questions()["BodyMarkdown"], "stories": train["body"]}
        counting(real | {"posts": many_questions(options.posts, seed)["BodyMarkdown"]})

    with (
        tempfile.TemporaryDirectory() as name,
        idle_service(folder := Path(name)) as (service, client),
    ):
        for part, settings in (("reuters", {}), ("write_up", {"preset": "write_up"})):
            if part in parts:
                peer = tuned_logistic(train, test, ["title", "body"], "target")
                competition = competition_of(
                    client, folder, {"train": train, "test": test.drop("target")}, metric="log_loss"
                )
                run_model(service, competition, test["target"], peer, part, seed=seed, **settings)
        if "shift" in parts:
            shifted(client, folder, train, test, seed)
        for part in {"questions", "large"} & set(parts):
            posts = (
                questions().sample(fraction=1, shuffle=True, seed=seed)
                if part == "questions"
                else many_questions(options.posts * 8 // 7, seed)
            )
            train, test = posts[: posts.height * 7 // 8], posts[posts.height * 7 // 8 :]
            peer = np.nan  # The generated posts are for timing, and hold next to no signal.
            if part == "questions":
                peer = tuned_logistic(train, test, ["Title", "BodyMarkdown"], "OpenStatus")
            tables = {
                "train": train,
                "test": test.drop("OpenStatus", "PostClosedDate", strict=False),
            }
            competition = competition_of(client, folder, tables, **QUESTION)
            run_model(service, competition, test["OpenStatus"], peer, part, seed=seed)


if __name__ == "__main__":
    main()
