import numpy as np
import pytest

from tests.support import expect, problem

COUNTS = {"open": 9137, "off topic": 431, "vague": 250, "local": 113, "dupe": 62, "spam": 7}


def hosted(service, counts, **rules):
    labels = np.repeat(list(counts), list(counts.values()))
    api, ids = service.competition("log_loss", public_fraction=1, **rules), np.arange(len(labels))
    api.upload(test={"id": ids}, solution={"id": ids, "target": labels})
    return api, ids


def test_constant_probes_recover_six_unequal_shares_and_a_file_is_moved_to_them(service):
    api, ids = hosted(service, COUNTS)
    assert "`constant` probes" in problem(api.request("GET", "priors"), 409)
    *probes, last = api.run("probes", kind="constant")["submissions"]
    assert api.run("probes", kind="constant")["submissions"] == [*probes, last]
    assert len(probes) == 4
    for probe in probes:
        expect(api.post(f"submissions/{probe}/submit"))
    assert f"'{last}'" in problem(api.request("GET", "priors"), 409)
    expect(api.post(f"submissions/{last}/submit"))
    priors, shares = api.get("priors"), {name: count / 10_000 for name, count in COUNTS.items()}
    assert priors["shares"] == pytest.approx(shares, abs=priors["error"])
    assert priors["error"] < 1e-5

    chances = np.random.default_rng(0).dirichlet(np.full(6, 20), len(ids))
    even = expect(api.submit({"id": ids, **dict(zip(COUNTS, chances.T, strict=True))}), 201)
    moved = api.run(f"submissions/{even['id']}/adjust", source_shares=dict.fromkeys(COUNTS, 1))[
        "submission"
    ]
    expected = chances * list(shares.values())
    np.testing.assert_allclose(
        api.frame(moved).select(COUNTS.keys()),
        expected / expected.sum(axis=1, keepdims=True),
        atol=1e-5,
    )
    by_default = api.run(f"submissions/{even['id']}/adjust")["submission"]
    assert (
        expect(api.post(f"submissions/{by_default}/submit"))["public_score"]
        < even["public_score"] / 3
    )
    assert "each of" in problem(
        api.post(f"submissions/{even['id']}/adjust", {"shares": {"open": 1}}), 422
    )


def test_a_users_own_constant_file_gives_a_binary_share(service):
    api, ids = hosted(service, {"bot": 30, "human": 70}, positive_class="bot")
    expect(api.submit({"id": ids, "target": np.full(100, 0.5)}), 201)
    assert "do not fix them" in problem(api.request("GET", "priors"), 409)
    file = expect(api.submit({"id": ids, "target": np.full(100, 0.1)}), 201)["id"]
    assert api.get("priors")["shares"] == pytest.approx({"bot": 0.3, "human": 0.7}, abs=1e-4)
    moved = api.run(f"submissions/{file}/adjust")["submission"]
    assert api.frame(moved)["target"].to_list() == pytest.approx([0.3] * 100, abs=1e-4)


def test_scores_that_no_shares_give_are_refused(service):
    api = service.competition("log_loss")
    api.upload(test="id\n1\n", sample_submission="id,a,b,c\n1,1,1,1\n")
    probes = api.run("probes", kind="constant")["submissions"]
    expect(api.post("scores", [{"submission": each, "public_score": 25} for each in probes]))
    assert "typo" in problem(api.request("GET", "priors"), 409)
