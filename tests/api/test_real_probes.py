"""The winning entry to "Don't Overfit! II", from its real files, through HTTP."""

import numpy as np
import polars as pl
import pytest

from tests.support import expect, real_data

PUBLISHED = {
    "16": -0.0661, "29": -0.0448, "33": 0.1778, "45": -0.0526, "63": -0.0736, "65": 0.171,
    "70": -0.059, "73": -0.1047, "91": -0.118, "106": -0.0422, "108": -0.0446, "117": -0.0985,
    "132": -0.0448, "164": 0.0462, "189": -0.0514, "199": 0.1117, "209": -0.0704, "217": -0.1198,
    "239": -0.0456,
}  # fmt: skip


@pytest.fixture(scope="module")
def overfit(service):
    """Only 15 of the test table's columns are public; the others are standard normal."""
    known, random = (
        pl.read_csv(real_data("dont_overfit_ii/test_15cols.csv")),
        np.random.default_rng(0),
    )
    test = {"id": known["id"]}
    for name in map(str, range(300)):
        test[name] = known[name] if name in known else random.standard_normal(known.height).round(3)
    api = service.competition(public_fraction=0.1, score_decimals=3)
    api.upload(test=test)
    for name in ("train", "sample_submission"):
        api.upload(**{name: real_data(f"dont_overfit_ii/{name}.csv").read_bytes()})
    scores = real_data("dont_overfit_ii/probed_aucs.csv").read_bytes()
    assert expect(api.post("scores", file=scores))["recorded"] == 300
    return api, pl.DataFrame(test)


def test_cap_gives_the_19_published_coefficients(overfit):
    api, _ = overfit
    coefficients = api.blend("cap")["coefficients"]
    assert {name: round(value, 4) for name, value in coefficients.items() if value} == PUBLISHED


def test_curve_50_gives_a_submission_in_the_samples_shape(overfit):
    api, test = overfit
    blend = api.blend("curve_50")
    sample = pl.read_csv(real_data("dont_overfit_ii/sample_submission.csv"))
    file = api.frame(blend["submission"])
    assert file.columns == sample.columns
    assert file["id"].equals(sample["id"])
    matrix = test.select(blend["coefficients"].keys()).to_numpy()
    standardised = (matrix - matrix.mean(axis=0)) / matrix.std(axis=0)
    np.testing.assert_allclose(
        file["target"], standardised @ list(blend["coefficients"].values()), atol=1e-12
    )


def test_an_entrants_file_is_stored_as_it_is(overfit):
    api, _ = overfit
    path = real_data("dont_overfit_ii/lasso_public0.848.csv")
    stored = expect(api.submit(path.read_bytes()), 201)
    assert api.frame(stored["id"]).equals(pl.read_csv(path))
