import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from tests.support import expect, problem, public_aucs

PUBLISHED = ["raw", "cap", "curve_300", "curve_50", "curve_50_late"]


@pytest.fixture(scope="module")
def scored(service):
    api, simulation = service.simulated()
    expect(api.score_features(public_aucs(simulation)))
    return api, simulation


@pytest.mark.parametrize(
    ("options", "weight"), [({}, 80 / 280), ({"train_weight": 0}, 0), ({"train_weight": 1}, 1)]
)
def test_each_feature_shows_its_aucs_and_coefficients(scored, options, weight):
    api, simulation = scored
    blend = api.blend("cap", **options)
    for row, column, public in zip(
        blend["features"], simulation.train.T, public_aucs(simulation).values(), strict=True
    ):
        train = roc_auc_score(simulation.train_labels, column)
        raw = weight * train + (1 - weight) * public - 0.5
        expected = {
            "train_auc": train,
            "public_auc": public,
            "raw": raw,
            "coefficient": raw * (abs(raw) >= 0.04),
        }
        assert {name: row[name] for name in expected} == pytest.approx(expected)


@pytest.mark.parametrize("method", PUBLISHED)
def test_a_strong_feature_keeps_its_sign_and_a_constant_one_gets_zero(service, method):
    api = service.competition(public_fraction=0.5)
    rows = np.arange(40)
    columns = {"up": rows, "down": -rows, "flat": np.full(40, 0.1), "city": ["a", "b"] * 20}
    api.upload(train={"id": rows, "target": rows >= 20, **columns}, test={"id": rows, **columns})
    expect(api.score_features({"up": 0.95, "down": 0.05, "flat": 0.5}))
    blend = api.blend(method)
    assert blend["coefficients"]["up"] > 0.4
    assert blend["coefficients"]["down"] < -0.4
    assert blend["coefficients"]["flat"] == 0
    assert blend["skipped"].keys() == {"city"}
    assert api.frame(blend["submission"])["target"].is_sorted()


def test_units_change_nothing_unless_standardising_is_off(service, scored):
    api, simulation = scored
    other, tables = service.competition(public_fraction=0.5), simulation.tables()
    for name in ("train", "test"):
        tables[name]["0"] = tables[name]["0"] * 1000 + 5
    other.upload(**tables)
    expect(other.score_features(public_aucs(simulation)))
    files = [each.frame(each.blend("curve_50")["submission"])["target"] for each in (api, other)]
    np.testing.assert_allclose(*files, atol=1e-12)
    plain = api.blend("curve_50", standardize=False)
    expected = simulation.test @ list(plain["coefficients"].values())
    np.testing.assert_allclose(api.frame(plain["submission"])["target"], expected, atol=1e-12)


def test_an_unprobed_feature_is_shrunk(service):
    api, _ = service.simulated()
    expect(api.score_features({"0": 0.5}))
    _, *unprobed = api.blend("raw")["features"]
    assert all(row["public_auc"] is None for row in unprobed)
    assert all(0 <= row["raw"] / (row["train_auc"] - 0.5) < 1 for row in unprobed)
    assert not any(
        api.blend("curve_50", train_weight=0)["coefficients"][row["feature"]] for row in unprobed
    )


def test_the_same_request_gives_the_same_file_and_shows_its_lineage(scored):
    api, _ = scored
    first, second = (api.blend("curve_300") for _ in range(2))
    assert api.content(first["submission"]) == api.content(second["submission"])
    submission = api.get(f"submissions/{second['submission']}")
    assert submission["duplicate_of"] == first["submission"]
    assert submission["parents"] == [probe["id"] for probe in api.listed(origin="probe")]
    assert (submission["blend"], submission["tables"]["train"]) == (second["id"], 1)


@pytest.mark.parametrize("method", PUBLISHED)
def test_with_no_scores_only_a_train_only_blend_runs(service, method):
    api, _ = service.simulated()
    assert "train_weight" in problem(api.post("blends", {"method": method}), 422)
    assert api.listed("jobs") == []
    assert any(api.blend(method, train_weight=1)["coefficients"].values())


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ({"method": "magic"}, "curve_50"),
        ({"method": "raw", "train_weight": 2}, "train_weight"),
        ({"method": "raw", "threshold": 0.1}, "threshold"),
    ],
)
def test_bad_options(scored, body, words):
    assert words in problem(scored[0].post("blends", body), 422)


def test_the_public_fraction_is_never_guessed(service):
    api = service.competition()
    api.upload(train="id,target,a\n1,0,1\n2,1,2\n", test="id,a\n3,1\n4,2\n")
    expect(api.score_features({"a": 0.7}))
    assert "public_fraction" in problem(api.post("blends", {"method": "raw"}), 422)
    expect(api.request("PATCH", "", {"public_fraction": 1}))
    assert api.blend("raw")["coefficients"] == pytest.approx({"a": 0.35})
