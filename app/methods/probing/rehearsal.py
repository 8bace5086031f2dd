"""Playing a probing strategy against targets that are known, to see what it would gain."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Literal

from app.methods.arrays import Floats, Mask
from app.methods.inference.data import Files
from app.methods.inference.design import Dataset
from app.methods.inference.fit import fit_posterior
from app.methods.inference.planning import plan_probes
from app.methods.probing.blends.method import BlendMethod
from app.methods.probing.knowledge import Knowledge, Scored
from app.methods.probing.probe_files import ProbeScale, feature_probe
from app.methods.probing.promise import by_promise
from app.methods.scoring.display import Rounding, shown_score
from app.methods.scoring.evaluation import Evaluation
from app.methods.scoring.ladder import climbs
from app.methods.scoring.metric import Metric

Strategy = Literal["planned", "feature"]


@dataclass(frozen=True)
class Truth:
    targets: Floats
    public: Mask
    private: Mask


@dataclass(frozen=True)
class BoardRules:
    metric: Metric
    decimals: int
    rounding: Rounding
    ladder: bool = False
    ladder_step: float | None = None


@dataclass(frozen=True)
class Point:
    """How the blend would score after so many probes."""

    probes: int
    day: int
    held_back: int
    public: float
    private: float


class Rehearsal:
    """A board, and a team that knows only what the board has shown it."""

    def __init__(self, dataset: Dataset, truth: Truth, rules: BoardRules) -> None:
        self._dataset, self._truth, self._rules = dataset, truth, rules
        self._metric = rules.metric
        self._scored: list[Scored] = []
        self._files: list[Floats] = []
        self._held_back: list[Floats] = []

    @property
    def knowledge(self) -> Knowledge:
        rules, public_rows = self._rules, float(self._truth.public.sum())
        return Knowledge(
            rules.metric,
            self._dataset,
            public_rows,
            rules.decimals,
            [*self._scored],
            Files.of([*self._files]),
        )

    def scores(self, file: Floats) -> tuple[float, float]:
        """Public and private, unrounded."""
        truth = self._truth
        public, private = (
            self._metric.score(truth.targets[rows], file[rows])
            for rows in (truth.public, truth.private)
        )
        return public, private

    def submit(self, file: Floats, feature: str | None = None) -> None:
        rules, rows = self._rules, self._truth.public
        targets = self._truth.targets[rows]
        new, *best = (
            Evaluation(self._metric, [(targets, each[rows])]) for each in (file, *self._files[-1:])
        )
        if rules.ladder and best and not climbs(new, best[0], rules.ladder_step):
            self._held_back.append(file)
            return
        shown = shown_score(new.score(), rules.decimals, rules.rounding)
        self._scored.append(Scored(shown, rules.decimals, rules.rounding, feature))
        self._files.append(file)

    def feature_probes(self) -> Iterator[tuple[Floats, str]]:
        """The most promising first."""
        dataset, metric = self._dataset, self._metric
        features, scale = dataset.features, ProbeScale.under(metric, dataset.targets)
        for index in by_promise(features, dataset.targets, metric):
            if features.varying[index]:
                yield feature_probe(features.test[:, index], scale), dataset.names[index]

    def play(
        self, strategy: Strategy, blend: BlendMethod, probes: int, per_day: int, seed: int
    ) -> Iterator[Point]:
        """One point before the first day, and one after each."""
        unprobed = self.feature_probes()
        for day in range(probes + 1):
            knowledge, spent = self.knowledge, len(self._files) + len(self._held_back)
            count, today = min(per_day, probes - spent), list[tuple[Floats, str | None]]()
            if strategy == "planned":
                posterior = fit_posterior(knowledge.data, knowledge.scores)
                file = posterior.predictions()
                if count:
                    plan = plan_probes(posterior, Files.of(self._held_back), count, seed)
                    today += ((probe, None) for probe in plan.files)
            else:
                file = blend.fit(knowledge, lambda _: None).predictions
                today += islice(unprobed, count)
            yield Point(spent, day, len(self._held_back), *self.scores(file))
            if not today:
                return
            for probe in today:
                self.submit(*probe)
