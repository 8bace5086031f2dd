"""A host's slip does not publish the answers, and nothing of the private rows reaches a team."""

import io
import zipfile

import numpy as np
import polars as pl
import pytest
import xlsxwriter
from sklearn.metrics import log_loss

from tests.support import as_csv, expect, problem

ROWS = 60
RANDOM = np.random.default_rng(3)
IDS = np.arange(ROWS) + 1000
X, CLASS, PRICE = (
    RANDOM.normal(size=ROWS),
    RANDOM.integers(3, size=ROWS),
    RANDOM.lognormal(9, 1, ROWS),
)
IS_PUBLIC = RANDOM.random(ROWS) < 0.4
USAGE = np.where(IS_PUBLIC, "Public", "Private")
TARGETS = {"auc": CLASS % 2, "rmse": PRICE, "log_loss": np.array(["a", "b", "c"])[CLASS]}
TEST = {"id": IDS, "x": X}
ONE_HOT = {name: at == CLASS for at, name in enumerate("abc")}


def with_training_rows(ids):
    targets = np.r_[RANDOM.integers(2, size=200), CLASS % 2]
    return {
        "id": np.r_[np.arange(200), ids],
        "x": np.r_[RANDOM.normal(size=200), X],
        "target": targets,
    }


SLIPS = {
    "the solution as train": ("auc", "train", {"id": IDS, "target": CLASS % 2, "Usage": USAGE}),
    "its targets as train": ("rmse", "train", {"id": IDS[::-1], "target": PRICE[::-1]}),
    "its targets without ids": ("auc", "train", {"target": CLASS % 2}),
    "train before the split": ("auc", "train", with_training_rows(IDS)),
    "the solution as the sample": ("rmse", "sample_submission", {"id": IDS, "target": PRICE}),
    "a one-hot sample": (
        "log_loss",
        "sample_submission",
        {"id": IDS, **{name: each + 0 for name, each in ONE_HOT.items()}},
    ),
    "the public answers": (
        "auc",
        "sample_submission",
        {"id": IDS, "target": CLASS % 2 * IS_PUBLIC},
    ),
    "Usage in test": ("auc", "test", TEST | {"usage": USAGE}),
    "the split under another name": ("auc", "test", TEST | {"fold": IS_PUBLIC + 0}),
    "another name": ("auc", "test", TEST | {"label": CLASS % 2}),
    "another spelling": ("auc", "test", TEST | {"ok": np.where(CLASS % 2, "No", "Yes")}),
    "class numbers": ("log_loss", "test", TEST | {"kind": CLASS}),
    "a column for each class": (
        "log_loss",
        "test",
        TEST | {f"is_{name}": each for name, each in ONE_HOT.items()},
    ),
    "rounded amounts": ("rmse", "test", TEST | {"cost": [f"${each:,.0f}" for each in PRICE]}),
    "logarithms": ("rmse", "test", TEST | {"y": np.log(PRICE)}),
    "some of the rows": ("rmse", "test", TEST | {"y": pl.Series(PRICE).scatter(range(40), None)}),
    "amounts in thousands": ("rmse", "test", TEST | {"k": (PRICE / 1000).round()}),
    "a falling function": ("rmse", "test", TEST | {"y": 1 / PRICE}),
    "a blank for one class": ("auc", "test", TEST | {"flag": np.where(CLASS % 2, "x", "")}),
    "an unnamed column": ("rmse", "test", {"": PRICE} | TEST),
    "the event log": ("auc", "events", {"id": np.tile(IDS, 2), "bot": np.tile(CLASS % 2, 2)}),
}


