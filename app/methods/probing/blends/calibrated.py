"""Simulating and then fitting a curve, as the winner of "Don't Overfit! II" did by hand."""

from dataclasses import replace
from typing import Literal

import numpy as np
from pydantic import Field

from app.methods.arrays import Floats, Progress
from app.methods.probing import curves
from app.methods.probing.blends.method import BlendFit
from app.methods.probing.blends.published import AucBlend
from app.methods.probing.calibration import calibrate
from app.methods.probing.knowledge import Knowledge

_STEPS = 28
_POINTS_SHOWN = 101


class Calibrated(AucBlend):
    """A shrinkage curve learnt from simulations that look like this competition."""

    method: Literal["calibrated"]
    seed: int = Field(default=0, ge=0, le=2**63)

    def fit(self, knowledge: Knowledge, progress: Progress) -> BlendFit:
        calibration = calibrate(knowledge, self.seed, progress)
        weight = self.weight(knowledge.evidence)
        raw, true = (
            np.hstack(
                [
                    [weight * draw.train_auc + (1 - weight) * draw.public_auc, draw.true_auc]
                    for draw in calibration.draws
                ]
            )
            - 0.5
        )
        curve = fit_curve(raw, true)
        fit = self.apply(knowledge, lambda values, evidence: self.along(curve, values, evidence))
        grid = np.linspace(-1, 1, _POINTS_SHOWN) * np.abs(fit.columns["raw"]).max()
        details = {
            "active_features": calibration.world.active_features,
            "curve": np.c_[grid, curve(grid)].tolist(),
            "calibration": calibration.report(),
        }
        return replace(fit, details=details)


def fit_curve(raw: Floats, true: Floats) -> curves.Curve:
    """Least squares over sums of mirrored soft steps with no negative weight.

    Any such sum is smooth, odd and monotone.
    """
    from scipy.optimize import nnls  # Slow to import, and the API never needs it.

    limit = float(np.abs(raw).max())
    # The steps crowd near zero, where the curve bends.
    edges = limit * np.linspace(0, 1, _STEPS + 1) ** 1.5
    centres, widths = edges[1:], np.diff(edges)

    def steps(values: Floats) -> Floats:
        column = values[:, None]
        basis: Floats = np.tanh((column - centres) / widths) + np.tanh((column + centres) / widths)
        return basis

    weights = nnls(steps(raw), true)[0]
    return curves.guarded(lambda values: steps(values) @ weights, limit)
