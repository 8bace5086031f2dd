import io
import re
import shlex
import socket
import socketserver
import threading
from contextlib import contextmanager, suppress
from uuid import uuid4

import httpx
import numpy as np
import pandas as pd
import polars as pl
import pytest

from leadline import ApiError, Client, JobError, LeadlineError, connection, types
from leadline.kaggle import submit_line
from tests.support import SMALL, expect, kaggle_history, public_score, solution_of
from tests.tasks import posts


def test_errors_carry_the_services_explanation(client):
    competition = client.create_competition(slug=uuid4().hex, metric="auc")
    with pytest.raises(ApiError, match="Line 3") as caught:
        competition.upload_table("test", b"id,a\n1,1\n1,2\n")
    assert (caught.value.status, caught.value.faults[0]["column"]) == (422, "id")


def test_the_token_comes_from_the_environment_or_the_local_folder(service, monkeypatch, tmp_path):
    for name in ("TOKEN", "ADMIN_TOKEN", "DATA_DIR"):
        monkeypatch.delenv(f"LEADLINE_{name}", raising=False)
    monkeypatch.setenv("LEADLINE_URL", service.url)
    monkeypatch.chdir(tmp_path)
    with pytest.raises(LeadlineError, match="LEADLINE_TOKEN"):
        Client()
    monkeypatch.setenv("LEADLINE_DATA_DIR", str(service.data))
    with Client() as client:
        assert "items" in client.request("GET", "/v1/competitions").json()
    with pytest.raises(LeadlineError, match="LEADLINE_TOKEN"):
        Client("https://leadline.invalid")


def test_every_form_of_a_table_is_the_same_submission(service, client, tmp_path):
    api, simulation = service.simulated()
    competition, path = client.competition(api.slug), tmp_path / "mine.csv"
    frame = pl.DataFrame({"id": simulation.tables()["test"]["id"], "target": simulation.test[:, 0]})
    frame.write_csv(path)
    in_pandas = pd.DataFrame(frame.to_dict(as_series=False))
    first = competition.submit(path)
    assert first["description"] == "mine.csv"
    for form in (
        str(path),
        path.read_bytes(),
        io.BytesIO(path.read_bytes()),
        frame,
        frame.lazy(),
        in_pandas,
        in_pandas.set_index("id"),
        in_pandas.set_index("id")["target"],
    ):
        assert competition.validate(form)["duplicate_of"] == first["id"]


def test_lists_page_by_themselves(service, client, monkeypatch):
    monkeypatch.setattr(connection, "_PAGE", 3)
    competition = client.competition(service.simulated()[0].slug)
    competition.post_scores({str(at): np.float64(0.5 + at / 100) for at in range(SMALL.features)})
    listed = competition.submissions(origin="probe", sort="-public_score")
    assert [each["feature"] for each in listed] == list("76543210")


@contextmanager
def losing_one_answer(service):
    """A proxy that passes the first request on, and hangs up in place of its answer."""
    port, lost = httpx.URL(service.url).port, threading.Event()

    def forward(source, target):
        with suppress(OSError):
            while block := source.recv(1 << 16):
                target.sendall(block)
            target.shutdown(socket.SHUT_RDWR)

    class Relay(socketserver.BaseRequestHandler):
        def handle(self):
            with socket.create_connection(("127.0.0.1", port)) as upstream:
                threading.Thread(target=forward, args=(self.request, upstream)).start()
                if lost.is_set():
                    return forward(upstream, self.request)
                upstream.recv(1)
                lost.set()
                return self.request.shutdown(socket.SHUT_RDWR)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Relay) as proxy:
        threading.Thread(target=proxy.serve_forever).start()
        try:
            yield f"http://127.0.0.1:{proxy.server_address[1]}"
        finally:
            proxy.shutdown()
    assert lost.is_set()


def test_a_lost_answer_costs_no_second_submission(service):
    api, simulation = service.simulated(daily_limit=1)
    api.upload(solution=solution_of(simulation))
    frame = pl.DataFrame(solution_of(simulation)).drop("Usage")
    with losing_one_answer(service) as url, Client(url, service.token) as client:
        entry = client.competition(api.slug).submit(frame)
    assert [(each["id"], each["public_score"]) for each in api.listed()] == [(entry["id"], 1)]


def test_waiting_shows_a_bar_and_raises_for_a_cancelled_job(service, capsys):
    with Client(service.url, service.token, progress=True) as client:
        api, _ = service.simulated()
        job = client.competition(api.slug).start("rehearsals", probes=1000, world={})
        threading.Timer(0.5, api.post, [f"/v1/jobs/{job['id']}/cancel"]).start()
        with pytest.raises(JobError, match="cancelled"):
            client.wait(job)
    assert f"Job {job['id']} (rehearsal)" in capsys.readouterr().err


def test_a_kaggle_line_keeps_a_description_as_one_word():
    arguments = ("cup", "-a b.csv", "blend-ll0123456789ab.csv", 'it\'s $(rm x); `y`\n"z" %P%')
    message = 'll0123456789ab it\'s $(rm x); `y` "z" %P%'
    assert shlex.split(submit_line(*arguments))[4:] == ["-f", "./-a b.csv", "-m", message]
    assert submit_line(*arguments, windows=True).endswith(
        """-f "./-a b.csv" -m "ll0123456789ab it's _(rm x); _y_ _z_ _P_\""""
    )