def solution(metric):
    return {"id": IDS, "target": TARGETS[metric], "Usage": USAGE}


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("slip", SLIPS)
def test_a_table_that_gives_the_solution_away_is_refused_in_either_order(service, slip, order):
    metric, name, table = SLIPS[slip]
    api, (first, second) = (
        service.competition(metric),
        [("solution", solution(metric)), (name, table)][::order],
    )
    expect(api.put_table(*first))
    assert f"teams can download `{name}`" in problem(api.put_table(*second), 422)
    assert len(api.listed("tables")) == 1
    expect(api.put_table(*second, confirm=True))


@pytest.mark.parametrize("last", ["train", "test", "solution"])
def test_test_rows_are_found_in_train_under_other_ids(service, last):
    api = service.competition()
    tables = {"train": with_training_rows(IDS + 5000), "test": TEST, "solution": solution("auc")}
    api.upload(**{name: table for name, table in tables.items() if name != last})
    assert "gives away the answers" in problem(api.put_table(last, tables[last]), 422)


def test_honest_tables_are_accepted(service):
    noisy = np.where(np.arange(ROWS) % 10, CLASS % 2, 1 - CLASS % 2)
    features = {
        "strong": noisy,
        "separating": CLASS % 2 + X / 100,
        "school": RANDOM.permutation(USAGE),
        "usage": X,
    }
    service.competition().upload(
        solution=solution("auc"),
        test=TEST | features,
        train=TEST | features | {"x": X + 1, "target": RANDOM.permutation(CLASS % 2)},
        sample_submission={"id": IDS, "target": np.zeros(ROWS)},
    )
    service.competition("rmse").upload(
        solution=solution("rmse"), test=TEST | {"estimate": PRICE * RANDOM.lognormal(0, 0.05, ROWS)}
    )
    # Both tables are numbered from the same id and sorted by class, and their rows differ.
    by_class = {"id": IDS, "target": IDS[ROWS // 2] <= IDS}
    service.competition(public_fraction=0.5, seed=0).upload(
        train=by_class | {"x": -X}, test=TEST, solution=by_class
    )


def zipped(**members):
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return packed.getvalue()


def workbook_with_a_note():
    with xlsxwriter.Workbook(packed := io.BytesIO()) as book:
        book.add_worksheet("test").write_column(0, 0, ["id", "a", "b"])
        book.add_worksheet("notes").write_column(0, 0, ["The answers are 1 and 0"])
    return packed.getvalue()


@pytest.mark.parametrize(
    "archive",
    [
        zipped(**{"test.csv": "id\na\nb\n", "solution.txt": "id,target\na,1\nb,0\n"}),
        workbook_with_a_note(),
    ],
    ids=["zip", "workbook"],
)
def test_teams_get_only_the_table_out_of_an_archive(service, archive):
    admin = service.competition()
    admin.upload(test=archive, train=(alone := zipped(**{"train.csv": "id,target\nc,1\nd,0\n"})))
    team = admin.team("a")
    for _ in range(2):
        download = team.request("GET", "tables/test/file")
        assert download.text.replace('"', "") == "id\na\nb\n"
        assert "test.csv" in download.headers["content-disposition"]
    assert admin.request("GET", "tables/test/file").content == archive
    assert team.request("GET", "tables/train/file").content == alone


def twin_teams(service, metric, public, train, **rules):
    """Teams of two competitions that differ only in whether a private row is a ferret."""
    for last in ("ferret", public[0]):
        admin, labels = (
            service.competition(metric, team_jobs=True, **rules),
            [*public, public[0], last],
        )
        usage = ["Public"] * len(public) + ["Private"] * 2
        ids = list(range(len(labels)))
        if train:
            admin.upload(train={"id": [f"t{at}" for at in ids[:-2]], "target": public})
        admin.upload(test={"id": ids}, solution={"id": ids, "target": labels, "Usage": usage})
        yield admin.team("a"), admin


def answers(team, files):
    responses = [team.post("submissions/validate", file=file) for file in files]
    responses += [team.request("GET", "priors"), team.request("GET", "class-shares")]
    return [(each.status_code, each.text) for each in responses]


@pytest.mark.parametrize("train", [False, True])
def test_no_label_is_refused_or_named_for_what_the_private_rows_hold(service, train):
    def file(*labels):
        return as_csv({"id": range(4), "target": list(labels * 4)[:4]})

    (team, admin), (twin, _) = twin_teams(service, "accuracy", ["cat", "dog"], train)
    honest = [file("ferret"), file("zebra"), file("cat", "dog", "cat", "ferret")]
    slips = [file("Cat", "dog"), file("0.3", "0.9"), file("0", "1"), file("cat", "NA")]
    seen = answers(team, honest + slips)
    assert seen == answers(twin, honest + slips)
    assert [status for status, _ in seen[:7]] == [200] * 3 + [422] * 4
    assert "ferret" not in str(seen)

    ids = [expect(team.submit(each), 201)["id"] for each in honest]
    scores = [(each["public_score"], each["private_score"]) for each in admin.listed()]
    assert scores == [(0, 0.5), (0, 0), (1, 1)]
    voted = team.run("ensembles", method="vote", submissions=ids)["submission"]
    assert team.frame(voted)["target"].to_list() == ["ferret"] * 4


@pytest.mark.parametrize("train", [False, True])
@pytest.mark.parametrize("public", [["cat", "dog"], ["cat", "dog", "emu"]], ids=len)
def test_no_class_column_is_asked_for_because_of_the_private_rows(service, public, train):
    def file(**shares):
        return {"id": range(len(public) + 2)} | {
            name: [share] * (len(public) + 2) for name, share in shares.items()
        }

    (team, admin), (twin, _) = twin_teams(service, "log_loss", public, train, positive_class="dog")
    even = dict.fromkeys(public, 1 / len(public))
    known = dict.fromkeys(public, 0.8 / len(public))
    files = [file(**even), file(**known, ferret=0.2), file(**known, zebra=0.2)]
    files += [file(cat=1), file(**even, fold=3), file(**even, ferret=3), file(target=0.5)]
    seen = answers(team, files)
    assert seen == answers(twin, files)
    assert [status for status, _ in seen[:7]] == [200] * 3 + [422] * 3 + [
        200 if len(public) == 2 else 422
    ]
    assert "ferret" not in str(seen[:5])
    assert (
        "ferret" not in team.content(team.run("probes", kind="constant")["submissions"][0]).decode()
    )

    ignorant, knowing = (
        admin.get(f"submissions/{expect(team.submit(each), 201)['id']}") for each in files[:2]
    )
    assert ignorant["exact_scores"] == pytest.approx(
        {"public": np.log(len(public)), "private": (np.log(len(public)) - np.log(1e-15)) / 2}
    )
    shares = [[*known.values(), 0.2]] * 2
    assert knowing["exact_scores"]["private"] == pytest.approx(
        log_loss(["cat", "ferret"], shares, labels=[*public, "ferret"])
    )


LISTS = [f"item{first} item{first + 1 + at % 3}" for at, first in enumerate(CLASS)]


@pytest.mark.parametrize(
    ("rules", "answers", "name", "table"),
    [
        (
            {"metric": "map_at_k"},
            {"target": LISTS},
            "sample_submission",
            {"id": IDS, "target": LISTS},
        ),
        ({"weight_column": "w"}, {"w": 1 + CLASS % 2}, "test", TEST | {"w": 1 + CLASS % 2}),
        (
            {"id_column": ["id", "k"]},
            {"k": IDS % 2},
            "events",
            {"id": np.tile(IDS, 2), "k": np.tile(IDS % 2, 2), "bot": np.tile(CLASS % 2, 2)},
        ),
    ],
)
def test_lists_weights_and_keys_do_not_hide_a_leak(service, rules, answers, name, table):
    api = service.competition(**rules)
    api.upload(solution=solution("auc") | answers)
    assert "gives away the answers" in problem(api.put_table(name, table), 422)
