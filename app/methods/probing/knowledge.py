"""All that a team knows: the tables, the board's rules, its files and their scores."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from app.methods.arrays import Floats
from app.methods.inference.board import Board
from app.methods.inference.data import Files, Member, Scores
from app.methods.inference.dataset import Dataset
from app.methods.inference.targets import Target, Targets
from app.methods.probing.evidence import Evidence
from app.methods.scoring.display import score_interval
from app.methods.scoring.metric import Metric
from app.methods.task import Task


@dataclass(frozen=True)
class Scored:
    score: float
    decimals: int
    rounding: str
    feature: str | None = None
    twin: int | None = None
    """For a probe of the split: the place of the score of the file that it copies."""


@dataclass(frozen=True)
class Knowledge:
    tasks: Sequence[Task]
    dataset: Dataset
    public_rows: float
    score_decimals: int
    scored: Sequence[Scored]
    files: Files
    """The scored files, in the same order."""
    members: Sequence[Member] = ()
    """The earliest first."""
    public_order: Floats | None = None
    """The test rows' places in the order whose first rows are public, if the rules state one."""

    @property
    def metric(self) -> Metric:
        return self.tasks[0].metric

    @property
    def is_of_aucs(self) -> bool:
        return self.metric.evidence is not None and self.metric.evidence.measure == "auc"

    def measure(self, scored: Scored) -> float:
        """A score as what it measures, such as the AUC behind a Gini coefficient."""
        assert self.metric.evidence is not None
        return float(self.metric.evidence.to_measure(scored.score))

    @cached_property
    def evidence(self) -> Evidence:
        """What the published blends use: each feature's AUCs."""
        by_feature = {each.feature: self.measure(each) for each in self.scored}
        public_auc = np.array([by_feature.get(name, np.nan) for name in self.dataset.names])
        return Evidence(self.dataset.features, self.dataset.targets, public_auc, self.public_rows)

    @cached_property
    def targets(self) -> Targets:
        return Targets(list(map(Target, self.tasks, self.dataset.by_target, strict=True)))

    @property
    def scores(self) -> Scores:
        intervals = [
            score_interval(each.score, each.decimals, each.rounding) for each in self.scored
        ]
        centres, widths = np.reshape(intervals, (-1, 2)).T
        return Scores(self.files, centres, widths, 10.0**-self.score_decimals)

    @property
    def late_rows_are_public(self) -> bool | None:
        """What the latest probe of the split has shown, if one is scored."""
        scores = self.scores
        for at, scored in reversed(list(enumerate(self.scored))):
            if scored.twin is not None:
                # The board's decimals may have been corrected between the two.
                centres, widths = (
                    each[[at, scored.twin]] for each in (scores.centres, scores.widths)
                )
                return bool(np.ptp(centres) > 0.999 * widths.mean())
        return None

    def board(self, most_rows: int) -> Board:
        order, timeline = self.public_order, self.dataset.timeline
        if order is None and timeline and self.late_rows_are_public is False:
            order = timeline.test
        if order is None:
            return Board.drawn(self.dataset.test_rows, self.public_rows, most_rows)
        return Board.in_order(order, self.public_rows, most_rows)
