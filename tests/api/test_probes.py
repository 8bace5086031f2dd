import io
import zipfile
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from tests.support import expect, problem

TRAIN = "id,target,a,city,flat,only_train\n1,0,1,x,7,1\n2,1,2,y,7,2\n"


def test_all_features_come_as_files_and_as_one_zip(service):
    api, simulation = service.simulated()
    result = api.run("probes", kind="feature")
    with zipfile.ZipFile(io.BytesIO(api.request("GET", result["zip"]).content)) as archive:
        for index, (submission, name) in enumerate(
            zip(result["submissions"], archive.namelist(), strict=True)
        ):
            probe = api.get(f"submissions/{submission}")
            assert (probe["origin"], probe["feature"], probe["file_name"]) == (
                "probe",
                str(index),
                name,
            )
            assert archive.read(name) == api.content(submission)
            np.testing.assert_array_equal(
                api.frame(submission)["target"], simulation.test[:, index]
            )
    assert len(result["submissions"]) == 8
    assert api.run("probes", kind="feature")["submissions"] == []


def test_the_most_promising_come_first_and_deleting_frees_one(service):
    api, simulation = service.simulated()
    strength = [
        abs(roc_auc_score(simulation.train_labels, column) - 0.5) for column in simulation.train.T
    ]
    order = list(map(str, np.argsort(strength)[::-1]))
    first = api.run("probes", kind="feature", count=3)
    assert first["features"] == order[:3]
    expect(api.request("DELETE", f"submissions/{first['submissions'][1]}"), 204)
    assert api.run("probes", kind="feature", count=2)["features"] == [order[1], order[3]]


def test_a_named_feature_is_probed_once(service):
    api, _ = service.simulated()
    first = api.run("probes", kind="feature", features=["X3", "5", 3])
    again = api.run("probes", kind="feature", features=["5", "1"])
    assert first["features"] == ["3", "5"]
    assert again["submissions"][0] == first["submissions"][1]
    assert (
        len(zipfile.ZipFile(io.BytesIO(api.request("GET", again["zip"]).content)).namelist()) == 2
    )


def test_teammates_asking_at_once_never_share_a_probe(service):
    api, _ = service.simulated()
    with ThreadPoolExecutor(5) as pool:
        results = list(pool.map(lambda _: api.run("probes", kind="feature", count=2), range(5)))
    assert sorted(name for result in results for name in result["features"]) == list("01234567")


def test_gaps_are_filled_and_useless_columns_skipped(service):
    api = service.competition()
    api.upload(train=TRAIN, test="id,a,city,flat\n007,1,x,7\n08,NA,y,7\n9,4,z,7\n")
    result = api.run("probes", kind="feature")
    assert result["skipped"].keys() == {"city", "flat", "only_train"}
    assert api.content(*result["submissions"]) == b"id,target\n007,1.0\n08,2.5\n9,4.0\n"


def test_a_file_has_the_samples_shape_and_keeps_it(service):
    api = service.competition()
    api.upload(test="id,../a b\n1,10\n2,20\n", sample_submission="Score,ID\n0,2\n0,1\n")
    (probe,) = api.run("probes", kind="feature")["submissions"]
    api.upload(sample_submission="id,other\n1,0\n2,0\n")
    response = api.request("GET", f"submissions/{probe}/file")
    assert response.text == "Score,ID\n20.0,2\n10.0,1\n"
    assert response.headers["content-disposition"].startswith('attachment; filename="probe-a_b-ll')


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ({"features": ["a", "nope"]}, "'nope' is not a feature"),
        ({"features": ["city"]}, "text"),
        ({"features": ["a"], "count": 1}, "not both"),
        ({"count": 0}, "count"),
        ({"kind": "psychic"}, "kind"),
    ],
)
def test_a_bad_request_starts_no_job(service, body, words):
    api = service.competition()
    api.upload(train=TRAIN, test="id,a,city\n1,1,x\n")
    assert words in problem(api.post("probes", {"kind": "feature"} | body), 422)
    assert api.listed("jobs") == []


def test_probes_need_a_test_table(service):
    assert "`test`" in problem(service.competition().post("probes", {"kind": "feature"}), 409)
