"""A code such as -9999 in a column must not spoil any file that the service makes."""

import io

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import roc_auc_score

from app.db.models import Submission
from app.methods.probing.simulation import World, simulate
from tests.support import backend_of, expect, public_aucs

WORLD = World(
    train_rows=150,
    test_rows=1000,
    features=6,
    active_features=2,
    weights=[2, -1],
    noise=0.4,
    public_fraction=0.5,
)


def spoilt(service, metric):
    """A competition whose strongest feature has a code in its first training and test rows."""
    drawn = simulate(WORLD, 0, regression=metric == "rmse")
    strongest = int(np.abs(drawn.weights).argmax())
    drawn.train[0, strongest] = drawn.test[0, strongest] = -9999
    api = service.competition(metric, public_fraction=WORLD.public_fraction)
    api.upload(**drawn.tables())
    return api, drawn, strongest


@pytest.fixture(scope="module")
def scored(service):
    api, drawn, strongest = spoilt(service, "auc")
    expect(api.score_features(public_aucs(drawn)))
    return api, drawn, strongest


@pytest.mark.parametrize("method", ["curve_50", "calibrated", "posterior"])
def test_a_blend_keeps_the_feature_that_has_a_code(scored, method):
    api, drawn, _ = scored
    file = api.frame(api.blend(method)["submission"])
    assert roc_auc_score(drawn.test_labels, file["target"]) > 0.94


def test_the_row_sum_counts_a_code_as_the_mean(scored):
    api, drawn, _ = scored
    (probe,) = api.run("probes", kind="row_sum")["submissions"]
    matrix = np.where(drawn.test == -9999, np.nan, drawn.test)
    centred = np.nan_to_num(matrix - np.nanmean(matrix, axis=0))
    expected = (centred / centred.std(axis=0)).sum(axis=1)
    np.testing.assert_allclose(api.frame(probe)["target"], expected, atol=1e-9)


def test_under_auc_a_feature_probe_is_still_the_column(scored):
    api, drawn, strongest = scored
    (probe,) = api.run("probes", kind="feature", features=[str(strongest)])["submissions"]
    assert api.frame(probe)["target"].to_list() == drawn.test[:, strongest].tolist()


def test_a_new_probe_measures_the_feature_and_one_stored_by_0_1_0_does_not_change(service):
    api, drawn, strongest = spoilt(service, "rmse")
    made = api.run("probes", kind="feature", count=1)
    assert made["features"] == [str(strongest)]
    (probe,), column = made["submissions"], drawn.test[:, strongest]
    centre, step = drawn.train_labels.mean(), 0.3 * drawn.train_labels.std()
    file = api.frame(probe)["target"]
    assert (file[0], file.std(ddof=0)) == pytest.approx((centre, step))

    old_scale = {"centre": centre, "step": step, "is_logit": False}
    with backend_of(service.folder).db.write() as session:
        session.get_one(Submission, probe).recipe = {"kind": "feature", "scale": old_scale}
    expected = centre + step * (column - column.mean()) / column.std()
    assert api.frame(probe)["target"].to_list() == expected.tolist()


@pytest.mark.slow
def test_auto_predicts_test_rows_and_new_rows_that_have_codes(service):
    api, drawn, _ = spoilt(service, "rmse")
    made = api.run("models", folds=2)
    errors = api.frame(made["submission"])["target"].to_numpy() - drawn.test_labels
    assert np.sqrt(np.mean(errors**2)) < 0.5

    rows = np.tile(drawn.test[1], (3, 1))
    rows[1:, drawn.weights == 0] = [[-9999], [1e30]]
    table = {"id": [1, 2, 3]} | {str(at): column for at, column in enumerate(rows.T)}
    job = expect(api.post(f"models/{made['model']}/predictions", file=table, wait=50), 202)
    content = api.request("GET", job["result"]["file"]).content
    plain, *with_codes = pl.read_csv(io.BytesIO(content))["target"]
    assert with_codes == pytest.approx([plain] * 2, abs=0.3)
