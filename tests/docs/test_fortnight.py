"""Three people play two weeks of House Prices, with nothing but the README's commands."""

import json
import re
import sys
from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest
from sklearn.ensemble import HistGradientBoostingRegressor
from sqlalchemy import select

from app.db.models import HistoryItem, Submission
from tests.docs import kaggle_stand_in
from tests.docs.shell import EXAMPLE, path_with_kaggle
from tests.processes import run
from tests.support import ROOT, Api, backend_of, real_data, running_service

README = (ROOT / "README.md").read_text()
SET_UP, SCRIPT, BY_FILE, ROUND = (code for _, code in EXAMPLE.findall(README))
LISTING = next(line for line in ROUND.splitlines() if "submissions" in line)
IN_THE_TABLE = [
    re.compile(re.sub(r"\b[A-Z]+\b(\\\.\\\.\\\.)?", r"[\\w./ ]+", re.escape(command)))
    for command in re.findall(r"`(leadline [^`]+)`", README)
]


class Person:
    def __init__(self, folder, **variables):
        self.folder, self.variables = folder, variables
        folder.mkdir(exist_ok=True)

    def run(self, *command):
        done = run(*command, cwd=self.folder, **self.variables)
        assert done.returncode == 0, done.stdout + done.stderr
        return done

    def sh(self, code):
        return self.run("bash", "-euo", "pipefail", "-c", code).stdout

    def types(self, command):
        assert any(each.fullmatch(command) for each in IN_THE_TABLE), (
            f"not in the README: {command}"
        )
        return self.run("bash", "-c", command)


class Houses:
    """Kaggle's training rows, of which a third stand for the test rows."""

    def __init__(self, site):
        path = real_data("kaggle/house-prices-advanced-regression-techniques/train.csv")
        table = pl.read_csv(path, null_values="NA", infer_schema_length=None)
        table = table.sample(fraction=1, shuffle=True, seed=3)
        self.train, truth = table[:960].sort("Id"), table[960:].sort("Id")
        self.test, usage = truth.drop("SalePrice"), pl.Series(["Public", "Private"] * 250)
        truth.select("Id", "SalePrice", Usage=usage).write_csv(site / "solution.csv")
        (folder := site / "house-prices").mkdir()
        self.train.write_csv(folder / "train.csv")
        self.test.write_csv(folder / "test.csv")
        self.test.select("Id", SalePrice=180_000).write_csv(folder / "sample_submission.csv")

    def model(self, folds, **parameters):
        names = self.test.select(pl.selectors.numeric()).drop("Id").columns
        train, test = (each.select(names).to_numpy() for each in (self.train, self.test))
        prices, out_of_fold, predictions = self.train["SalePrice"].log(), np.zeros(960), []
        for fold in range(5):
            model = HistGradientBoostingRegressor(**parameters)
            model.fit(train[folds != fold], prices.filter(folds != fold))
            out_of_fold[folds == fold] = model.predict(train[folds == fold])
            predictions.append(model.predict(test))
        return np.exp(np.mean(predictions, axis=0)), np.exp(out_of_fold)


def let_a_day_pass(service):
    with backend_of(service.folder).db.write() as session:
        for row in (*session.scalars(select(Submission)), *session.scalars(select(HistoryItem))):
            for name in {"created_at", "submitted_at"} & {*row.__table__.c.keys()}:
                setattr(row, name, getattr(row, name) and getattr(row, name) - timedelta(1))
    rows = kaggle_stand_in.history()
    for row in rows:
        row["date"] = (datetime.fromisoformat(row["date"]) - timedelta(1)).isoformat()
    kaggle_stand_in.HISTORY.write_text(json.dumps(rows))


@pytest.fixture
def site(tmp_path, monkeypatch):
    monkeypatch.setattr(kaggle_stand_in, "SITE", tmp_path)
    monkeypatch.setattr(kaggle_stand_in, "HISTORY", tmp_path / "kaggle-history.json")
    return tmp_path


