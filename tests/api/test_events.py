"""Event features and the event forest, through a real service."""

import io

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import roc_auc_score

from benchmarks.auction_log import EVENTS, auction_log
from tests.support import expect, problem, real_data

QUICK = {"trees": 60, "folds": 2, "repeats": 1}


@pytest.fixture(scope="module")
def bids(service):
    """The log has strangers and gaps, and some bidders have no events."""
    log, labels = auction_log(4, 40_000)
    log = log.collect().with_columns(pl.when(pl.int_range(pl.len()) % 9 > 0).then("country"))
    api = service.competition(id_column="bidder_id", target="outcome")
    train, test = labels[:800], labels[800:1250]
    api.upload(train=train, test=test.drop("outcome"), events=log)
    return api, log, train, test


def features(api, events):
    result = api.run("event-features", **events)
    content = api.request("GET", result["file"]).content
    return pl.read_csv(io.BytesIO(content), infer_schema_length=None), result


@pytest.mark.slow
def test_the_forest_finds_bots_and_gives_idle_bidders_the_base_rate(bids):
    api, log, train, test = bids
    result = api.run("models", recipe="event_forest", events=EVENTS, **QUICK)
    file, report = api.frame(result["submission"]), api.get(f"models/{result['model']}")
    active = test["bidder_id"].is_in(log["bidder_id"].implode())
    assert roc_auc_score(test["outcome"].filter(active), file["outcome"].filter(active)) > 0.7
    assert file["outcome"].filter(~active).to_numpy() == pytest.approx(train["outcome"].mean())
    assert result["warnings"] == [f"{(~active).sum()} test rows have no events in the log."]
    assert {each["oversampling"] for each in report["tuning"]} == {0, 3, 8}
    assert api.request("GET", report["event_features"]).text.startswith("bidder_id,count of events")

    job = expect(api.post(f"models/{result['model']}/predictions", file=test[:9], wait=30), 202)
    assert pl.read_csv(api.request("GET", job["result"]["file"]).content).equals(file[:9])


def test_probabilities_are_corrected_for_oversampling(bids):
    api, _, train, _ = bids
    options = {"oversampling": 30, "features_per_split": 10, "select_features": True}
    result = api.run("models", recipe="event_forest", events=EVENTS, **QUICK, **options)
    assert api.frame(result["submission"])["outcome"].mean() == pytest.approx(
        train["outcome"].mean(), abs=0.02
    )


def test_boosting_takes_the_features_too(bids):
    api = bids[0]
    result = api.run("models", recipe="boosting", events=EVENTS, folds=2, leaves=4, rounds=20)
    importances = api.get(f"models/{result['model']}")["importances"]
    assert set(importances) & set(features(api, EVENTS)[0].columns)
    assert result["cv_score"] > 0.6


def test_the_table_is_cached_by_its_inputs_and_ignores_the_rows_order(service, bids):
    api, log = service.competition(), bids[1][:5000]
    api.upload(events=log)
    (first, made), (_, again) = features(api, EVENTS), features(api, EVENTS)
    assert (made["cached"], again["cached"], again["file"]) == (False, True, made["file"])
    assert not features(api, EVENTS | {"attributes": ["ip"]})[1]["cached"]
    api.upload(events=log.sort("ip"))
    second, remade = features(api, EVENTS)
    assert not remade["cached"]
    np.testing.assert_allclose(second[:, 1:], first[:, 1:], rtol=1e-5, atol=1e-6)


def test_dates_and_unix_times_agree(service):
    seconds = 1_700_000_000 + np.array([0, 50, 4000, 90_000])
    tables = []
    for times in (seconds, 1000 * seconds, seconds.astype("datetime64[s]").astype(str)):
        api = service.competition()
        api.upload(events={"who": list("abab"), "when": times})
        table, result = features(api, {"entity": "who", "time": "when"})
        assert not result["warnings"]
        tables.append(table)
    assert tables[0].equals(tables[1])
    assert tables[0].equals(tables[2])
    api.upload(events={"who": list("abab"), "when": [1, 2, 3, 4]})
    assert "span_days" in features(api, {"entity": "who", "time": "when"})[1]["warnings"][0]


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"entity": "bidder"}, "`events.entity` names 'bidder'"),
        ({"attributes": ["ip", "browser"]}, "'browser'"),
        ({"time": "url", "attributes": []}, "cannot be read"),
        ({"entity": "country", "attributes": []}, "events have no readable entity"),
        ({"group": "bidder_id"}, "columns of their own"),
    ],
)
def test_wrong_columns_are_refused(bids, change, reason):
    body = {"recipe": "event_forest", "events": EVENTS | change}
    assert reason in problem(bids[0].post("models", body), 422)


def test_entities_that_are_not_the_ids_are_named_as_the_cause(bids):
    body = {"recipe": "event_forest", "events": {"entity": "auction", "time": "time"}}
    job = expect(bids[0].post("models", body, wait=30), 202)
    assert "Is 'auction' the right `entity`?" in job["error"]


def test_the_real_bitcoin_log(service):
    users = pl.read_csv(
        real_data("bitcoin_otc/otc_gt.csv"), has_header=False, new_columns=["id", "target"]
    )
    users, api = (
        users.sample(fraction=1, shuffle=True, seed=0),
        service.competition(positive_class=-1),
    )
    api.upload(train=users[:200], test=users[200:].drop("target"))
    log = real_data("bitcoin_otc/otc_network.csv").read_bytes()
    expect(api.put_table("events", log, header="source,rated,rating,time"))
    events = {"entity": "rated", "time": "time", "group": "source"}
    file = api.frame(api.run("models", recipe="event_forest", events=events, **QUICK)["submission"])
    assert roc_auc_score(users["target"][200:].cast(pl.Int8) == -1, file["target"]) > 0.8
