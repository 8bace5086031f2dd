"""The dashboard in a real browser."""

import re
import zipfile
from uuid import uuid4

import polars as pl
import pytest
from playwright.sync_api import expect

from app.methods.probing.simulation import simulate
from tests.support import SMALL, kaggle_history, public_score, solution_of, write_downloads
from tests.web.acting import MARKUP, as_upload, click, download, go_to


def set_up(page, folder):
    page.get_by_label("Short name").fill(f"web-{uuid4().hex[:8]}")
    page.get_by_label("Public share").fill("0.5")
    page.get_by_label("Submissions a day").fill("4")
    click(page, "Create competition")
    page.get_by_label("The file for train", exact=True).set_input_files(
        as_upload("id,target,a\n1,0,1\n1,1,2")
    )
    expect(page.get_by_role("alert")).to_contain_text("Line 3, column “id”")
    for name in ("train", "test"):
        page.get_by_label(f"The file for {name}", exact=True).set_input_files(
            folder / f"{name}.csv"
        )
        expect(page.get_by_role("status")).to_contain_text(f"Stored {name}")


def test_the_daily_round(new_page, service, tmp_path):
    simulation, page = simulate(SMALL, 0), new_page(permissions=["clipboard-write"])
    page.goto(service.sign_in_link)
    set_up(page, write_downloads(tmp_path, simulation))
    go_to(page, "Overview")
    click(page, "Get probes", "link")
    click(page, "Get planned probes")
    with zipfile.ZipFile(download(page, "Download 4 as a zip")) as archive:
        scores = {name: public_score(simulation, archive.read(name)) for name in archive.namelist()}
    expect(page.locator("pre")).to_contain_text(f"-f {min(scores)}")

    (typed, *pasted, _), boxes = scores.values(), page.get_by_label("Score of")
    boxes.first.fill("7.5")
    click(page, "Save scores")
    expect(page.get_by_role("alert")).to_contain_text("7.5 is impossible")
    expect(boxes.first).to_have_attribute("aria-invalid", "true")
    boxes.first.fill(str(typed))
    boxes.nth(1).focus()
    page.evaluate("text => navigator.clipboard.writeText(text)", "\n".join(map(str, pasted)))
    page.keyboard.press("Control+V")
    page.keyboard.press("Enter")
    expect(page.get_by_role("status")).to_contain_text("Recorded 3")
    dropped = page.evaluate_handle(
        "text => { const d = new DataTransfer(); d.items.add(new File([text], 'h')); return d }",
        kaggle_history(scores),
    )
    page.locator(".drop").dispatch_event("drop", {"dataTransfer": dropped})
    expect(page.get_by_role("status")).to_contain_text("Recorded 1 new score(s). 3 known")

    click(page, "Blend the scores")
    expect(page.locator(".tile", has_text="Scores used")).to_contain_text("4")
    assert public_score(simulation, download(page, "Download")) > 0.7
    page.locator(".plot .point").first.hover(force=True)
    expect(page.locator(".hovertext")).to_contain_text(re.compile(r"\d\.\d"))
    go_to(page, "Overview")
    expect(page.locator(".tile", has_text="Best public")).to_contain_text(str(max(scores.values())))

    other = new_page()
    other.goto(service.sign_in_link)
    expect(other.locator("main")).to_contain_text("This link has been used")


def test_a_hosted_submission_with_markup_in_every_name(new_page, service):
    api, simulation = service.simulated(daily_limit=2)
    api.upload(solution=solution_of(simulation))
    host = new_page(service.token)
    host.goto(f"/c/{api.slug}/teams")
    host.get_by_label("Names, one on each line").fill(MARKUP)
    click(host, "Add the teams")
    expect(host.locator("dialog pre")).to_contain_text("leadline_")
    (made,) = pl.read_csv(download(host, "Download as CSV")).to_dicts()
    assert made["team"] == MARKUP
    page = new_page(made["token"], viewport={"width": 375, "height": 700})
    host.goto(f"/c/{api.slug}/settings")

    page.get_by_role("link", name=api.slug).click()
    click(page, "Submit a file", "link")
    file = pl.DataFrame(solution_of(simulation)).select("id", target=simulation.test[:, 0])
    page.get_by_label("Predictions").set_input_files(
        as_upload(file.write_csv() + f"{MARKUP[:9]},1")
    )
    click(page, "Only check it")
    expect(page.get_by_role("alert")).to_contain_text(MARKUP[:9])
    page.get_by_label("Predictions").set_input_files(as_upload(file.write_csv()))
    page.get_by_label("Description").fill(MARKUP)
    click(page, "Submit")
    score = public_score(simulation, file.write_csv().encode())
    expect(page.get_by_role("status")).to_have_text(f"Scored {score:.5f}.")
    for section in ("Overview", "Leaderboard", "Submissions"):
        go_to(page, section)
        expect(page.locator("table")).to_contain_text(MARKUP)
        assert page.locator("main img, main b").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth") == 375
    go_to(page, "Finals")
    page.get_by_role("checkbox").check()
    click(page, "Save the finals")
    expect(page.locator("table").first).to_contain_text("chosen final")

    host.get_by_label("Deadline").fill("2020-01-01T00:00")
    click(host, "Save the rules")  # The question that follows is dismissed.
    expect(host.get_by_role("alert")).to_contain_text("Nothing was changed. The deadline 2020")
    host.once("dialog", lambda question: question.accept())
    click(host, "Save the rules")
    expect(host.get_by_role("status")).to_have_text("Saved the rules.")
    go_to(page, "Leaderboard")
    expect(page.get_by_role("columnheader", name="Move")).to_be_visible()
    click(page, "Sign out")
    expect(page.get_by_label("Your token")).to_be_visible()


@pytest.mark.slow
def test_a_job_is_watched_and_cancelled_and_plots_keep_names_as_text(new_page, service):
    api, page = service.competition(public_fraction=0.5), new_page(service.token)
    tables = simulate(SMALL, 0).tables()
    api.upload(
        **{name: pl.DataFrame(tables[name]).rename({"0": "<b>x</b>"}) for name in ("train", "test")}
    )
    page.goto(f"/c/{api.slug}/models")
    page.get_by_label("Recipe").select_option("bayes_linear")
    click(page, "Train")
    expect(page.locator(".plot")).to_contain_text("<b>x</b>")

    job = api.post("rehearsals", {"probes": 1000, "world": {}}).json()["id"]
    page.goto(f"/c/{api.slug}/jobs/{job}")
    expect(page.get_by_label("Progress")).not_to_have_attribute("value", re.compile(r"^0(\.0)?$"))
    page.once("dialog", lambda question: question.accept())
    click(page, "Cancel")
    expect(page.locator("dl")).to_contain_text("cancelled")
