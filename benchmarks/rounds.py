"""One tour of the features through each interface, and the same tour as a pandas script.

A tour starts from files in `data`, ends with files in `out`, and times its steps on `watch`.
"""

import json
import shlex
import zipfile
from dataclasses import dataclass
from pathlib import Path
from uuid import uuid4

import httpx
import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.model_selection import cross_val_predict

from app.cli.local import LocalService
from benchmarks.measure import Stopwatch
from benchmarks.probing import with_pandas
from benchmarks.scoring import PandasScorer
from leadline import Client
from tests.processes import LEADLINE, run

TABLES = ("train", "test", "sample_submission")
RULES = {"metric": "auc", "public_fraction": 0.1}
MODEL = {"recipe": "boosting", "leaves": 15, "rounds": 100, "repeats": 1}


@dataclass
class Tour:
    service: LocalService
    client: Client
    hosted: str
    features: int
    data: Path
    out: Path
    watch: Stopwatch

    @property
    def plans(self):
        """By then every feature has a score, and planning takes minutes with thousands of them."""
        return self.features < 1000

    def unzip(self, path):
        with zipfile.ZipFile(path) as archive:
            archive.extractall(self.out)


def script(tour):
    data, out, step = tour.data, tour.out, tour.watch.step
    with_pandas(data, out, tour.watch)
    tour.watch.laps["blend"][-1] += tour.watch.laps["download"][-1]
    train, test = (pd.read_csv(data / f"{name}.csv", index_col="id") for name in ("train", "test"))
    with step("train"):
        model = HistGradientBoostingClassifier(
            max_leaf_nodes=MODEL["leaves"], max_iter=MODEL["rounds"], max_features=0.3
        )
        target = train.pop("target")
        cross_val_predict(model, train, target, method="predict_proba")
        chances = model.fit(train, target).predict_proba(test)[:, 1]
        pd.Series(chances, test.index, name="target").to_csv(out / "model.csv")
    with step("predict"):
        rows = pd.read_csv(data / "rows.csv", index_col="id")
        pd.Series(model.predict_proba(rows)[:, 1], rows.index).to_csv(out / "rows.csv")
    with step("ensemble"):
        files = (
            pd.read_csv(out / name, index_col="id") for name in ("submission.csv", "model.csv")
        )
        (sum(file.rank(pct=True) for file in files) / 2).to_csv(out / "ensemble.csv")
    scorer = PandasScorer(data / "solution.csv")
    with step("submit"):
        scorer.score(out / "ensemble.csv")


def http(tour):
    data, out, step, slug = tour.data, tour.out, tour.watch.step, uuid4().hex
    web = httpx.Client(
        base_url=tour.service.url,
        headers={"Authorization": f"Bearer {tour.service.token}"},
        timeout=600,
        trust_env=False,
    )
    route = f"/v1/competitions/{slug}"

    def job(path, **body):
        return web.post(f"{route}/{path}?wait=300", **body).json()["result"]

    def save(path, name):
        (out / name).write_bytes(web.get(path).raise_for_status().content)
        return out / name

    def make(path, name, **body):
        result = job(path, json=body)
        save(f"{route}/submissions/{result['submission']}/file", name)
        return result

    with web:
        with step("upload"):
            web.post("/v1/competitions", json={"slug": slug, **RULES})
            for name in TABLES:
                with (data / f"{name}.csv").open("rb") as file:
                    web.put(f"{route}/tables/{name}", content=file).raise_for_status()
        with step("probe files"):
            tour.unzip(save(job("probes", json={"kind": "feature"})["zip"], "probes.zip"))
        with step("scores"):
            web.post(f"{route}/scores", content=(data / "scores.csv").read_bytes())
        with step("blend"):
            blend = make("blends", "submission.csv", method="curve_50")
        if tour.plans:
            with step("plan"):
                tour.unzip(save(job("probes", json={"kind": "planned"})["zip"], "probes.zip"))
        with step("train"):
            model = make("models", "model.csv", **MODEL)
        with step("predict"):
            rows = (data / "rows.csv").read_bytes()
            save(job(f"models/{model['model']}/predictions", content=rows)["file"], "rows.csv")
        with step("ensemble"):
            members = [blend["submission"], model["submission"]]
            make("ensembles", "ensemble.csv", method="rank", submissions=members)
        with step("submit"):
            file = (out / "ensemble.csv").read_bytes()
            web.post(f"/v1/competitions/{tour.hosted}/submissions", content=file).raise_for_status()