@pytest.mark.slow
def test_every_score_of_a_fortnight_is_on_the_right_file(site):
    houses = Houses(site)
    with running_service(site, workers=1) as service:
        shared = {"PATH": path_with_kaggle(site), "LEADLINE_URL": service.url, "KAGGLE_SITE": site}
        first, api = (
            Person(site, **shared, LEADLINE_TOKEN=service.token),
            Api(service, "house-prices", service.token),
        )
        first.sh(SET_UP)
        assert "Recorded" in first.sh(LISTING)  # The history is still empty.
        folds = pl.read_csv(site / "folds.csv")["fold"].to_numpy()

        def train_and_store(person, **parameters):
            np.savez(person.folder / "made.npz", *houses.model(folds, **parameters))
            start = "import numpy\npredictions, out_of_fold = numpy.load('made.npz').values()\n"
            person.run(sys.executable, "-c", f"{start}parameters = {parameters}\n{SCRIPT}")
            return api.listed(origin="upload")[-1]["id"]

        def train_and_write(person, **parameters):
            made = zip(
                (houses.test, houses.train),
                houses.model(folds, **parameters),
                ("lgb", "oof"),
                strict=True,
            )
            for table, prices, name in made:
                table.select("Id", SalePrice=prices).write_csv(person.folder / f"{name}.csv")

        def send(person, command):
            person.sh(person.types(command).stdout)

        people = [first]
        for day in range(1, 15):
            person = people[day % len(people)]
            if day in (1, 9):
                send(person, f"leadline download {train_and_store(person, max_iter=25 * day)}")
            if day in (2, 4, 8, 10):  # Each time, the file has the same name and message.
                train_and_write(person, max_iter=40 + day, max_leaf_nodes=2 * day)
                person.sh(BY_FILE)
            if day == 5:  # A renamed file's score is typed, with a slip.
                renamed = train_and_store(person, max_iter=10)
                person.types(f"leadline download {renamed} -o try.csv")
                person.sh("kaggle competitions submit house-prices -f try.csv -m $'few\\nrounds'")
                person.types(f"leadline edit {renamed} --public-score 0.91")
                assert api.get("quota")["used"] == 1
                person.types(f"leadline edit {renamed} --take-back")
                person.sh(LISTING)
                (row,) = person.types("leadline history").stdout.splitlines()[1:]
                person.types(f"leadline link {row.split()[0]} {renamed}")
                assert api.get("quota")["used"] == 1
            if day == 7:
                tokens = [
                    first.types(f"leadline members add {name}").stdout for name in ("two", "three")
                ]
                people += [
                    Person(site / f"home-{at}", **shared, LEADLINE_TOKEN=token)
                    for at, token in enumerate(tokens)
                ]
            if day == 10:
                area = {"Area": pl.col("GrLivArea") + pl.col("TotalBsmtSF")}
                for name, table in {"train": houses.train, "test": houses.test}.items():
                    table.with_columns(**area).reverse().write_csv(person.folder / "new.csv")
                    person.types(f"leadline upload {name} new.csv")
            if day == 11:
                send(person, "leadline train")
            if day == 13:
                own = [each["id"] for each in api.listed() if each["origin"] in ("upload", "model")]
                made = person.types(f"leadline ensemble greedy {' '.join(map(str, own))}")
                assert "its best member" in made.stderr
                person.sh(made.stdout)
            person.sh(ROUND if day in (3, 6, 12) else LISTING)
            let_a_day_pass(service)

        assert "more than luck" in first.types("leadline tracking").stdout
        finals = re.search(r"Recommended: (\d+) (\d+)", first.types("leadline finals").stderr)
        assert "nine times in ten" in first.types(f"leadline forecast {finals[1]}").stdout

        rows, ledger = api.listed("history"), {each["id"]: each for each in api.listed()}
        assert len(rows) == len(kaggle_stand_in.history()) > 30
        for row in rows:
            (site / "check.csv").write_bytes(api.content(row["submission"]))
            truth = float(kaggle_stand_in.public_score(site / "check.csv"))
            assert ledger[row["submission"]]["public_score"] == row["public_score"] == truth
        scored = [each for each in ledger.values() if each["public_score"]]
        assert len(scored) == len(rows)
        assert {each["author"] for each in scored} == {"admin", "two", "three"}
        assert {each["origin"] for each in scored} == {
            "upload",
            "probe",
            "blend",
            "model",
            "ensemble",
        }
        assert api.listed("models")[0]["tables"] == {"train": 2, "test": 2, "sample_submission": 1}
        assert "Traceback" not in service.log.read_text()
