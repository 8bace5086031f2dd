"""Playing a probing strategy against targets that are known, to see what it would gain."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Literal

from app.methods.arrays import Floats, Mask
from app.methods.effort import unreported
from app.methods.inference.data import Files, Member
from app.methods.inference.dataset import Dataset
from app.methods.probing import fitting
from app.methods.probing.blends.method import BlendMethod
from app.methods.probing.caution import cautious_blend
from app.methods.probing.knowledge import Knowledge, Scored
from app.methods.probing.probe_files import ProbeScale, feature_probe
from app.methods.probing.promise import by_promise
from app.methods.probing.rounds import plan_round
from app.methods.scoring.display import Rounding, shown_score
from app.methods.scoring.evaluation import Evaluation
from app.methods.scoring.ladder import climbs
from app.methods.task import Task

Strategy = Literal["planned", "feature"]


@dataclass(frozen=True)
class Truth:
    targets: Floats
    """As `Dataset.targets` has them."""
    public: Mask
    private: Mask


@dataclass(frozen=True)
class BoardRules:
    tasks: Sequence[Task]
    decimals: int
    rounding: Rounding
    ladder: bool = False
    ladder_step: float | None = None
    public_order: Floats | None = None
    """As the rules state it, if they do."""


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

    def __init__(
        self, dataset: Dataset, truth: Truth, rules: BoardRules, members: Sequence[Member] = ()
    ) -> None:
        self._dataset, self._truth, self._rules = dataset, truth, rules
        self._members = list(members)
        self._scored: list[Scored] = []
        self._files: list[Floats] = []
        self._foreign: list[bool] = []
        self._held_back: list[Floats] = []

    @property
    def knowledge(self) -> Knowledge:
        rules, files = self._rules, [*self._files]
        return Knowledge(
            rules.tasks,
            self._dataset,
            float(self._truth.public.sum()),
            rules.decimals,
            [*self._scored],
            Files(lambda: files, [*self._foreign]),
            [*self._members],
            rules.public_order,
        )

    def prepared(self) -> Knowledge:
        """Give the knowledge with its baselines, which are fitted once."""
        knowledge = fitting.with_baselines(self.knowledge)
        self._members = list(knowledge.members)
        return knowledge

    def enter_baseline(self, name: str) -> tuple[float, float] | None:
        """Have a baseline stand in for the team's own model. Give its scores, if there is one."""
        knowledge = self.prepared()
        if (
            member := next((each for each in knowledge.members if each.baseline == name), None)
        ) is None:
            return None
        self._members = [each for each in self._members if each is not member]
        file = knowledge.targets.file_of(member.test)
        self.submit(file, member=member)
        return self.scores(file)

    def _evaluate(self, file: Floats, rows: Mask) -> Evaluation:
        tasks, truth = self._rules.tasks, self._truth.targets[rows]
        pairs = (
            [(truth, file[rows])]
            if len(tasks) == 1
            else list(zip(truth.T, file[rows].T, strict=True))
        )
        return Evaluation(tasks[0].metric, pairs)

    def scores(self, file: Floats) -> tuple[float, float]:
        """Public and private, unrounded."""
        truth = self._truth
        return self._evaluate(file, truth.public).score(), self._evaluate(
            file, truth.private
        ).score()

    def submit(
        self,
        file: Floats,
        feature: str | None = None,
        *,
        member: Member | None = None,
        twin: Floats | None = None,
    ) -> None:
        """Enter a file: a feature's probe, a `member`'s file, or a late copy of a `twin`."""
        rules = self._rules
        new, *best = (
            self._evaluate(each, self._truth.public) for each in (file, *self._files[-1:])
        )
        if rules.ladder and best and not climbs(new, best[0], rules.ladder_step):
            self._held_back.append(file)
            return
        if member:
            self._members.append(replace(member, scored_at=len(self._files)))
        shown = shown_score(new.score(), rules.decimals, rules.rounding)
        twin_at = next((at for at, each in enumerate(self._files) if each is twin), None)
        self._scored.append(Scored(shown, rules.decimals, rules.rounding, feature, twin_at))
        self._files.append(file)
        self._foreign.append(member is not None)

    def feature_probes(self) -> Iterator[tuple[Floats, str]]:
        """The most promising first."""
        dataset, metric = self._dataset, self._rules.tasks[0].metric
        features, scale = dataset.features, ProbeScale.under(metric, dataset.targets)
        for index in by_promise(features, dataset.targets, metric):
            if features.varying[index]:
                yield feature_probe(features.test[:, index], scale), dataset.names[index]

    def play(
        self, strategy: Strategy, blend: BlendMethod, probes: int, per_day: int, seed: int
    ) -> Iterator[Point]:
        """One point before the first day, and one after each."""
        # The Ladder would hold back the score that tells how the board is split.
        unprobed, spent, has_asked = self.feature_probes(), 0, self._rules.ladder
        earlier: Floats | None = None
        for day in range(probes + 1):
            knowledge = self.prepared() if blend.uses_every_score else self.knowledge
            count, today, twin = (
                min(per_day, probes - spent),
                list[tuple[Floats, str | None]](),
                None,
            )
            if strategy == "planned":
                posterior = fitting.fit(knowledge)
                file, pending = cautious_blend(posterior).predictions, Files.of(self._held_back)
                if count:
                    planned = plan_round(
                        knowledge,
                        posterior,
                        pending,
                        count,
                        seed,
                        earlier=earlier,
                        may_test_split=not has_asked,
                    )
                    today += ((probe, None) for probe in planned.plan.files)
                    if planned.tests_split:
                        twin, has_asked = today[0][0] if count > 1 else earlier, True
                    earlier = today[0][0]
            else:
                file = blend.fit(knowledge, unreported).predictions
                today += islice(unprobed, count)
            yield Point(spent, day, len(self._held_back), *self.scores(file))
            if not today:
                return
            for probe in today:
                self.submit(*probe, twin=twin if probe is today[-1] else None)
            spent += len(today)
