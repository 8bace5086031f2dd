"""Scoring against a solution."""

import math

import numpy as np
import polars as pl
import pytest
from sklearn import metrics as reference

from tests.support import expect, problem

ROWS = 200
IDS = [f"row-{number}" for number in range(ROWS)]
USAGE = np.array(["Public", "Private", "private", "Ignored"] * (ROWS // 4))
PARTS = {"public": USAGE == "Public", "private": np.char.lower(USAGE) == "private"}


def shuffled(columns, seed):
    return pl.DataFrame(columns).sample(fraction=1, shuffle=True, seed=seed)


def cases():
    random = np.random.default_rng(3)
    binary, chance = random.integers(2, size=ROWS), random.uniform(0.01, 0.99, ROWS).round(2)
    animals, guesses = random.choice(["ant", "bee", "cat"], (2, ROWS))
    shares, values = random.dirichlet(np.ones(3), ROWS), random.normal(size=ROWS)
    by_class = {"cat": 2 * shares[:, 2], "ant": 2 * shares[:, 0], "bee": 2 * shares[:, 1]}
    return [
        ("auc", binary, {"target": chance}, chance, reference.roc_auc_score),
        ("log_loss", binary, {"target": chance}, chance, reference.log_loss),
        ("log_loss", animals, by_class, shares, reference.log_loss),
        ("accuracy", animals, {"target": guesses}, guesses, reference.accuracy_score),
        ("rmse", values, {"target": chance}, chance, reference.root_mean_squared_error),
        ("mae", values, {"target": chance}, chance, reference.mean_absolute_error),
    ]


@pytest.mark.parametrize(("metric", "truth", "columns", "predictions", "expected"), cases())
def test_rows_are_joined_on_ids(service, metric, truth, columns, predictions, expected):
    api = service.competition(metric, score_decimals=3, public_fraction=0.9)
    api.upload(
        solution=shuffled({"id": IDS, "target": truth, "Usage": USAGE}, 1),
        test=shuffled({"id": IDS}, 2),
    )
    scored = expect(api.submit(shuffled({**columns, "id": IDS}, 3)), 201)
    for board, rows in PARTS.items():
        exact = expected(truth[rows], predictions[rows])
        assert scored["exact_scores"][board] == pytest.approx(exact)
        assert scored[f"{board}_score"] == math.floor(round(exact * 1000, 8)) / 1000
    assert api.get()["public_fraction"] == 0.25
    again = expect(api.submit(api.content(scored["id"])), 201)
    assert (again["duplicate_of"], again["exact_scores"]) == (scored["id"], scored["exact_scores"])


def test_a_solution_may_have_one_column_per_class(service):
    api = service.competition("log_loss", public_fraction=1)
    api.upload(test="id\n1\n2\n", solution="id,a,b,c\n1,0,1,0\n2,1,0,0\n")
    scored = expect(api.submit("id,c,b,a\n1,1,2,1\n2,0,1,1\n"), 201)
    assert (scored["public_score"], scored["private_score"]) == (0.69314, None)


def test_two_classes_may_each_have_a_column(service):
    api = service.competition("log_loss", public_fraction=1, positive_class="bot")
    api.upload(
        test="id\n1\n2\n",
        sample_submission="id,bot,human\n1,1,1\n2,1,1\n",
        solution="id,target\n1,bot\n2,human\n",
    )
    assert (
        expect(api.submit("id,human,bot\n1,0.1,0.9\n2,0.9,0.1\n"), 201)["public_score"] == 0.10536
    )


def test_the_split_follows_the_seed_and_not_the_files_order(service):
    def public_mean(seed, order):
        api = service.competition("mae", public_fraction=0.3, seed=seed)
        api.upload(
            test={"id": IDS}, solution=shuffled({"id": IDS, "target": np.arange(ROWS)}, order)
        )
        exact = expect(api.submit({"id": IDS, "target": np.zeros(ROWS)}), 201)["exact_scores"]
        assert 0.3 * exact["public"] + 0.7 * exact["private"] == pytest.approx(99.5)
        return exact["public"]

    assert (
        public_mean(seed=1, order=1) == public_mean(seed=1, order=2) != public_mean(seed=2, order=1)
    )


@pytest.mark.parametrize("marked", [True, False])
def test_a_corrected_solution_keeps_its_split(service, marked):
    api, ids = service.competition("mae", public_fraction=0.3), np.arange(1, 201)
    first = {"id": ids, "target": 2.0 ** -ids.clip(max=3) + ids}
    usage = {"Usage": np.where(ids % 4, "Private", "Public")} if marked else {}
    api.upload(test={"id": ids}, solution=first | usage)
    before = expect(api.submit({"id": ids, "target": 0 * ids}), 201)["exact_scores"]
    as_r_writes = [f"{each:.0e}" if each % 100 == 0 else str(each) for each in ids]
    api.upload(solution=shuffled({"id": np.array(as_r_writes), "target": first["target"] + 1}, 1))
    after = api.listed()[0]["exact_scores"]
    assert after == pytest.approx({board: score + 1 for board, score in before.items()})
    assert api.get()["public_fraction"] == (0.25 if marked else 0.3)


@pytest.mark.parametrize(
    ("solution", "words"),
    [
        ("id,target,Usage\n1,0,Public\n2,1,Public\n3,1,Private\n", "private rows have one class"),
        ("id,target,Usage\n1,0,Public\n2,1,Private\n3,0,Private\n", "public rows have one class"),
        ("id,target,Usage\n1,0,Private\n2,1,Private\n3,0,Private\n", "No row is public"),
        ("id,target,Usage\n1,0,Public\n2,1,Public\n3,1,Secret\n", "'Secret'"),
        ("id,target,Usage\n1,0,Public\n2,1,Public\n3,,Public\n", "not a label"),
        ("id,target,Usage,Weight\n1,0,Public,1\n2,1,Public,2\n3,1,Public,1\n", "weighted"),
        ("id,target\n1,0\n2,1\n3,1\n", "public_fraction"),
    ],
)
def test_a_bad_solution(service, solution, words):
    assert words in problem(service.competition().put_table("solution", solution), 422)


def test_an_ignored_row_needs_no_target(service):
    api = service.competition("mae")
    api.upload(test="id\n1\n2\n", solution="Id,Expected,Usage\n1,3,Public\n2,,Ignored\n")
    assert expect(api.submit("id,target\n1,1\n2,9\n"), 201)["public_score"] == 2


def test_replacing_the_solution_rescores_everything(service):
    api = service.competition("mae", ladder={"step": 0.5})
    api.upload(test="id\n1\n2\n", solution="id,target,Usage\n1,0,Public\n2,0,Private\n")
    for value in (1, 4):
        expect(api.submit(f"id,target\n1,{value}\n2,{value}\n"), 201)

    def scores():
        return [
            (each["public_score"], each["private_score"], each["held_back"])
            for each in api.listed()
        ]

    assert scores() == [(1, 1, False), (1, 4, True)]
    api.upload(solution="id,target,Usage\n2,7,Private\n1,4,Public\n")
    assert scores() == [(3, 6, False), (0, 3, False)]
    (change,) = api.get(f"submissions/{api.listed()[0]['id']}")["history"]
    assert (change["old"], change["new"]) == (1, 3)


def test_a_solution_that_cannot_score_the_entries_changes_nothing(service):
    api = service.competition("log_loss", public_fraction=1)
    api.upload(test="id\n1\n2\n3\n", solution="id,target\n1,a\n2,b\n3,c\n")
    expect(api.submit("id,a,b,c\n1,1,1,1\n2,1,1,1\n3,1,1,1\n"), 201)
    assert "'d'" in problem(api.put_table("solution", "id,target\n1,a\n2,b\n3,d\n"), 409)
    problem(api.put_table("solution", "id,target\n1,0\n2,1\n3,1\n"), 409)
    assert api.get("tables/solution")["version"] == 1


def test_validation_is_free_and_warns_of_a_repeat(service):
    api = service.competition("mae", public_fraction=1, daily_limit=1)
    api.upload(test="id\n1\n2\n", solution="id,target\n1,0\n2,0\n")
    good, bad = "id,target\n1,0\n2,1.5\n", "id,target\n1,x\n1,2\n"
    assert expect(api.post("submissions/validate", file=good))["duplicate_of"] is None
    assert expect(api.post("submissions/validate", file=bad), 422) == expect(api.submit(bad), 422)
    first = expect(api.submit(good), 201)["id"]
    repeat = expect(api.post("submissions/validate", file="target;id\n1,50;2\n-0;1\n"))
    assert repeat["duplicate_of"] == first
    assert repeat["warnings"]
    assert len(api.listed()) == 1
