"""Ensembles of uploaded files, against SciPy and scikit-learn."""

import numpy as np
import pytest
from scipy import stats
from scipy.special import expit, softmax
from sklearn.metrics import log_loss, roc_auc_score

from tests.support import expect, problem

TRAIN, TEST = np.arange(600), np.arange(1000, 1400)
RANDOM = np.random.default_rng(2)
LABELS = RANDOM.integers(2, size=1000)
# Two noisy views of the labels, and one of nothing.
SIGNALS = np.array([1.2 * LABELS, 1.2 * LABELS, 0 * LABELS]) - 0.6 + RANDOM.normal(size=(3, 1000))


def competition(service, metric, targets, files, *, out_of_fold=True):
    """Each file maps columns to values for the training rows and then the test rows."""
    api, ids = service.competition(metric), []
    api.upload(train={"id": TRAIN, "target": targets[:600]}, test={"id": TEST})
    for file in files:
        file = file if isinstance(file, dict) else {"target": file}
        ids.append(
            expect(
                api.submit({"id": TEST} | {name: each[600:] for name, each in file.items()}), 201
            )["id"]
        )
        if out_of_fold:
            held_out = {"id": TRAIN} | {name: each[:600] for name, each in file.items()}
            expect(api.request("PUT", f"submissions/{ids[-1]}/out-of-fold", file=held_out))
    return api, ids


def ensemble(api, method, ids, **options):
    result = api.run("ensembles", method=method, submissions=ids, **options)
    return api.frame(result["submission"]).drop("id"), result


def test_means_ranks_and_votes_follow_their_formulas(service):
    files = expit(SIGNALS).round(1).clip(0.1, 0.9)
    api, ids = competition(service, "auc", LABELS, files, out_of_fold=False)
    test, weights = files[:, 600:], [3, 1, 1]
    expected = {
        "mean": np.average(test, 0, weights),
        "vote": np.average(test, 0, weights),
        "rank": np.average((stats.rankdata(test, axis=1) - 0.5) / 400, 0, weights),
        "geometric": stats.gmean(test, weights=np.array(weights)[:, None]),
    }
    for method, values in expected.items():
        file, result = ensemble(api, method, ids, weights=weights)
        assert file["target"].to_numpy() == pytest.approx(values)
    assert result["weights"] == pytest.approx(
        dict(zip(map(str, ids), [0.6, 0.2, 0.2], strict=True))
    )
    assert result["correlations"][str(ids[0])][str(ids[1])] == pytest.approx(
        stats.spearmanr(*test[:2])[0]
    )
    assert result["cv_score"] is None
    assert api.get(f"submissions/{result['submission']}")["parents"] == ids
    hard = ensemble(api, "vote", ids, soft=False)[0]["target"]
    assert ((hard > 0.5) == ((test > 0.5).sum(axis=0) >= 2)).all()
    assert "have none" in problem(
        api.post("ensembles", {"method": "stack", "submissions": ids}), 422
    )


@pytest.mark.parametrize("method", ["greedy", "stack"])
def test_learnt_weights_ignore_scale_and_noise(service, method):
    api, ids = competition(service, "auc", LABELS, SIGNALS * [[1], [1000], [1]])
    file, result = ensemble(api, method, ids)
    first, second, noise = result["weights"].values()
    assert noise < 0.25 * min(first, second)
    best = roc_auc_score(LABELS[600:], SIGNALS[0, 600:] + SIGNALS[1, 600:])
    assert roc_auc_score(LABELS[600:], file["target"]) > best - 0.01
    own = [each["cv_score"] for each in api.listed(origin="upload")]
    assert own == pytest.approx([roc_auc_score(LABELS[:600], each[:600]) for each in SIGNALS])
    assert result["cv_score"] > max(own) + 0.03


def test_a_stack_of_classes_mends_overconfidence(service):
    classes = RANDOM.integers(3, size=1000)
    signals = 1.5 * np.eye(3)[classes] + RANDOM.normal(size=(2, 1000, 3))
    files = [dict(zip("012", softmax(6 * each, axis=1).T, strict=True)) for each in signals]
    api, ids = competition(service, "log_loss", classes, files)
    ideal = log_loss(classes[600:], softmax(1.5 * signals.sum(axis=0), axis=1)[600:])
    losses = {
        method: log_loss(classes[600:], ensemble(api, method, ids)[0])
        for method in ("stack", "mean")
    }
    assert losses["stack"] < ideal + 0.02 < losses["mean"]
    assert "need the metric auc" in problem(
        api.post("ensembles", {"method": "rank", "submissions": ids}), 422
    )


def test_a_stack_of_values_finds_the_weights_and_the_bias(service):
    targets = 100 + 2 * SIGNALS[0] + 0.5 * SIGNALS[1] + RANDOM.normal(0, 0.05, 1000)
    api, ids = competition(service, "rmse", targets, 100 + SIGNALS)
    file, result = ensemble(api, "stack", ids)
    assert list(result["weights"].values()) == pytest.approx([2, 0.5, 0], abs=0.03)
    assert file["target"].to_numpy() == pytest.approx(targets[600:], abs=0.25)


def test_labels_are_voted_on(service):
    names, files = np.array(["no", "yes"]), (SIGNALS > 0) * 1
    api, ids = competition(service, "accuracy", names[LABELS], names[files])
    majority = names[(files.sum(axis=0) >= 2) * 1][600:]
    assert ensemble(api, "vote", ids)[0]["target"].to_list() == majority.tolist()
    assert ensemble(api, "vote", ids[:2])[0]["target"].to_list() == names[files[0, 600:]].tolist()
    assert (ensemble(api, "stack", ids)[0]["target"] == names[LABELS[600:]]).mean() > 0.65
    assert "hold only labels" in problem(
        api.post("ensembles", {"method": "mean", "submissions": ids}), 422
    )


def test_out_of_fold_files_may_be_partial_and_are_checked(service):
    api, ids = competition(service, "auc", LABELS, SIGNALS)
    path, late = f"submissions/{ids[0]}/out-of-fold", TRAIN[:299:-1]
    stored = expect(api.request("PUT", path, file={"id": late, "target": SIGNALS[0, late]}))
    assert stored["cv_score"] == pytest.approx(roc_auc_score(LABELS[late], SIGNALS[0, late]))
    result = ensemble(api, "stack", ids)[1]
    held_out = api.request("GET", f"submissions/{result['submission']}/out-of-fold").text
    assert [line.split(",")[0] for line in held_out.split()[1:]] == list(map(str, range(300, 600)))

    wrong = {"id": TEST, "target": SIGNALS[0, 600:]}
    assert "not in the training table" in problem(api.request("PUT", path, file=wrong), 422)
    api.upload(train={"id": TRAIN, "target": LABELS[:600][::-1]})
    body = {"method": "greedy", "submissions": ids}
    assert "current training table" in problem(api.post("ensembles", body), 422)


def test_negative_values_have_no_geometric_mean(service):
    api, ids = competition(service, "auc", LABELS, SIGNALS, out_of_fold=False)
    job = expect(api.post("ensembles", {"method": "geometric", "submissions": ids}, wait=30), 202)
    assert job["state"] == "failed"
    assert f"Submission {ids[0]} has negative values" in job["error"]
