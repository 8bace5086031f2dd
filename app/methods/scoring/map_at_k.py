"""Mean average precision of ranked labels."""

import numpy as np
from pydantic import Field

from app.methods.arrays import Floats
from app.methods.decisions import DecisionRule, TopClasses
from app.methods.options import Options
from app.methods.scoring.metric import MeanMetric


class MapOptions(Options):
    k: int = Field(default=3, ge=1, le=100, description="How many labels of a row count.")


class MapAtK(MeanMetric):
    """Mean average precision of each row's first k labels. A repeated label counts once."""

    name, title, options_model = "map_at_k", "MAP@k", MapOptions
    task_type, higher_is_better, highest = "ranked_labels", True, 1

    def row_scores(self, truth: Floats, predictions: Floats) -> Floats:
        relevant, k = truth.reshape(len(truth), -1), self.options.k
        unfound, hits, total = relevant >= 0, np.zeros(len(truth)), np.zeros(len(truth))
        most = np.minimum(unfound.sum(axis=1), k)
        for place, labels in enumerate(predictions.T[:k], 1):
            matches = unfound & (relevant == labels[:, None])
            is_hit = matches.any(axis=1)
            unfound &= ~matches
            hits += is_hit
            total += is_hit * hits / place
        precisions: Floats = total / most
        return precisions

    @property
    def usual_rule(self) -> DecisionRule:
        return TopClasses(self.options.k)
