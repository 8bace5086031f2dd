import numpy as np
import pytest
from scipy.special import expit
from sklearn.metrics import roc_auc_score

from app.methods.probing import curves
from app.methods.probing.blends.published import Curve50, Raw
from app.methods.probing.evidence import Evidence
from app.methods.probing.features import Features
from app.methods.probing.simulation import World, simulate
from app.methods.scoring.auc import column_aucs

CURVES = [curves.curve_300, curves.curve_50, curves.curve_50_late]


def test_the_curves_are_the_published_ones_inside_their_range():
    x = np.linspace(-0.18, 0.18, 73)
    published = [
        1.0578 * x * expit(0.07506 + 339.426 * x**2) - 0.000308,
        0.032079 + 1.385018 * x - 9.514643 * x**3 - 0.065456 * expit(85.9772 * x),
        x + x / (-0.885813 - 1189.094 * x**2),
    ]
    for curve, expected in zip(CURVES, published, strict=True):
        np.testing.assert_allclose(curve(x), expected, atol=2e-6)


@pytest.mark.parametrize("curve", CURVES)
@pytest.mark.parametrize("sign", [1, -1])
def test_the_curves_rise_without_a_jump_outside_their_range(curve, sign):
    steps = np.diff(sign * curve(sign * np.linspace(0.17, 0.5, 331)))
    assert ((steps > 0) & (steps < 0.002)).all()


def evidence_of(simulation, probed):
    public = simulation.public
    aucs = column_aucs(simulation.test_labels[public], simulation.test[public])
    aucs[~probed] = np.nan
    features = Features.prepare(simulation.train, simulation.test)
    return Evidence(features, simulation.train_labels, aucs, public.sum())


@pytest.mark.parametrize("method", [Raw(method="raw"), Curve50(method="curve_50")])
def test_unprobed_features_help_more_than_if_dropped_or_taken_at_face_value(method):
    scores = []
    for seed in range(4):
        simulation = simulate(World(test_rows=10_000, public_fraction=0.2), seed)
        probed, private = np.arange(300) < 100, ~simulation.public
        evidence = evidence_of(simulation, probed)
        ours = method.shrink(evidence.raw_coefficients(evidence.row_count_weight), evidence)
        rivals = np.where(probed, ours, 0), np.where(probed, ours, evidence.train_auc - 0.5)
        scores.append(
            [
                roc_auc_score(simulation.test_labels[private], simulation.test[private] @ weights)
                for weights in (ours, *rivals)
            ]
        )
    ours, dropped, at_face_value = np.mean(scores, axis=0)
    assert ours > max(dropped, at_face_value) + 0.02


def test_a_constant_column_is_seen_as_one_despite_rounding():
    test = np.array([[0.1, 0.1, 0.1, np.nan], [1, 2, np.inf, 3]]).T
    features = Features.prepare(np.array([[5.0, np.nan]]), test)
    assert features.varying.tolist() == [False, True]
    assert features.train.tolist() == [[5, 2]]
    assert features.test[:, 1].tolist() == [1, 2, 2, 3]
