"""The blends that the winner of "Don't Overfit! II" published."""

from collections.abc import Callable
from typing import ClassVar, Literal

import numpy as np
from pydantic import Field

from app.methods.arrays import Floats, Progress
from app.methods.probing import curves
from app.methods.probing.blends.method import BlendFit, BlendMethod
from app.methods.probing.evidence import Evidence
from app.methods.probing.knowledge import Knowledge


class AucBlend(BlendMethod):
    """Raw coefficients from each feature's AUCs, then a rule that shrinks the small ones."""

    measures = ("auc",)
    uses_every_score = False

    standardize: bool = Field(
        default=True, description="False applies the coefficients to the features as they are."
    )

    def shrink(self, raw: Floats, evidence: Evidence) -> Floats:
        return raw

    def fit(self, knowledge: Knowledge, progress: Progress) -> BlendFit:
        return self.apply(knowledge, self.shrink)

    def apply(self, knowledge: Knowledge, shrink: Callable[[Floats, Evidence], Floats]) -> BlendFit:
        evidence = knowledge.evidence
        features, weight = evidence.features, self.weight(evidence)
        raw = np.where(features.varying, evidence.raw_coefficients(weight), 0.0)
        final = np.where(features.varying, shrink(raw, evidence), 0.0)
        return BlendFit(
            names=knowledge.dataset.names,
            columns={"train_auc": evidence.train_auc, "raw": raw, "coefficient": final},
            predictions=features.combine(final, standardize=self.standardize),
            train_weight=weight,
        )

    def weight(self, evidence: Evidence) -> float:
        return evidence.row_count_weight if self.train_weight is None else self.train_weight

    def along(self, curve: curves.Curve, raw: Floats, evidence: Evidence) -> Floats:
        # An unprobed feature's raw coefficient is already shrunk, unless no probe counts.
        return np.where(evidence.probed | (self.train_weight == 1), curve(raw), raw)


class Raw(AucBlend):
    """The weighted mean of train and public AUC, minus one half."""

    method: Literal["raw"]


class Cap(AucBlend):
    """Raw coefficients, with the small ones set to zero."""

    method: Literal["cap"]
    threshold: float = Field(default=0.04, ge=0, le=0.5, description="Smaller ones become zero.")

    def shrink(self, raw: Floats, evidence: Evidence) -> Floats:
        return curves.cap(raw, self.threshold)


class CurveBlend(AucBlend):
    curve: ClassVar[curves.Curve]

    def shrink(self, raw: Floats, evidence: Evidence) -> Floats:
        return self.along(type(self).curve, raw, evidence)


class Curve300(CurveBlend):
    """The curve fitted to a simulation in which all 300 features matter."""

    method: Literal["curve_300"]
    curve = curves.curve_300


class Curve50(CurveBlend):
    """The curve that won."""

    method: Literal["curve_50"]
    curve = curves.curve_50


class Curve50Late(CurveBlend):
    """The simpler curve that the "Don't Overfit! II" winner found after the deadline."""

    method: Literal["curve_50_late"]
    curve = curves.curve_50_late