def client(tour):
    data, out, step = tour.data, tour.out, tour.watch.step
    with step("upload"):
        competition = tour.client.create_competition(slug=uuid4().hex, **RULES)
        for name in TABLES:
            competition.upload_table(name, data / f"{name}.csv")
    with step("probe files"):
        competition.save_all(competition.probes("feature")["submissions"], out)
    with step("scores"):
        competition.import_scores(data / "scores.csv")
    with step("blend"):
        competition.save(
            blend := competition.blend("curve_50")["submission"], out / "submission.csv"
        )
    if tour.plans:
        with step("plan"):
            competition.save_all(competition.probes()["submissions"], out)
    with step("train"):
        model = competition.train(**MODEL)
        competition.save(model["submission"], out / "model.csv")
    with step("predict"):
        competition.predict(model["id"], data / "rows.csv", out / "rows.csv")
    with step("ensemble"):
        made = competition.ensemble("rank", [blend, model["submission"]])
        competition.save(made["submission"], out / "ensemble.csv")
    with step("submit"):
        tour.client.competition(tour.hosted).submit(out / "ensemble.csv")


def cli(tour):
    data, slug = tour.data, uuid4().hex
    variables = {
        "LEADLINE_URL": tour.service.url,
        "LEADLINE_TOKEN": tour.service.token,
        "LEADLINE_COMPETITION": slug,
    }

    def command(name, line):
        with tour.watch.step(name):
            done = run(LEADLINE, *shlex.split(line), "--json", cwd=tour.out, **variables)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    (downloads := tour.out / "downloads").mkdir()
    for name in TABLES:
        (downloads / f"{name}.csv").symlink_to(data / f"{name}.csv")
    command("upload", f"setup downloads --slug {slug} --metric auc --public-fraction 0.1")
    command("probe files", "probe . --kind feature")
    command("scores", f"scores {data}/scores.csv")
    blend = command("blend", "blend --method curve_50 -o submission.csv")
    if tour.plans:
        command("plan", "probe .")
    options = " ".join(f"--set {name}={value}" for name, value in MODEL.items())
    model = command("train", f"train {options} -o model.csv")
    command("predict", f"predict {model['id']} {data}/rows.csv -o rows.csv")
    command(
        "ensemble", f"ensemble rank {blend['submission']} {model['submission']} -o ensemble.csv"
    )
    command("submit", f"submit ensemble.csv -c {tour.hosted}")


def dashboard(tour, page):
    """The times include Playwright's own, and every page that is loaded on the way."""
    data, step, slug = tour.data, tour.watch.step, uuid4().hex

    def click(name):
        page.get_by_role("button", name=name, exact=True).click()

    def save(name, link="Download", exact=True):
        with page.expect_download() as download:
            page.locator("a.primary").and_(page.get_by_role("link", name=link, exact=exact)).click()
        download.value.save_as(tour.out / name)
        return tour.out / name

    def put(label, path, words):
        page.get_by_label(label).set_input_files(path)
        page.get_by_role("status").filter(has_text=words).wait_for()

    page.goto("/")
    with step("upload"):
        page.get_by_label("Short name").fill(slug)
        page.get_by_label("Public share").fill(str(RULES["public_fraction"]))
        click("Create competition")
        for name in TABLES:
            put(f"The file for {name}", data / f"{name}.csv", f"Stored {name}")
    page.goto(f"/c/{slug}/probes")
    with step("probe files"):
        page.get_by_label("How many feature").fill(str(tour.features))
        click("Get feature probes")
        tour.unzip(save("probes.zip", "as a zip", exact=False))
    with step("scores"):
        put("Drop in", data / "scores.csv", "Recorded")
    page.goto(f"/c/{slug}/blends")
    with step("blend"):
        page.get_by_label("Method").select_option("curve_50")
        click("Blend")
        save("submission.csv")
    page.goto(f"/c/{slug}/probes")
    if tour.plans:
        with step("plan"):
            click("Get planned probes")
            tour.unzip(save("probes.zip", "as a zip", exact=False))
    page.goto(f"/c/{slug}/models")
    page.get_by_text("More options").click()
    with step("train"):
        page.get_by_label("Any other fields").fill(json.dumps(MODEL))
        click("Train")
        save("model.csv")
    with step("predict"):
        page.get_by_label("A table with").set_input_files(data / "rows.csv")
        page.wait_for_url("**/jobs/*")
        save("rows.csv")
    page.goto(f"/c/{slug}/submissions")
    for origin in ("blend", "model"):
        page.get_by_role("row").filter(has=page.locator(".tag", has_text=origin)).get_by_role(
            "checkbox"
        ).check()
    with step("ensemble"):
        page.get_by_label("With the selected").select_option("rank")
        click("Make an ensemble")
        save("ensemble.csv")
    page.goto(f"/c/{tour.hosted}/submissions")
    with step("submit"):
        page.get_by_label("Predictions").set_input_files(tour.out / "ensemble.csv")
        click("Submit")
        page.get_by_role("status").filter(has_text="Scored").wait_for()