def test_the_types_are_those_of_the_api(service):
    schemas = expect(service.http.get("/openapi.json"))["components"]["schemas"]
    typed = {name: kind for name, kind in vars(types).items() if hasattr(kind, "__total__")}
    assert len(typed) > 30
    for name, kind in typed.items():
        assert kind.__annotations__.keys() == schemas[name]["properties"].keys(), "make types"


def probe_and_blend(competition, simulation, folder):
    probes = competition.probes(count=2)["submissions"]
    paths = competition.save_all(probes, folder)
    competition.post_scores({each: public_score(simulation, paths[each]) for each in probes})
    blend = competition.blend()
    assert [each["id"] for each in competition.blends()] == [blend["id"]]
    assert competition.forecast(blend["submission"])["private"]["mean"] > 0.6
    assert len(competition.recommend_finals()["submissions"]) == 2
    assert competition.rehearse(probes=0)["curve"]
    assert competition.simulate()["world"]["features"] == SMALL.features
    assert competition.overview()["probes"]["scored"] == competition.quota()["used"] == 2
    assert competition.save_ledger(folder / "ledger.csv").read_text().count("\n") == 4
    imported = competition.import_scores(kaggle_history({"other.csv": 0.5}).encode())
    (row,) = competition.history()
    assert competition.link(row["id"], None)["by_hand"]
    competition.undo_import(next(competition.imports())["id"])
    assert imported["import_id"]
    assert not list(competition.history())
    assert competition.change_submission(probes[0], description="First")["description"] == "First"
    assert competition.tracking()["verdict"] == "too_few"
    member = competition.add_member("laptop")
    competition.remove_member(member["id"])
    assert not list(competition.members())
    competition.delete_submission(probes[0])


def train_and_combine(competition, simulation, folder):
    model = competition.train("bayes_linear", repeats=1)
    assert [each["id"] for each in competition.models()] == [model["id"]]
    test = competition.save_table("test", folder / "test.csv")
    assert competition.predict(model["id"], test, folder / "new.csv")["rows"] == SMALL.test_rows
    own = competition.submit(competition.save(model["submission"], folder))["id"]
    validated = competition.upload_out_of_fold(own, competition.out_of_fold(model["submission"]))
    assert validated["cv_score"] > 0.6
    assert competition.ensemble("mean", [own, model["submission"]])["weights"][str(own)] == 0.5
    assert pl.read_csv(competition.save_folds(folder / "folds.csv")).height == SMALL.train_rows
    log = pl.DataFrame({"who": simulation.tables()["test"]["id"], "at": range(SMALL.test_rows)})
    competition.upload_table("events", log)
    competition.event_features(folder / "features.csv", entity="who", time="at")
    assert competition.table("events")["rows"] == SMALL.test_rows
    competition.delete_table("events")
    assert len(list(competition.tables())) == 3
    assert {job["state"] for job in competition.jobs()} == {"succeeded"}


def host(client, folder):
    competition, table = client.create_competition(slug=uuid4().hex, metric="log_loss"), posts(300)
    competition.change_rules(public_fraction=1)
    competition.upload_table("train", table[:200])
    competition.upload_table("test", table[200:].drop("target"))
    competition.upload_table("solution", table[200:].select("id", "target"))
    probes = competition.probes("constant")["submissions"]
    assert all(competition.enter(each)["public_score"] for each in probes)
    assert competition.priors()["shares"]["code"] == pytest.approx(
        (table[200:]["target"] == "code").mean(), abs=1e-3
    )
    assert sum(each["rows"] for each in competition.class_shares()) == 200
    assert competition.adjust(probes[0])["submission"] > probes[-1]
    assert competition.choose_finals(probes[:1]) == competition.finals()
    assert list(competition.leaderboard()) == []
    competition.submit(competition.download(probes[0]))
    assert {(each["team"], each["rank"]) for each in competition.leaderboard()} == {("admin", None)}
    assert b"leadline_" in competition.add_roster(b"team\nLarks\n")
    (result,) = competition.results()
    assert competition.change_team(result["team_id"], name="Wrens")["name"] == "Wrens"
    assert "Wrens" in competition.save_results(folder / "results.csv").read_text()
    assert not list(competition.identical_files())
    competition.remove_team(result["team_id"])
    team = competition.create_team("Owls")
    competition.revoke_token(team["id"], competition.issue_token(team["id"])["id"])
    assert [each["id"] for each in competition.tokens(team["id"])] == [team["token_id"]]
    assert [each["name"] for each in competition.teams()] == ["Owls"]
    assert client.cancel(client.job(next(competition.jobs())["id"])["id"])["state"] == "succeeded"
    assert competition.rules()["metric"] in [each["name"] for each in client.metrics()]
    assert competition.rules() in client.competitions()
    competition.delete()


def test_it_covers_every_route(service, client, tmp_path):
    sent = []
    client._http.event_hooks["request"] = [
        lambda each: sent.append(f"{each.method} {each.url.path}")
    ]
    api, simulation = service.simulated()
    probe_and_blend(client.competition(api.slug), simulation, tmp_path)
    train_and_combine(client.competition(api.slug), simulation, tmp_path)
    client.competition(api.slug).validate(tmp_path / "new.csv")
    host(client, tmp_path)
    paths = expect(service.http.get("/openapi.json"))["paths"]
    routes = [
        f"{method.upper()} {path}" for path in paths for method in paths[path] if "v1" in path
    ]
    patterns = {route: re.compile(re.sub(r"\{\w+\}", "[^/]+", route)) for route in routes}
    assert [route for route in routes if not any(map(patterns[route].fullmatch, sent))] == []
