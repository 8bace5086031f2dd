"""What 20 planned probes gain on real tables, through HTTP with default options.

The team has a five-fold LightGBM's file and its public score. Figures are the blend's private loss
over that file's, where the loss under AUC, Gini, R², accuracy and F1 is one minus the score.
"""

import io
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import polars as pl
from scipy.special import expit, logit
from sklearn.linear_model import LinearRegression, LogisticRegression

from app.methods.scoring.display import shown_score
from benchmarks.measure import competition_of, idle_service, option_parser, print_row
from benchmarks.real_tables import INFORMED_THE_DESIGN, PUBLIC_SHARE, TABLES, Draw

ROUNDS, A_DAY, DECIMALS = 4, 5, 5


class Game:
    """An external competition, whose board this process plays."""

    def __init__(self, client, folder, draw, public):
        self.draw, self.public, self.targets = draw, public, draw.table.targets.split()
        self.columns = [*map(str, range(draw.classes))] if draw.classes > 2 else self.targets
        targets = draw.train_targets.astype(int if draw.classes else float)
        train = pl.from_pandas(draw.train).with_columns(pl.DataFrame(targets, self.targets))
        tables = {"train": train, "test": pl.from_pandas(draw.test)}
        self.competition = competition_of(
            client,
            Path(tempfile.mkdtemp(dir=folder)),
            {name: each.with_row_index("id") for name, each in tables.items()},
            metric=draw.table.metric,
            target=self.targets,
            public_fraction=PUBLIC_SHARE,
            daily_limit=A_DAY,
        )

    def _frame(self, outputs):
        return pl.DataFrame(outputs, self.columns).with_row_index("id")

    def upload(self, file, out_of_fold=None):
        submission = self.competition.submit(self._frame(file))["id"]
        if out_of_fold is not None:
            self.competition.upload_out_of_fold(submission, self._frame(out_of_fold))
        self.score([submission])
        return submission

    def file(self, submission):
        frame = pl.read_csv(io.BytesIO(self.competition.download(submission)))
        return frame.sort("id").select(self.columns).to_numpy().astype(float)

    def score(self, submissions):
        exact = {each: self.draw.score(self.file(each), self.public) for each in submissions}
        self.competition.post_scores(
            {each: shown_score(score, DECIMALS, "truncate") for each, score in exact.items()},
            replace=True,
        )

    def private(self, file):
        return self.draw.score(file, ~self.public)


def shifted_and_stretched(draw, outputs, public):
    """What competitors find by hand, at its best: fitted to the public rows' own targets."""
    if outputs.shape[1] > 1:
        return outputs
    truth = draw.test_targets[public, 0]
    if draw.classes:
        odds = logit(outputs)
        line = LogisticRegression(alpha=1e-6).fit(odds[public], truth)
        return expit(line.decision_function(odds))[:, None]
    there, back = (np.log1p, np.expm1) if draw.table.metric == "rmsle" else (np.positive,) * 2
    line = LinearRegression().fit(there(outputs[public]), there(truth))
    values = back(line.predict(there(outputs)))[:, None]
    return values.clip(0) if draw.table.metric == "rmsle" else values


def play(client, folder, name, seed, *, earliest, out_of_fold):
    """Give the losses after 0, 5 and 20 probes and of two yardsticks, and if intervals held."""
    draw = Draw.of(TABLES[name], seed)
    public, (outputs, validated) = draw.public(earliest=earliest), draw.lightgbm()
    game, file = Game(client, folder, draw, public), draw.as_file(outputs)
    own = game.upload(outputs, validated) if out_of_fold else game.upload(file)
    scores, held = [], []
    for day in range(ROUNDS + 1):
        if day in (0, 1, ROUNDS):
            blend = game.competition.blend()
            scores.append(game.private(game.file(blend["submission"])))
        if day in (1, ROUNDS):
            intervals = blend["forecast"]["private"], game.competition.forecast(own)["private"]
            pairs = zip(intervals, (scores[-1], game.private(file)), strict=True)
            held += [interval["low"] <= score <= interval["high"] for interval, score in pairs]
        if day < ROUNDS:
            game.score(game.competition.probes("planned", count=A_DAY)["submissions"])
    for other in (shifted_and_stretched(draw, outputs, public), draw.lightgbm(public)[0]):
        scores.append(game.private(draw.as_file(other)))
    return draw.loss(np.array(scores)) / draw.loss(game.private(file)), held


def report(title, results):
    """Tables' figures are geometric means over the draws."""
    print(f"\n{title}")
    print_row("Table", "Metric", "0", "5", "20 probes", "Worst", "Shift, stretch", "Public labels")
    for name, draws in results.items():
        ratios = np.array([each for each, _ in draws])
        means = np.insert(np.exp(np.log(ratios).mean(axis=0)), 3, ratios[:, 2].max())
        star = " *" * (name in INFORMED_THE_DESIGN)
        print_row(name + star, TABLES[name].metric, *(f"{each:.3f}" for each in means))
    ratios, held = zip(*(draw for draws in results.values() for draw in draws), strict=True)
    means = " ".join(f"{each:.3f}" for each in np.exp(np.log(ratios).mean(axis=0)))
    print(f"Geometric means {means}; {np.mean(held):.0%} of {np.size(held)} private intervals held")


def main():
    parser = option_parser(__doc__)
    parser.add_argument("--only", action="append", choices=TABLES)
    parser.add_argument("--earliest", action="store_true", help="Play only that kind of board.")
    parser.add_argument("--draws", type=int, default=2)
    parser.add_argument("--out-of-fold", action="store_true", help="The team uploads those too.")
    options = parser.parse_args()
    print(f"Seeds from {options.seed}. A star marks the tables that informed the design.")
    names = options.only or list(TABLES)
    later, seeds = [name for name in names if TABLES[name].time], range(options.draws)
    cases = {
        "Shuffled rows": ([name for name in names if name not in later], False),
        "Later test rows, public at random": (later, False),
        "Later test rows, the earliest public": (later, True),
    }
    with (
        tempfile.TemporaryDirectory() as folder,
        idle_service(Path(folder)) as (_, client),
        ThreadPoolExecutor(2) as pool,
    ):
        for title, (some, earliest) in cases.items():
            choices = {"earliest": earliest, "out_of_fold": options.out_of_fold}
            runs = {
                name: [
                    pool.submit(play, client, folder, name, options.seed + each, **choices)
                    for each in seeds
                ]
                for name in some
                if earliest or not options.earliest
            }
            if runs:
                report(title, {name: [each.result() for each in own] for name, own in runs.items()})


if __name__ == "__main__":
    main()
