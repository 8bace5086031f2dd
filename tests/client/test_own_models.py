"""A training script stores all that it made in one call."""

import io
from uuid import uuid4

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.stats import kendalltau
from sklearn.metrics import log_loss, roc_auc_score

from leadline import ApiError, LeadlineError, files

IDS, RANDOM = np.arange(40)[::-1] + 100, np.random.default_rng(0)


def made(client, metric, labels, **rules):
    competition = client.create_competition(slug=uuid4().hex, metric=metric, **rules)
    competition.upload_table("train", pl.DataFrame({"id": IDS + 100, "a": IDS, "target": labels}))
    competition.upload_table("test", pl.DataFrame({"id": IDS, "a": IDS}))
    return competition


@pytest.mark.parametrize("has_polars", [True, False])
def test_every_form_of_bare_predictions_is_the_same_file(client, monkeypatch, has_polars):
    labels, values = np.tile(["yes", "no"], 20), RANDOM.random(40)
    competition = made(client, "auc", labels)
    monkeypatch.setattr(files, "find_spec", lambda _: has_polars)
    parameters = {"rate": np.float32(0.5), "missing": np.nan, "shape": (1, 2), "kind": int}
    first = competition.submit(values, "Mine", out_of_fold=values[::-1], parameters=parameters)
    assert first["cv_score"] == pytest.approx(roc_auc_score(labels == "yes", values[::-1]))
    assert first["parameters"] == {
        "rate": 0.5,
        "missing": "nan",
        "shape": [1, 2],
        "kind": "<class 'int'>",
    }
    assert pl.read_csv(io.BytesIO(competition.download(first["id"]))).rows() == list(
        zip(IDS, values, strict=True)
    )
    for form in (
        values.tolist(),
        values[:, None],
        np.c_[1 - values, values],
        pd.Series(values),
        pl.Series(values),
        pl.DataFrame({"mine": values}),
        pd.DataFrame({"yes": values, "no": 1 - values}),
        pd.Series(values, pd.Index(IDS, name="id"))[::-1],
    ):
        assert competition.validate(form)["duplicate_of"] == first["id"], form
    assert competition.submit(values[::-1], ids=IDS[::-1])["duplicate_of"] == first["id"]


def test_class_columns_are_in_scikit_learns_order_and_gaps_are_left_out(client):
    labels, chances = np.tile([10, 2, 1, 2], 10), RANDOM.dirichlet([1, 1, 1], 40)
    later = np.where(np.arange(40)[:, None] < 12, np.nan, chances)
    stored = made(client, "log_loss", labels).submit(chances, out_of_fold=later)
    assert (stored["cv_rows"], stored["cv_score"]) == (
        28,
        pytest.approx(log_loss(labels[12:], chances[12:])),
    )


def test_a_doubtful_call_stores_nothing(client):
    competition, values = made(client, "rmse", np.arange(40)), np.arange(40.0)
    for arguments, words in [
        ({"table": values[1:]}, "39 predictions for the 40 rows"),
        ({"table": pd.Series(values, IDS)}, "index has no name"),
        ({"table": np.c_[values, values]}, "2 columns"),
        ({"table": values, "out_of_fold": values + np.inf}, "In `out_of_fold`"),
        ({"table": values, "out_of_fold": values, "cv_score": 1}, "only one"),
        ({"table": values, "parameters": {"text": "x" * 70_000}}, "65,536 bytes"),
    ]:
        with pytest.raises((ApiError, LeadlineError), match=words):
            competition.submit(**arguments)
    assert not list(competition.submissions())


@pytest.mark.parametrize(
    ("public", "verdict"),
    [
        ([1, 2, 3], "too_few"),
        ([1, 2, 3, 4], "tracks"),
        ([2, 1, 3, 4], "unclear"),
        ([4, 2, 3, 1], "does_not_track"),
    ],
)
def test_whether_validation_tracks_the_board(client, public, verdict):
    competition = made(client, "rmse", np.arange(40))
    for at, score in enumerate(public):
        own = {"out_of_fold": np.arange(40) + at} if at % 2 else {"cv_score": at}
        competition.post_scores({competition.submit(IDS + at, **own)["id"]: score})
    partial = competition.submit(-IDS, out_of_fold=np.r_[0:20, [np.nan] * 20])
    competition.post_scores({partial["id"]: 9})
    found = competition.tracking()
    assert (found["verdict"], len(found["files"])) == (verdict, len(public))
    if verdict != "too_few":
        assert (2 * found["agreeing_pairs"] / found["pairs"] - 1) == pytest.approx(
            kendalltau(range(4), public)[0]
        )


def test_a_frame_may_name_classes_as_the_sample_does_and_have_gaps_beside_ids(client):
    competition, chances = (
        made(client, "log_loss", np.tile(["C", "CL", "D", "C"], 10)),
        RANDOM.dirichlet([1, 1, 1], 40),
    )
    frame = pd.DataFrame(chances, columns=["target_C", "target_CL", "target_D"])
    competition.upload_table("sample_submission", frame.assign(id=IDS))
    later = frame.set_axis(pd.Index(IDS + 100, name="id"))
    later.iloc[:12] = np.nan
    stored = competition.submit(frame.iloc[:, ::-1], out_of_fold=later)
    assert stored["cv_rows"] == 28
    assert competition.validate(chances)["duplicate_of"] == stored["id"]
