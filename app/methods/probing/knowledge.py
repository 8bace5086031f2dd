"""All that a team knows: the tables, the board's rules, and the scores of its files."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from app.methods.inference.data import Files, InferenceData, Scores
from app.methods.inference.design import Dataset
from app.methods.probing.evidence import Evidence
from app.methods.scoring.display import score_interval
from app.methods.scoring.metric import Metric


@dataclass(frozen=True)
class Scored:
    score: float
    decimals: int
    rounding: str
    feature: str | None = None


@dataclass(frozen=True)
class Knowledge:
    metric: Metric
    dataset: Dataset
    public_rows: float
    score_decimals: int
    scored: Sequence[Scored]
    files: Files
    """The scored files, in the same order."""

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
    def data(self) -> InferenceData:
        design, width = self.dataset.design, 10.0**-self.score_decimals
        return InferenceData(
            self.metric, design.train, self.dataset.targets, design.test, self.public_rows, width
        )

    @property
    def scores(self) -> Scores:
        intervals = [
            score_interval(each.score, each.decimals, each.rounding) for each in self.scored
        ]
        centres, widths = np.reshape(intervals, (-1, 2)).T
        return Scores(self.files, centres, widths)
