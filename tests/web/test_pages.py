"""The dashboard's guards and pages, over plain HTTP."""

import json
import re

import pytest

from tests.support import expect, problem, public_aucs, solution_of
from tests.tasks import QUICK, posts, upload_split
from tests.web.pages import SECTIONS, html, signed_in


def plots(browser, path):
    found = re.findall(
        r'aria-label="([^"]+)"></div>\s*<script[^>]*>(.*?)</script>', html(browser, path)
    )
    return {title: json.loads(figure)["data"] for title, figure in found}


def csrf(browser):
    return {"X-CSRF-Token": re.search(r'csrf-token" content="(\w+)', html(browser, "/"))[1]}


def test_the_cookie_is_guarded(service):
    api = service.competition()
    route, bearer = f"/ui/v1/competitions/{api.slug}", {"Authorization": f"Bearer {service.token}"}
    with signed_in(service, service.token) as browser, signed_in(service, service.token) as other:
        cookie = browser.post("/sign-in", headers=bearer).headers["set-cookie"]
        assert "HttpOnly" in cookie
        assert "SameSite=lax" in cookie
        assert service.token not in cookie
        for headers in ({}, csrf(other)):
            problem(browser.patch(route, json={"finals": 3}, headers=headers), 403)
        assert (
            expect(browser.patch(route, json={"finals": 3}, headers=csrf(browser)))["finals"] == 3
        )
        problem(browser.get(route.removeprefix("/ui")), 401)

        kept = dict(browser.cookies)
        expect(browser.post("/sign-out", headers=csrf(browser)), 204)
        browser.cookies = kept
        problem(browser.get(route), 401)
        assert browser.get(f"/c/{api.slug}").status_code == 401
        problem(browser.post("/sign-in", headers={"Authorization": "Bearer wrong"}), 401)


def test_a_team_sees_only_what_the_api_would_show_it(service):
    admin, simulation = service.simulated(score_decimals=9)
    admin.upload(solution=solution_of(simulation))
    ours, theirs = admin.team("ours"), admin.team("theirs")
    file = {"id": solution_of(simulation)["id"], "target": simulation.test[:, 0]}
    own = expect(ours.submit(file), 201)["id"]
    foreign = expect(theirs.submit(file, description="their secret"), 201)["id"]
    private, here = f"{admin.get(f'submissions/{own}')['private_score']:.9f}", f"/c/{admin.slug}"
    with signed_in(service, service.token) as browser:
        assert private in html(browser, f"{here}/submissions")
    with signed_in(service, ours.token) as browser:
        for section in (*SECTIONS, "/leaderboard", f"/submissions/{own}"):
            page = html(browser, here + section)
            assert not any(word in page for word in (private, "their secret", "tables/solution"))
        for path, status in {
            f"{here}/submissions/{foreign}": 404,
            f"{here}/settings": 403,
            f"{here}/results": 403,
            f"{here}/leaderboard?board=private": 403,
            f"{here}/submissions?order=private_score": 403,
            f"/c/{service.competition().slug}": 404,
            f"/ui/v1/competitions/{admin.slug}/tables/solution/file": 404,
        }.items():
            assert browser.get(path).status_code == status, path
        (token,) = admin.listed(f"teams/{ours.team_id}/tokens")
        expect(admin.request("DELETE", f"teams/{ours.team_id}/tokens/{token['id']}"), 204)
        assert browser.get(here).status_code == 401


@pytest.mark.parametrize("metric", ["auc", "log_loss", "accuracy", "rmse", "mae"])
def test_the_pages_of_an_empty_competition(service, metric):
    slug = service.competition(metric).slug
    with signed_in(service, service.token) as browser:
        for section in (*SECTIONS, "/scores", "/settings"):
            assert "</main>" in html(browser, f"/c/{slug}{section}")
        for section in ("/nothing", "/models/x", "/jobs/999999", "/leaderboard", "/jobs?page=x"):
            refused = browser.get(f"/c/{slug}{section}")
            assert refused.is_client_error
            assert "Back to the competitions" in refused.text


@pytest.mark.slow
def test_the_write_ups_plots_show_the_reports_values(service):
    api, simulation = service.simulated()
    here, scores = f"/c/{api.slug}", public_aucs(simulation)
    expect(api.score_features(scores))
    calibrated, posterior = api.blend("calibrated"), api.blend("posterior")
    made = api.run("models", recipe="rfe_elastic_net", **QUICK["rfe_elastic_net"])
    model = api.get(f"models/{made['model']}")
    expect(api.post("scores", [{"submission": made["submission"], "public_score": 0.8}]))
    api.run(f"submissions/{made['submission']}/forecast")
    api.run("finals/recommendation")
    api.run("ensembles", method="rank", submissions=[made["submission"], posterior["submission"]])
    rehearsed = api.run("rehearsals", probes=5)["curve"]
    jobs = api.listed("jobs")
    dated = service.competition("log_loss")
    upload_split(dated, posts(300), 200)

    with signed_in(service, service.token) as browser:
        shown = plots(browser, f"{here}/blends/{calibrated['id']}")
        real, simulated = shown["Public against train AUC"]
        assert real["y"] == list(scores.values())
        assert simulated["x"] == calibrated["calibration"]["example"]["train_auc"]
        assert shown["Shrinkage"][0]["y"] == list(calibrated["coefficients"].values())
        (largest,) = plots(browser, f"{here}/blends/{posterior['id']}")["Coefficients"]
        first = posterior["features"][int(largest["hovertext"][0])]
        assert largest["x"][0] + largest["error_x"]["array"][0] == pytest.approx(first["high"])
        shown = plots(browser, f"{here}/models/{model['id']}")
        assert shown["AUC against subset size"][0]["y"] == [each["auc"] for each in model["sizes"]]
        assert shown["Importances"][0]["x"] == list(model["importances"].values())
        assert sum(len(each["y"]) for each in shown["Tuning"]) == len(model["tuning"])
        pair = plots(browser, f"{here}/models")["Does validation track the board?"][0]
        assert (pair["x"], pair["y"]) == ([model["cv_score"]], [0.8])
        (forecast,) = plots(browser, here)["Forecast private score"]
        assert (forecast["x"], forecast["y"]) == ([8], [posterior["forecast"]["private"]["mean"]])
        private, _ = plots(browser, f"{here}/jobs/{jobs[0]['id']}")["Rehearsal"]
        assert private["y"] == [day["private"] for day in rehearsed]
        shares = plots(browser, f"/c/{dated.slug}/data")["Class shares over time"]
        assert sum(each["y"][0] for each in shares) == pytest.approx(1)
        for job in jobs:
            assert "succeeded" in html(browser, f"{here}/jobs/{job['id']}")
